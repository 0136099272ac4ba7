"""A note is what one call hands to the next. Code, not the model, keeps it tied to its passages."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.chains.citations.infer import find_evidence
from ragkit.chains.citations.parse import format_markers, parse_markers
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.passages import NumberedPassage, escape_delimiters, fence_passage
from ragkit.llms.requests import Style


@dataclass(frozen=True)
class Note:
    """A note is a model's reply, with the passages that it was written from."""

    text: str
    passages: Sequence[NumberedPassage]

    def shown(self, style: Style) -> str:
        """Return the note between delimiters that its own text cannot close."""
        if style != "chat":
            return fence_passage(self.text)
        return f"<note>\n{escape_delimiters(self.text)}\n</note>"


def make_note(budget: PromptBudget, reply: str, passages: Sequence[NumberedPassage]) -> Note:
    """Turn a reply into a note that a later call can weigh and cite."""
    reply = reply.strip()
    if budget.style == "chat" or budget.forced_quotes:
        return Note(_correct_markers(reply, passages), passages)
    return Note(_expand_to_sentence(reply, budget.values.get("question"), passages), passages)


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
    evidence = find_evidence(answer, question, passages) if question else []
    if len(evidence) == 1 and len(evidence[0].text) > len(answer):
        return evidence[0].text
    return answer
