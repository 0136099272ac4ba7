"""The retrievers that search a store: by keywords, by vectors, or by both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ragkit.core.answers import Hit
from ragkit.core.errors import StoreError, require_count
from ragkit.core.filters import Where
from ragkit.indexes import Searchable
from ragkit.retrievers.query import Query
from ragkit.retrievers.retriever import RetrieverStep

_DEPTH = 100  # how many hits of each kind are fused


@dataclass(frozen=True)
class KeywordRetriever(RetrieverStep):
    """Scores are BM25, from 0 up."""

    store: Searchable

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        require_count("k", k)
        asked = Query.parse(query)
        with self.store.view(where, asked.phrases) as view:
            return view.by_keywords(asked.words, k)


@dataclass(frozen=True)
class DenseRetriever(RetrieverStep):
    """Scores are cosines, from -1 to 1."""

    store: Searchable

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        require_count("k", k)
        asked = Query.parse(query)
        if not _has_vectors(self.store):
            raise StoreError(
                "A dense search needs vectors, and the index has none yet. "
                "Add them with `ragkit index` or sync(), or search in hybrid mode."
            )
        vector = self.store.embed_query(asked.words)
        with self.store.view(where, asked.phrases) as view:
            return view.by_vector(vector, k)


@dataclass(frozen=True)
class HybridRetriever(RetrieverStep):
    """Scores run from 0 to 1: the mean of BM25 and cosine, each scaled over its best hits.

    A chunk that has no vector yet is scored on its keywords alone, at their full weight.
    """

    store: Searchable

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        require_count("k", k)
        asked, depth = Query.parse(query), max(k, _DEPTH)
        vector = self.store.embed_query(asked.words) if _has_vectors(self.store) else None
        with self.store.view(where, asked.phrases) as view:
            by_keywords = view.by_keywords(asked.words, depth)
            by_vector = [] if vector is None else view.by_vector(vector, depth)
            share = view.vector_share()
            lacking = set()
            if share < 1:
                vectors = zip(by_keywords, view.vectors(by_keywords), strict=True)
                lacking = {hit.id for hit, found in vectors if found is None}

        # A short list is every chunk that has one of the words, so its worst still beats the rest.
        keyword = scaled(by_keywords, floor=0 if len(by_keywords) < depth else None)
        dense = scaled(by_vector)

        def fused(hit: Hit) -> Hit:
            # The best of a few vectors may be a poor match, so they count by their share.
            weight = 0 if hit.id in lacking else share / 2
            score = weight * dense.get(hit.id, 0) + (1 - weight) * keyword.get(hit.id, 0)
            return replace(hit, score=score)

        found = {hit.id: hit for hit in (*by_keywords, *by_vector)}
        return best_first([fused(hit) for hit in found.values()])[:k]


def scaled(hits: Sequence[Hit], floor: float | None = None) -> dict[str, float]:
    """Each hit's score by its id, scaled to run from 0 for the worst to 1 for the best."""
    scores = [hit.score for hit in hits]
    low, high = min(scores, default=0) if floor is None else floor, max(scores, default=0)
    return {hit.id: (hit.score - low) / (high - low) if high > low else 1.0 for hit in hits}


def best_first(hits: Sequence[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: -hit.score)


def _has_vectors(store: Searchable) -> bool:
    with store.view() as view:
        return view.vector_share() > 0
