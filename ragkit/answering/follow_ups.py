"""Read a follow-up such as `Is it paid?`: by a chat model, or by what each reading of it finds."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from ragkit.answering.evidence import hits_as_evidence
from ragkit.answering.question import Question
from ragkit.core.answers import Hit
from ragkit.core.events import Run
from ragkit.core.messages import Message, format_message
from ragkit.core.runnable import Runnable
from ragkit.core.runs import without_streaming
from ragkit.core.tokens import estimate_tokens
from ragkit.core.turns import Turn
from ragkit.retrievers.names import find_names

if TYPE_CHECKING:
    from ragkit.llms import Model

Found = TypeVar("Found")

_RECENT_MESSAGES = 8
_MARKERS = re.compile(r" ?(?<!\w)(\[[\d, -]+\])+")
_CLEAR_RELEVANCE = 3.0  # in log-odds
_MAX_RELEVANCE_LOSS = 2.0
_REFERS_BACK = re.compile(r"\b(it|its|they|them|their|that|this|those|these|he|she|his|her)\b")


def search_with_history(
    text: str,
    history: Sequence[Message],
    search: Callable[[str], Run[Found]],
    hits_of: Callable[[Found], Sequence[Hit]],
) -> Run[tuple[Question, Found]]:
    """Return the reading of a question that the search favours, with what that reading found."""
    typed, earlier = Question(text), None
    for message in history:
        if message.role == "user" and message.text.strip():
            asked = Question(message.text)
            earlier = asked if _has_own_subject(asked) else _join(asked, earlier)
    if earlier is None:
        return typed, (yield from search(text))
    follow_up, has_own_subject = _join(typed, earlier), _has_own_subject(typed)
    if not follow_up.earlier or (not has_own_subject and _REFERS_BACK.search(text)):
        return follow_up, (yield from search(follow_up.in_context))

    found = yield from search(text)
    # After a question on Acme's contract, "What is the notice period?" is on that contract too.
    stands_alone = has_own_subject and bool(find_names(text) or not find_names(earlier.in_context))
    coverage, relevance, best = _fit(typed, hits_of(found))
    if stands_alone and coverage == 1 and relevance >= _CLEAR_RELEVANCE:
        return typed, found
    in_context = yield from search(follow_up.in_context)
    new_coverage, new_relevance, new_best = _fit(typed, hits_of(in_context))
    # The conversation wins only if it finds something else, which is still on the typed words.
    is_on_subject = new_coverage >= coverage and new_coverage > 0
    is_as_good = not has_own_subject or new_relevance >= relevance - _MAX_RELEVANCE_LOSS
    if is_on_subject and is_as_good and not (stands_alone and new_best == best):
        return follow_up, in_context
    return typed, found


def retrieve_for_turn(retriever: Runnable[str, Any], turn: Turn) -> Run[tuple[Question, Any]]:
    """Search with a caller's own retriever, which may give documents or texts in place of hits."""

    def hits_of(found: Any) -> list[Hit]:
        return [it for it in found if isinstance(it, Hit)] if isinstance(found, list) else []

    return search_with_history(
        turn.text, turn.history, lambda query: without_streaming(retriever.run(query)), hits_of
    )


def leans_on_context(question: Question) -> bool:
    """Tell whether a question may need what was said before it."""
    return not _has_own_subject(question) or bool(_REFERS_BACK.search(question.text))


def _has_own_subject(question: Question) -> bool:
    """Tell whether a question has words enough to stand alone. `Is it paid?` has not."""
    return len(question.subject) > 1 or (bool(question.subject) and len(question.words) > 2)


def _join(question: Question, earlier: Question | None) -> Question:
    """Tie a question to the one before. `And in York?` asks that again, of another name."""
    if earlier is None:
        return question
    new, old = find_names(question.text), find_names(earlier.text)
    if len(new) == 1 and old and all(word.is_name for word in question.subject):
        text = earlier.text.replace(old[-1].text, new[0].text)
        return (
            replace(earlier, text=text)
            if not question.years
            else Question(question.text, Question(text))
        )
    return Question(question.text, Question(earlier.in_context))


def _fit(question: Question, hits: Sequence[Hit]) -> tuple[float, float, str]:
    """Return the share of the question's words in the best hit, its relevance and its id."""
    for best in hits_as_evidence(question, hits[:1], lambda source: None):
        return question.coverage(best.terms), best.relevance, best.hit.id
    return 0, -float("inf"), ""


def standalone_question(turn: Turn, model: "Model") -> Run[str]:
    """Have a chat model rewrite a follow-up. A question with no conversation stays as it is."""
    from ragkit.prompts.hub import built_in_prompt

    said = [m for m in turn.history if m.role != "tool" and m.text.strip() and not m.tool_calls]
    if not said:
        return turn.text
    values = {"history": _format_recent(said, model.prompt_room // 2), "question": turn.text}
    reply = yield from without_streaming(model.run(built_in_prompt("follow-up").invoke(values)))
    question = re.sub(r"^\W*(full|standalone|rewritten)? ?question\W*:", "", reply.text, flags=re.I)
    question = _MARKERS.sub("", question).strip()
    return re.sub(r'^["“]([^"“”]*)["”]$', r"\1", question) or turn.text


def _format_recent(messages: Sequence[Message], tokens: int) -> str:
    """Format the system messages and the last few others, each cut to its share of the tokens."""
    conversation = [message for message in messages if message.role != "system"]
    chosen = [*(it for it in messages if it.role == "system"), *conversation[-_RECENT_MESSAGES:]]
    lines = []
    for message in chosen:
        line = format_message(replace(message, text=_MARKERS.sub("", message.text)))
        share = tokens / len(chosen) / estimate_tokens(line)
        lines.append(line if share >= 1 else f"{line[: int(len(line) * share)]}…")
    return "\n".join(lines)
