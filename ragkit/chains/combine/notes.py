"""Notes, which one call hands to the next. Code, not the model, ties them to their passages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ragkit.chains.citations.infer import find_support
from ragkit.chains.citations.parse import format_markers, parse_markers
from ragkit.chains.citations.verify import Quote
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.replies import ChainReply
from ragkit.chains.passages import NumberedPassage, escape_delimiters, fence_passage
from ragkit.llms.requests import Style


@dataclass(frozen=True)
class Note:
    """A reply as a later call is shown it, with the passages and quotes that it rests on."""

    text: str
    passages: Sequence[NumberedPassage]
    quotes: Sequence[Quote] = ()

    def shown(self, style: Style) -> str:
        """Return the note between delimiters that its own text cannot close."""
        if style != "chat":
            return fence_passage(self.text)
        return f"<note>\n{escape_delimiters(self.text)}\n</note>"

    def shown_briefly(self) -> str:
        return fence_passage(self.text)


def make_note(budget: PromptBudget, reply: ChainReply) -> Note:
    """Turn a reply into a note that a later call can weigh and cite."""
    if reply.quotes and budget.style == "chat":  # Code will find the quotes again.
        text = " ".join([*(quote.text for quote in reply.quotes), reply.text])
    elif reply.quotes:
        text = "\n\n".join([reply.text, *(f"“{it.text}” [{it.number}]" for it in reply.quotes)])
    elif budget.style == "chat":
        text = _correct_markers(reply.text, reply.passages)
    else:
        text = _expand_to_sentence(reply.text, budget.values.get("question"), reply.passages)
    return Note(text, reply.passages, reply.quotes)


def passages_of(items: Iterable[NumberedPassage | Note]) -> list[NumberedPassage]:
    """Return the passages among the items, and those that their notes rest on."""
    return [p for item in items for p in (item.passages if isinstance(item, Note) else [item])]


def _correct_markers(reply: str, passages: Sequence[NumberedPassage]) -> str:
    """Make a reply cite only the passages that it was written from, and at least one of them."""
    allowed = [passage.number for passage in passages]
    markers = [m for m in parse_markers(reply, [p.text for p in passages]) if m.numbers]
    if not markers:
        return f"{reply} {format_markers(allowed)}"
    for marker in reversed(markers):
        numbers = [number for number in marker.numbers if number in allowed] or allowed
        reply = reply[: marker.start] + format_markers(numbers) + reply[marker.end :]
    return reply


def _expand_to_sentence(
    answer: str, question: str | None, passages: Sequence[NumberedPassage]
) -> str:
    """Replace a short answer by the sentence that it came from, if there is just one.

    A small model answers `20 weeks`. To weigh that later, it needs the sentence that said so.
    """
    spans = find_support(answer, question, passages) if question else []
    if len(spans) == 1 and len(spans[0].text) > len(answer):
        return spans[0].text
    return answer
