"""An answer from each document, side by side, with the model's own score. The best one wins."""

from collections.abc import Sequence
from typing import Any

from ragkit.chains.combine.base import CombineChain, Outcome, chosen, is_empty
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.replies import scored
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import NOT_FOUND
from ragkit.core.events import Run
from ragkit.core.runs import run_parallel
from ragkit.llms.factory import ModelChoice
from ragkit.prompts import Prompt


class MapRerankChain(CombineChain):
    """A reply with no score ranks last, and one that scores 0 declines. Ties go to the earlier."""

    def __init__(
        self,
        model: ModelChoice,
        retriever: Any = None,
        *,
        prompt: Prompt | str | None = None,
        concurrency: int | None = None,
    ) -> None:
        super().__init__(model, retriever, concurrency=concurrency)
        self.prompt = chosen(prompt, "answer-score")

    def combine(self, budget: PromptBudget, passages: Sequence[NumberedPassage]) -> Run[Outcome]:
        passages = budget.sized(self.prompt, passages)
        calls = budget.calls(self.prompt, passages)
        replies = yield from run_parallel(
            (budget.ask(self.prompt, c) for c in calls), self.concurrency
        )
        candidates = [
            (score or 0, text, call)
            for (text, score), call in zip((scored(r.text) for r in replies), calls, strict=True)
            if score != 0 and not is_empty(budget, text)
        ]
        if not candidates:
            return Outcome(NOT_FOUND, passages, ())
        score, text, shown = max(candidates, key=lambda candidate: candidate[0])
        unscored = not score and len(candidates) > 1 and budget.style == "chat"
        warning = "The model scored none of its answers, so this is the first."
        return Outcome(text, passages, shown, [warning] if unscored else [])
