"""What one call hands to the next. Code, not the model, keeps it tied to its passages."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.chains.citations.infer import find_evidence
from ragkit.chains.citations.parse import read_markers, written
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.passages import NumberedPassage, defused, fence_passage
from ragkit.llms.requests import Style


@dataclass(frozen=True)
class Note:
    text: str
    passages: Sequence[NumberedPassage]

    def shown(self, style: Style) -> str:
        return (
            f"<note>\n{defused(self.text)}\n</note>"
            if style == "chat"
            else fence_passage(self.text)
        )


def note_on(budget: PromptBudget, reply: str, passages: Sequence[NumberedPassage]) -> Note:
    """The note cites only the passages that it was written from, and at least one of them."""
    reply = reply.strip()
    if budget.style != "chat":
        return Note(in_full(budget, reply, passages), passages)
    known, cites = [passage.number for passage in passages], False
    for marker in reversed(list(read_markers(reply, [passage.text for passage in passages]))):
        if marker.numbers:
            numbers = [number for number in marker.numbers if number in known] or known
            reply, cites = reply[: marker.start] + written(numbers) + reply[marker.end :], True
    return Note(reply if cites else f"{reply} {written(known)}", passages)


def in_full(budget: PromptBudget, answer: str, passages: Sequence[NumberedPassage]) -> str:
    """A small model answers `20 weeks`. To weigh that later, it needs the sentence that said so."""
    question = budget.values.get("question")
    found = find_evidence(answer, question, passages) if question else []
    return found[0].text if len(found) == 1 and len(found[0].text) > len(answer) else answer
