"""Searches that a language model helps with: other wordings, a guessed answer, a second hop."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.passages import as_passages, number_passages
from ragkit.core.answers import Hit
from ragkit.core.errors import ConfigError
from ragkit.core.events import Notice, Run
from ragkit.core.runs import without_streaming
from ragkit.llms import Model
from ragkit.llms.factory import ModelChoice, as_model
from ragkit.prompts.hub import built_in_prompt
from ragkit.retrievers.fusion import interleave
from ragkit.retrievers.pipeline import Rewrite, SearchPipeline
from ragkit.retrievers.query import Query

_MOST_QUERIES = 3
_MOST_SHOWN = 3
_LONGEST_QUERY = 300  # characters. A reranker takes 256 tokens, and a model may ramble
_LIST_MARK = re.compile(r"^\s*([-*•]|\d+[.)])\s+")


@dataclass(frozen=True)
class Rewriter:
    how: Rewrite
    model: Model

    @staticmethod
    def of(how: Rewrite | None, model: ModelChoice | None) -> "Rewriter":
        if how is None or how not in get_args(Rewrite):
            raise ConfigError(
                "A model helps a search by rewrite='queries', 'hypothetical' or 'two-hop', "
                f"and rewrite is {how!r}."
            )
        if model is None:
            raise ConfigError("Rewriting needs a model. Name one with model=, or --model.")
        return Rewriter(how, as_model(model))

    def find(self, finder: SearchPipeline, question: str) -> Run[list[Hit]]:
        """The question is always searched too, so a poor rewriting does little harm."""
        Query.parse(question)  # a bad one should cost no call
        if self.how == "two-hop":
            return (yield from self._two_hops(finder, question))
        lines = yield from self._written(question, [])
        if self.how == "hypothetical" and lines:
            lines = [" ".join(lines)]
        return finder.find(question, also=lines[:_MOST_QUERIES])

    def _two_hops(self, finder: SearchPipeline, question: str) -> Run[list[Hit]]:
        """Each hop is ranked for its own query: the second's passages may not suit the first's."""
        first = finder.find(question)
        lines = (yield from self._written(question, first[:_MOST_SHOWN])) if first else []
        if not lines or lines[0].strip(".*").upper() == "NOTHING":
            return first
        asked = Query.parse(question)
        # A small model gives a name at best, so it needs the question to make a query.
        words = f"{lines[0]} {asked.words}" if self.model.style == "small" else lines[0]
        second = finder.find(asked.reworded(words[:_LONGEST_QUERY]))
        merged = interleave(first, second)[: finder.k]
        return [replace(hit, score=1 / rank) for rank, hit in enumerate(merged, 1)]

    def _written(self, question: str, hits: Sequence[Hit]) -> Run[list[str]]:
        budget = PromptBudget(self.model, self.model.prompt_room, {"question": question})
        prompt, passages = built_in_prompt(f"search-{self.how}"), number_passages(as_passages(hits))
        while passages and not budget.fits(prompt, passages):
            passages.pop()
        reply = yield from without_streaming(self.model.run(budget.fill(prompt, passages)))
        lines = [_LIST_MARK.sub("", line).strip() for line in reply.text.splitlines()]
        lines = [line for line in lines if re.search(r"\w", line) and not line.endswith(":")]
        if not lines:
            yield Notice(f"{self.model.name} wrote no query, so only the question was searched.")
        return lines if self.model.style == "chat" else lines[:1]
