"""A library's search is a first stage, then reranking, a minimum score and MMR, as asked for."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ragkit.core.answers import Hit
from ragkit.core.errors import ConfigError, require_count
from ragkit.core.filters import Where, intersect_filters
from ragkit.indexes.index import Index
from ragkit.indexes.status import coverage_warnings, status
from ragkit.retrievers.base import Query, Retriever
from ragkit.retrievers.first_stage import DenseRetriever, HybridRetriever, KeywordRetriever
from ragkit.retrievers.refiners import MinScoreRetriever, MMRRetriever, RerankRetriever
from ragkit.retrievers.rerankers import Reranker

Mode = Literal["hybrid", "keyword", "dense"]
"""A search finds chunks by their words (`keyword`), their meaning (`dense`) or both (`hybrid`)."""

Rewrite = Literal["queries", "hypothetical", "two-hop"]
"""A language model helps a search with other wordings, a guessed answer or a second query."""

NO_DOCUMENT_PASSES_FILTER = "No document passes the filter. Check its names and values."

_NOT_RERANKED = "The reranker could not judge this search, so a better passage may be missed."
_FIRST_STAGES: dict[str, Callable[[Index], Retriever]] = {
    "hybrid": HybridRetriever,
    "keyword": KeywordRetriever,
    "dense": DenseRetriever,
}
_RRF_DEPTH = 50  # how many hits of each query reciprocal rank fusion takes
_RRF_OFFSET = 10  # the higher this is, the less a first place counts


@dataclass(frozen=True)
class SearchPipeline:
    """A search pipeline holds every setting of a search, apart from the query."""

    index: Index
    prepare: Callable[[], None]  # runs before the index is read
    scope: Where | None
    k: int
    mode: Mode
    where: Where | None
    load_reranker: Callable[[], Reranker] | None  # None turns reranking off
    diversity: float | None = None
    min_score: float | None = None

    def __post_init__(self) -> None:
        require_count("k", self.k)
        if self.mode not in _FIRST_STAGES:
            raise ConfigError(f"mode is 'hybrid', 'keyword' or 'dense', not {self.mode!r}.")

    def search(self, query: str, rewrites: Sequence[str] = ()) -> list[Hit]:
        """Return the best hits. Rewrites add candidates, but the reranker judges by the query."""
        retriever = _FIRST_STAGES[self.mode](self.index)
        if rewrites:
            retriever = _MultiQueryRetriever(retriever, rewrites)
        if self.load_reranker:
            retriever = RerankRetriever(retriever, self.load_reranker())
        if self.min_score is not None:
            retriever = MinScoreRetriever(retriever, self.min_score)
        if self.diversity is not None:
            retriever = MMRRetriever(retriever, self.index, diversity=self.diversity)
        Query.parse(query)  # a bad query should not wait for a sync
        self.prepare()
        return retriever.retrieve(query, self.k, intersect_filters(self.scope, self.where))

    def warnings_for(self, hits: Sequence[Hit]) -> list[str]:
        """Return each reason why the search that gave these hits may have missed something."""
        store, where = self.index.store, intersect_filters(self.scope, self.where)
        vectors_matter = self.mode != "keyword"
        warnings = coverage_warnings(status(store, self.scope), vectors_matter=vectors_matter)
        if self.load_reranker and hits and all(hit.relevance is None for hit in hits):
            warnings.append(_NOT_RERANKED)
        if not hits and where and not status(store, where).documents:
            warnings.append(NO_DOCUMENT_PASSES_FILTER)
        return warnings


@dataclass(frozen=True)
class _MultiQueryRetriever:
    """This retriever merges the hits of a query and its rewrites by reciprocal rank fusion.

    Scores run from 0 to 1.
    """

    retriever: Retriever
    rewrites: Sequence[str]

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        queries = [query, *map(Query.parse(query).with_words, self.rewrites)]
        hits: dict[str, Hit] = {}
        scores: dict[str, float] = defaultdict(float)
        for wording in queries:
            for rank, hit in enumerate(self.retriever.retrieve(wording, max(k, _RRF_DEPTH), where)):
                hits[hit.id] = hit
                scores[hit.id] += _RRF_OFFSET / (_RRF_OFFSET + rank) / len(queries)
        best = sorted(hits.values(), key=lambda hit: -scores[hit.id])[:k]
        return [replace(hit, score=scores[hit.id]) for hit in best]
