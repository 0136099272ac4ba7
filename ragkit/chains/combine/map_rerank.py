"""The map-rerank chain answers from each document, and keeps the answer that scores best."""

from collections.abc import Sequence
from typing import Any

from ragkit.chains.combine.base import CombineChain, CombineResult, resolve_prompt, says_nothing
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.replies import split_score
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import NOT_FOUND
from ragkit.core.events import Run
from ragkit.core.runs import run_parallel
from ragkit.llms.factory import ModelChoice
from ragkit.prompts import Prompt


class MapRerankChain(CombineChain):
    """This chain answers from each document in parallel, and keeps the best by the model's score.

    A reply with no score ranks last, one that scores 0 declines, and a tie goes to the earlier.
    The chain takes `{"question": ..., "documents": [...]}` or, with a retriever, just the question.

    Args:
        model: The language model, or its name.
        retriever: A retriever, step or function that finds the documents for a question.
        prompt: A prompt with `{context}` and `{question}` that asks for a line such as `Score: 80`.
            By default, the built-in `answer-score`.
        concurrency: The most calls to make at once. By default, the model's own limit, or 8.

    Raises:
        ConfigError: The prompt does not use `{context}`, or `concurrency` is under 1.
    """

    def __init__(
        self,
        model: ModelChoice,
        retriever: Any = None,
        *,
        prompt: Prompt | str | None = None,
        concurrency: int | None = None,
    ) -> None:
        super().__init__(model, retriever, concurrency=concurrency)
        self.prompt = resolve_prompt(prompt, "answer-score")

    def combine(
        self, budget: PromptBudget, passages: Sequence[NumberedPassage]
    ) -> Run[CombineResult]:
        """Ask for a scored answer from each document, and return the best."""
        passages = budget.sized(self.prompt, passages)
        groups = budget.pack_by_origin(self.prompt, passages)
        calls = (budget.ask(self.prompt, group, True) for group in groups)
        replies = yield from run_parallel(calls, self.concurrency)

        candidates = []
        for reply, group in zip(replies, groups, strict=True):
            text, score = split_score(reply.text)
            if score != 0 and not says_nothing(budget, text, group):
                candidates.append((score or 0, text, group))
        if not candidates:
            return CombineResult(NOT_FOUND, passages, ())

        best_score, text, shown = max(candidates, key=lambda candidate: candidate[0])
        warnings = []
        if not best_score and len(candidates) > 1 and budget.style == "chat":
            warnings.append("The model scored none of its answers, so this is the first.")
        return CombineResult(text, passages, shown, warnings)
