"""A library's search, put together from the retrievers."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ragkit.core.answers import Hit
from ragkit.core.errors import ConfigError, require_count
from ragkit.core.filters import Where, intersect_filters
from ragkit.indexes.index import Index
from ragkit.indexes.status import coverage_warnings, status
from ragkit.retrievers.base import Retriever
from ragkit.retrievers.first_stage import DenseRetriever, HybridRetriever, KeywordRetriever
from ragkit.retrievers.query import Query
from ragkit.retrievers.refiners import MinScoreRetriever, MMRRetriever, RerankRetriever
from ragkit.retrievers.rerankers import Reranker

Mode = Literal["hybrid", "keyword", "dense"]
Rewrite = Literal["queries", "hypothetical", "two-hop"]

NO_DOCUMENT_PASSES_FILTER = "No document passes the filter. Check its names and values."

_NOT_RERANKED = "The reranker could not judge this search, so a better passage may be missed."
_FIRST_STAGES: dict[str, Callable[[Index], Retriever]] = {
    "hybrid": HybridRetriever,
    "keyword": KeywordRetriever,
    "dense": DenseRetriever,
}
_FUSED_DEPTH = 50
_RANK_OFFSET = 10  # of reciprocal rank fusion: the higher, the less a first place counts


@dataclass(frozen=True)
class SearchPipeline:
    """A search with all but its query settled. `prepare` runs before the index is first read."""

    index: Index
    prepare: Callable[[], None]
    scope: Where | None
    k: int
    mode: Mode
    where: Where | None
    reranker: Callable[[], Reranker] | None
    diversity: float | None = None
    min_score: float | None = None

    def __post_init__(self) -> None:
        require_count("k", self.k)
        if self.mode not in _FIRST_STAGES:
            raise ConfigError(f"mode is 'hybrid', 'keyword' or 'dense', not {self.mode!r}.")

    def find(self, query: str, also: Sequence[str] = ()) -> list[Hit]:
        """Other wordings in `also` add candidates. The reranker still judges by the query."""
        retriever = _FIRST_STAGES[self.mode](self.index)
        if also:
            retriever = _Fused(retriever, also)
        if self.reranker:
            retriever = RerankRetriever(retriever, self.reranker())
        if self.min_score is not None:
            retriever = MinScoreRetriever(retriever, self.min_score)
        if self.diversity is not None:
            retriever = MMRRetriever(retriever, self.index, diversity=self.diversity)
        Query.parse(query)  # a bad query should not wait for a sync
        self.prepare()
        return retriever.retrieve(query, self.k, intersect_filters(self.scope, self.where))

    def gaps(self, hits: Sequence[Hit]) -> list[str]:
        """A line for each reason why the search that gave these hits may have missed something."""
        store, where = self.index.store, intersect_filters(self.scope, self.where)
        lines = coverage_warnings(status(store, self.scope), vectors_matter=self.mode != "keyword")
        if self.reranker and hits and all(hit.relevance is None for hit in hits):
            lines.append(_NOT_RERANKED)
        none_passes = not hits and where and not status(store, where).documents
        return [*lines, NO_DOCUMENT_PASSES_FILTER] if none_passes else lines


@dataclass(frozen=True)
class _Fused:
    """Reciprocal rank fusion of a query with other wordings. Scores run from 0 to 1."""

    retriever: Retriever
    others: Sequence[str]

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        queries = [query, *map(Query.parse(query).reworded, self.others)]
        found: dict[str, Hit] = {}
        scores: dict[str, float] = defaultdict(float)
        for each in queries:
            for rank, hit in enumerate(self.retriever.retrieve(each, max(k, _FUSED_DEPTH), where)):
                found[hit.id] = hit
                scores[hit.id] += _RANK_OFFSET / (_RANK_OFFSET + rank) / len(queries)
        best = sorted(found, key=lambda id: -scores[id])[:k]
        return [replace(found[id], score=scores[id]) for id in best]
