"""The one way from a question to an answer: follow-up, search, evidence, draft and checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

from ragkit.answering.checks import check_draft
from ragkit.answering.findings import Findings
from ragkit.answering.follow_ups import standalone_question
from ragkit.core.answers import Answer, Hit
from ragkit.core.drafts import DraftAnswer
from ragkit.core.events import Run
from ragkit.core.runnable import Runnable
from ragkit.core.runs import UsageTracker
from ragkit.core.turns import Turn, TurnInput

if TYPE_CHECKING:
    from ragkit.llms import Model


class Writer(Protocol):
    """What drafts an answer: code, or a chain with its language model."""

    @property
    def model(self) -> "Model | None": ...

    def write(self, findings: Findings, turn: Turn) -> Run[tuple[DraftAnswer, Sequence[Hit]]]:
        """Return a draft and the hits that it was drawn from, streaming its text on the way."""


@dataclass(frozen=True)
class AnswerPipeline(Runnable[TurnInput, Answer]):
    """The step that finds the evidence for a question, has an answer drafted, and checks it."""

    find: Callable[[Turn], Run[Findings]]
    writer: Writer

    def run(self, input: TurnInput, /) -> Run[Answer]:
        turn, tracker = Turn.of(input), UsageTracker()
        searched, model = turn, self.writer.model
        if model and model.style == "chat":  # Another model would garble a follow-up.
            text = yield from tracker.watch(standalone_question(turn, model))
            searched = replace(turn, text=text, history=())
        findings = yield from tracker.watch(self.find(searched))
        draft, hits = yield from tracker.watch(self.writer.write(findings, turn))
        return check_draft(draft, hits, tracker, findings)
