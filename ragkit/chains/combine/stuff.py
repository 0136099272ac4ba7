"""One call, with as many of the passages as fit."""

from collections.abc import Sequence
from typing import Any

from ragkit.chains.combine.base import CombineChain, Outcome, chosen
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.replies import SIGNAL_LENGTH, aloud, is_signal
from ragkit.chains.passages import NumberedPassage, places
from ragkit.core.events import Run
from ragkit.llms.factory import ModelChoice
from ragkit.prompts import Prompt


class StuffChain(CombineChain):
    def __init__(
        self, model: ModelChoice, retriever: Any = None, *, prompt: Prompt | str | None = None
    ) -> None:
        super().__init__(model, retriever)
        self.prompt = chosen(prompt, "answer")

    def combine(self, budget: PromptBudget, passages: Sequence[NumberedPassage]) -> Run[Outcome]:
        passages = budget.sized(self.prompt, passages)
        count = budget.leading(self.prompt, passages)
        shown, left_out = passages[:count], passages[count:]
        reply = yield from aloud(budget.ask(self.prompt, shown), is_signal, SIGNAL_LENGTH)
        warning = (
            f"{len(left_out):,} of {len(passages):,} passages did not fit the window and were "
            f"left out ({places(left_out)}). The map-reduce chain reads them all."
        )
        return Outcome(reply.text, passages, shown, [warning] if left_out else [])
