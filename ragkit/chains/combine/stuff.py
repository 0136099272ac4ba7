"""The stuff chain: one call, with as many of the passages as fit."""

from collections.abc import Sequence
from typing import Any

from ragkit.chains.combine.base import CombineChain, CombineResult, resolve_prompt
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.calls import ask, stream_answer
from ragkit.chains.passages import NumberedPassage, describe_locations
from ragkit.core.events import Run
from ragkit.llms.factory import ModelChoice
from ragkit.prompts import Prompt


class StuffChain(CombineChain):
    """A chain that answers in one call, from as many passages as fit, and warns of the rest.

    It takes `{"question": ..., "documents": [...]}` or, with a retriever, just the question.

    Args:
        model: The language model, or its name.
        retriever: A retriever, step or function that finds the documents for a question.
        prompt: A prompt with `{context}` and `{question}`. By default, the built-in `answer`.

    Raises:
        ConfigError: The prompt does not use `{context}`.
    """

    def __init__(
        self, model: ModelChoice, retriever: Any = None, *, prompt: Prompt | str | None = None
    ) -> None:
        super().__init__(model, retriever)
        self.prompt = resolve_prompt(prompt, "answer")

    def combine(
        self, budget: PromptBudget, passages: Sequence[NumberedPassage]
    ) -> Run[CombineResult]:
        """Show the model the first passages that fit, and stream its answer."""
        passages = budget.sized(self.prompt, passages)
        count = budget.count_fitting(self.prompt, passages)
        shown, left_out = passages[:count], passages[count:]
        reply = yield from stream_answer(ask(budget, self.prompt, shown))
        warnings = []
        if left_out:
            warnings.append(
                f"{len(left_out):,} of {len(passages):,} passages did not fit the window and were "
                f"left out ({describe_locations(left_out)}). The map-reduce chain reads them all."
            )
        return CombineResult(reply, passages, warnings)
