"""The map-rerank chain: an answer from each document, of which the best scored is kept."""

from collections.abc import Sequence
from typing import Any

from ragkit.chains.combine.base import CombineChain, CombineResult, resolve_prompt
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.calls import ask
from ragkit.chains.combine.replies import NOTHING_FOUND
from ragkit.chains.passages import NumberedPassage
from ragkit.core.events import Run
from ragkit.core.runs import run_parallel
from ragkit.llms.factory import ModelChoice
from ragkit.prompts import Prompt


class MapRerankChain(CombineChain):
    """A chain that answers from each document in parallel, and keeps the best-scored answer.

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
        calls = (ask(budget, self.prompt, group, is_scored=True) for group in groups)
        replies = yield from run_parallel(calls, self.concurrency)
        answers = [reply for reply in replies if reply.informative and not reply.declined]
        best = max(answers, key=lambda reply: reply.score or 0, default=NOTHING_FOUND)
        warnings = []
        if best.score is None and len(answers) > 1 and budget.style == "chat":
            warnings.append("The model scored none of its answers, so this is the first.")
        return CombineResult(best, passages, warnings)
