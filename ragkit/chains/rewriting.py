"""A language model helps a search with other wordings, a guessed answer or a second hop."""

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
from ragkit.retrievers.base import Query
from ragkit.retrievers.first_stage import interleave
from ragkit.retrievers.pipeline import Rewrite, SearchPipeline

_MAX_QUERIES = 3
_MAX_PASSAGES_SHOWN = 3
_MAX_QUERY_LENGTH = 300  # characters. A reranker takes 256 tokens, and a model may ramble
_LIST_MARK = re.compile(r"^\s*([-*•]|\d+[.)])\s+")


def reword(question: str, model: Model) -> Run[str]:
    """Return a question in other words, for a search that found nothing by its own."""
    prompt = built_in_prompt("search-again").for_model(model).invoke({"question": question})
    reply = yield from without_streaming(model._with_short_replies().bind(stop="\n").run(prompt))
    words = reply.text.replace('"', " ").strip()[:_MAX_QUERY_LENGTH]
    return words if re.search(r"\w", words) else question


@dataclass(frozen=True)
class QueryRewriter:
    """A query rewriter searches with the queries that a model writes for a question."""

    method: Rewrite
    model: Model

    @staticmethod
    def of(method: Rewrite | None, model: ModelChoice | None) -> "QueryRewriter":
        """Build a rewriter from a caller's arguments, which must both be given."""
        if method is None or method not in get_args(Rewrite):
            raise ConfigError(
                "A model helps a search by rewrite='queries', 'hypothetical' or 'two-hop', "
                f"and rewrite is {method!r}."
            )
        if model is None:
            raise ConfigError("Rewriting needs a model. Name one with model=, or --model.")
        return QueryRewriter(method, as_model(model))

    def search(self, pipeline: SearchPipeline, question: str) -> Run[list[Hit]]:
        """Search with the model's queries and the question, so that poor ones do little harm."""
        Query.parse(question)  # a bad one should cost no call
        if self.method == "two-hop":
            return (yield from self._search_in_two_hops(pipeline, question))
        lines = yield from self._write_queries(question, [])
        if self.method == "hypothetical" and lines:
            lines = [" ".join(lines)]
        return pipeline.search(question, rewrites=lines[:_MAX_QUERIES])

    def _search_in_two_hops(self, pipeline: SearchPipeline, question: str) -> Run[list[Hit]]:
        """Search for what the first hits leave open. Each hop is ranked for its own query."""
        first = pipeline.search(question)
        lines = (
            (yield from self._write_queries(question, first[:_MAX_PASSAGES_SHOWN])) if first else []
        )
        if not lines or lines[0].strip(".*").upper() == "NOTHING":
            return first
        asked = Query.parse(question)
        # A small model gives a name at best, so it needs the question to make a query.
        words = f"{lines[0]} {asked.words}" if self.model.style == "small" else lines[0]
        second = pipeline.search(asked.with_words(words[:_MAX_QUERY_LENGTH]))
        merged = interleave(first, second)[: pipeline.k]
        return [replace(hit, score=1 / rank) for rank, hit in enumerate(merged, 1)]

    def _write_queries(self, question: str, hits: Sequence[Hit]) -> Run[list[str]]:
        budget = PromptBudget(self.model, self.model.prompt_room, {"question": question})
        prompt, passages = (
            built_in_prompt(f"search-{self.method}"),
            number_passages(as_passages(hits)),
        )
        while passages and not budget.fits(prompt, passages):
            passages.pop()
        reply = yield from without_streaming(self.model.run(budget.fill(prompt, passages)))
        lines = [_LIST_MARK.sub("", line).strip() for line in reply.text.splitlines()]
        lines = [line for line in lines if re.search(r"\w", line) and not line.endswith(":")]
        if not lines:
            yield Notice(f"{self.model.name} wrote no query, so only the question was searched.")
        return lines if self.model.style == "chat" else lines[:1]
