"""One call of a chain: asking for a typed reply, and streaming its text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ragkit.chains.combine.brief import BriefAnswer
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.constrained import CitedPoints, QuotedAnswer
from ragkit.chains.combine.notes import Note, passages_of
from ragkit.chains.combine.replies import ChainReply, is_no_answer, parse_reply
from ragkit.chains.passages import NumberedPassage
from ragkit.core.events import Draft, Event, Run, TextDelta
from ragkit.core.runs import map_events
from ragkit.prompts import Prompt

_NO_ANSWER_CHARS = 24  # a reply that declines with NO_ANSWER shows it within this many


def ask(
    budget: PromptBudget,
    prompt: Prompt,
    items: Sequence[NumberedPassage | Note],
    *,
    earlier: Note | None = None,
    is_scored: bool = False,
) -> Run[ChainReply]:
    """Call the model, and read its reply in the form that its prompt asks for.

    Args:
        budget: The model and the prompt's values.
        prompt: The prompt to fill.
        items: The passages or notes for its `{context}`.
        earlier: The `{answer}` so far, which the model is to improve.
        is_scored: Whether the prompt asks for a score.
    """
    values = {"answer": earlier.text} if earlier else {}
    seen = [earlier, *items] if earlier else items
    if budget.brief_wording(prompt):
        brief = BriefAnswer(seen, budget.values["question"])
        return brief.read((yield from brief.stream(budget.ask(prompt, items, **values))))
    if budget.is_constrained(prompt):
        form = CitedPoints(seen) if budget.is_summary else QuotedAnswer(seen, is_scored=is_scored)
        written = yield from form.stream(budget.ask(prompt, items, form.schema, **values))
        if reply := form.read(written):
            return reply
    else:
        written = yield from budget.ask(prompt, items, **values)
    reply = parse_reply(  # A server that ignores a schema ends up here too.
        written.text,
        passages_of(items),
        is_summary=budget.is_summary,
        is_scored=is_scored,
        is_revision=earlier is not None,
    )
    return replace(reply, passages=passages_of(seen))


def stream_answer(run: Run[ChainReply]) -> Run[ChainReply]:
    """Stream a reply, unless it declines with NO_ANSWER."""
    return stream_unless(run, is_no_answer, _NO_ANSWER_CHARS)


def stream_unless(
    run: Run[ChainReply], should_mute: Callable[[str], bool], opening_chars: int
) -> Run[ChainReply]:
    """Stream a reply without its outer white space, unless `should_mute` holds for its opening.

    The first `opening_chars` characters are held back until that is known. Text that is held back
    or muted passes as `Draft` events.
    """
    buffer: list[str] = []
    muted: bool | None = None  # None until the opening has been judged

    def flush() -> Iterator[Event]:
        nonlocal muted
        if muted is None:
            muted = should_mute("".join(buffer).rstrip())
        while not muted and "".join(buffer).strip():
            piece = buffer.pop(0)
            if not "".join(buffer).strip():  # hold trailing white space, which may end the reply
                buffer.insert(0, piece[len(piece.rstrip()) :])
                piece = piece.rstrip()
            if piece:
                yield TextDelta(piece)

    def on_event(event: Event) -> Iterator[Event]:
        if not isinstance(event, TextDelta):
            yield event
            return
        at_start = muted is None and not any(buffer)
        buffer.append(event.text.lstrip() if at_start else event.text)
        if muted or (muted is None and sum(map(len, buffer)) <= opening_chars):
            yield Draft(event.text)
        else:
            yield from flush()

    reply = yield from map_events(run, on_event)
    yield from flush()
    return reply
