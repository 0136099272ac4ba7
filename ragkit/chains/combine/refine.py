"""The refine chain reads one document at a time, and each call improves the answer so far."""

from collections.abc import Sequence
from typing import Any

from ragkit.chains.citations.infer import find_evidence
from ragkit.chains.citations.parse import parse_markers
from ragkit.chains.citations.verify import check_citations
from ragkit.chains.combine.base import CombineChain, CombineResult, resolve_prompt, says_nothing
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.notes import make_note
from ragkit.chains.combine.replies import (
    REMARK_CHARS,
    is_no_answer,
    keeps_answer,
    makes_exception,
    stream_answer,
    stream_unless,
)
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import NOT_FOUND
from ragkit.core.errors import LimitError
from ragkit.core.events import Notice, Run
from ragkit.core.runs import without_streaming
from ragkit.llms.factory import ModelChoice
from ragkit.prompts import Prompt

_MARKER_TOKENS = 16  # allowed for the passage numbers that code adds to the answer so far
_SHORT_REPLY_CHARS = REMARK_CHARS - 20  # all of such a reply was held back from the stream


class RefineChain(CombineChain):
    """This chain answers from the first document, and refines that answer with each of the others.

    If a reply declines, or says that nothing changes, code keeps the earlier answer. The chain
    takes `{"question": ..., "documents": [...]}` or, with a retriever, just the question.

    Args:
        model: The language model, or its name.
        retriever: A retriever, step or function that finds the documents for a question.
        prompt: The prompt that is used until there is an answer. By default, the built-in `answer`.
        refine_prompt: The prompt for later calls, which also gets the `{answer}` so far. By
            default, the built-in `answer-refine`.

    Raises:
        ConfigError: A prompt does not use `{context}`, or `refine_prompt` does not use `{answer}`.
    """

    def __init__(
        self,
        model: ModelChoice,
        retriever: Any = None,
        *,
        prompt: Prompt | str | None = None,
        refine_prompt: Prompt | str | None = None,
    ) -> None:
        super().__init__(model, retriever)
        self.prompt = resolve_prompt(prompt, "answer")
        self.refine_prompt = resolve_prompt(refine_prompt, "answer-refine", "answer")

    def combine(
        self, budget: PromptBudget, passages: Sequence[NumberedPassage]
    ) -> Run[CombineResult]:
        """Refine the answer with each document in turn, and stream the last call."""
        answer_room = min(budget.model.reply_room + _MARKER_TOKENS, budget.room // 2)
        passages = budget.sized(self.prompt, passages)
        passages = budget.sized(self.refine_prompt, passages, answer_room, answer="")
        pending = budget.pack_by_origin(self.refine_prompt, passages, answer_room, answer="")

        answer = ""
        note = ""  # the answer as the next call is shown it
        read: list[NumberedPassage] = []
        citable: list[NumberedPassage] = []  # what had been read when the answer last changed
        while pending:
            group = self._pop_group(budget, pending, note)
            read += group
            last = not pending
            reply = yield from self._ask(budget, group, answer, note, last=last)
            revised = yield from _revise(budget, answer, note, reply, group, last=last)
            if revised:
                answer = revised
                note = make_note(budget, revised, read).text
                citable = list(read)
        return CombineResult(answer or NOT_FOUND, passages, citable)

    def _pop_group(
        self, budget: PromptBudget, pending: list[list[NumberedPassage]], note: str
    ) -> list[NumberedPassage]:
        """Take the next group, or as much of it as fits beside the answer so far."""
        group = pending.pop(0)
        prompt = self.refine_prompt if note else self.prompt
        count = budget.count_fitting(prompt, group, answer=note)
        if not count:
            raise LimitError(
                f"The answer that {budget.model.name} is refining has outgrown its window. "
                "Cap it with max_tokens=, or use the map-reduce chain."
            )
        if count < len(group):
            pending.insert(0, group[count:])
        return group[:count]

    def _ask(
        self,
        budget: PromptBudget,
        group: Sequence[NumberedPassage],
        answer: str,
        note: str,
        *,
        last: bool,
    ) -> Run[str]:
        """Make one call. The last is streamed, unless its reply may not replace the answer."""

        def may_be_rejected(opening: str) -> bool:
            return _is_remark(budget, opening, group) or _is_unsupported(note, opening, group)

        call = budget.ask(self.refine_prompt if answer else self.prompt, group, answer=note)
        if not last:
            reply = yield from without_streaming(call)
        elif answer:
            reply = yield from stream_unless(call, may_be_rejected, REMARK_CHARS)
        else:
            reply = yield from stream_answer(call)
        return reply.text.strip()


def _revise(
    budget: PromptBudget,
    answer: str,
    note: str,
    reply: str,
    group: Sequence[NumberedPassage],
    *,
    last: bool,
) -> Run[str]:
    """Return the new answer that a reply makes, or an empty string if the old one stands."""
    if not answer:
        declined = is_no_answer(reply) if last else says_nothing(budget, reply, group)
        return "" if declined else reply
    if _is_remark(budget, reply, group):
        citations, _ = check_citations(reply, group)
        has_quote = any(citation.status == "quoted" for citation in citations)
        return f"{answer}\n{reply}" if makes_exception(reply) or has_quote else ""
    if _is_unsupported(note, reply, group):
        yield Notice(f"A cited answer was kept over a later reply that cites nothing: {reply}")
        return ""
    return reply


def _is_remark(budget: PromptBudget, reply: str, group: Sequence[NumberedPassage]) -> bool:
    """Return whether a reply declines or comments on the answer, instead of giving a new one."""
    if budget.forced_quotes:
        return says_nothing(budget, reply, group)
    return says_nothing(budget, reply[:REMARK_CHARS], group) or keeps_answer(reply)


def _is_unsupported(answer: str, reply: str, group: Sequence[NumberedPassage]) -> bool:
    """Return whether a short reply with no support follows a cited answer.

    Such a reply is most often a remark in words that `keeps_answer` does not know.
    """
    return (
        _cites_a_passage(answer)
        and len(reply) < _SHORT_REPLY_CHARS
        and not _cites_a_passage(reply)
        and not find_evidence(reply, "", group)
    )


def _cites_a_passage(text: str) -> bool:
    return any(marker.numbers for marker in parse_markers(text, ()))
