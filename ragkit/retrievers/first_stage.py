"""The first-stage retrievers search a store by keywords, by vectors, or by a fusion of both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

import numpy as np

from ragkit.core.answers import Hit
from ragkit.core.errors import StoreError, require_count
from ragkit.core.filters import Where
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes import Searchable, View
from ragkit.retrievers.base import Query, RetrieverStep

_FUSION_DEPTH = 100  # how many hits of each kind set the scale of its scores
# How many of the best hits the query's vector moves toward. That helps among short documents
# (Cranfield +0.017), and hurts among long filings.
_FEEDBACK_HITS = 3
_LONG_DOCUMENT_CHARACTERS = 8_000


@dataclass(frozen=True)
class KeywordRetriever(RetrieverStep):
    """This retriever finds chunks by their words, with BM25.

    Args:
        store: The chunks to search, such as a `FaissStore`.
    """

    store: Searchable

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        """Find the chunks that best match the query's words.

        Args:
            query: The words to search for. Every hit contains each "phrase in quotes".
            k: The most hits to return.
            where: A filter on each document's metadata and `source`.

        Returns:
            The hits, best first. Their scores are BM25, from 0 up.

        Raises:
            ConfigError: The query is blank, or `k` or `where` is not valid.
        """
        require_count("k", k)
        parsed = Query.parse(query)
        with self.store.view(where, parsed.phrases) as view:
            return view.by_keywords(parsed.words, k)


@dataclass(frozen=True)
class DenseRetriever(RetrieverStep):
    """This retriever finds chunks by their meaning, with embeddings.

    Args:
        store: The chunks to search, such as a `FaissStore`.
    """

    store: Searchable

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        """Find the chunks whose vectors are nearest to the query's.

        Args:
            query: The words to search for. Every hit contains each "phrase in quotes".
            k: The most hits to return.
            where: A filter on each document's metadata and `source`.

        Returns:
            The hits, best first. Their scores are cosines, from -1 to 1.

        Raises:
            ConfigError: The query is blank, or `k` or `where` is not valid.
            StoreError: The store has no vectors yet.
        """
        require_count("k", k)
        parsed = Query.parse(query)
        if not _has_vectors(self.store):
            raise StoreError(
                "A dense search needs vectors, and the index has none yet. "
                "Add them with `ragkit index` or sync(), or search in hybrid mode."
            )
        vector = self.store.embed_query(parsed.words)
        with self.store.view(where, parsed.phrases) as view:
            return view.by_vector(vector, k)


@dataclass(frozen=True)
class HybridRetriever(RetrieverStep):
    """This retriever fuses a keyword search with a dense one.

    The first hits decide on a second search. Among long documents a word in a heading then counts
    for more, and among short ones it looks for more chunks like the best hits.

    Args:
        store: The chunks to search, such as a `FaissStore`.
    """

    store: Searchable

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        """Find the chunks that best match the query's words and meaning.

        Args:
            query: The words to search for. Every hit contains each "phrase in quotes".
            k: The most hits to return.
            where: A filter on each document's metadata and `source`.

        Returns:
            The hits, best first. A score runs from 0 to 1: it is the mean of BM25 and the cosine,
            each normalized over its best 100 hits. The second search may change it.

        Raises:
            ConfigError: The query is blank, or `k` or `where` is not valid.
        """
        require_count("k", k)
        parsed = Query.parse(query)
        depth = max(k, _FUSION_DEPTH)
        vector = self.store.embed_query(parsed.words) if _has_vectors(self.store) else None

        with self.store.view(where, parsed.phrases) as view:
            keyword_hits = view.by_keywords(parsed.words, depth)
            dense_hits = [] if vector is None else view.by_vector(vector, depth)
            hits = fuse(view, keyword_hits, dense_hits, depth)
            if _in_long_documents(hits[:_FUSION_DEPTH]):
                keyword_hits = view.by_keywords(parsed.words, depth, headings=True)
                hits = fuse(view, keyword_hits, dense_hits, k)
            elif vector is not None and len(hits) >= _FUSION_DEPTH:
                # Among fewer chunks, the best hits are no sample of what is relevant.
                expanded = rocchio_feedback(vector, view.vectors(hits[:_FEEDBACK_HITS]))
                hits = fuse(view, keyword_hits, view.by_vector(expanded, depth), k)
        return hits[:k]


def fuse(view: View, keyword_hits: Sequence[Hit], dense_hits: Sequence[Hit], k: int) -> list[Hit]:
    """Return the `k` best hits by a weighted mean of their normalized scores, from 0 to 1.

    A chunk that has no vector yet is scored by its keywords alone, at their full weight.
    """
    vector_share = view.vector_share()
    unembedded: set[str] = set()
    if vector_share < 1:
        vectors = zip(keyword_hits, view.vectors(keyword_hits), strict=True)
        unembedded = {hit.id for hit, vector in vectors if vector is None}

    # A short list is every chunk that has one of the words, so its worst still beats the rest.
    floor = 0 if len(keyword_hits) < _FUSION_DEPTH else None
    keyword_scores = min_max_normalize(keyword_hits[:_FUSION_DEPTH], floor)
    dense_scores = min_max_normalize(dense_hits[:_FUSION_DEPTH])

    def score(hit: Hit) -> float:
        # The best of a few vectors may be a poor match, so vectors count by their share.
        weight = 0 if hit.id in unembedded else vector_share / 2
        return weight * dense_scores.get(hit.id, 0) + (1 - weight) * keyword_scores.get(hit.id, 0)

    best = sorted(interleave(keyword_hits, dense_hits), key=lambda hit: -score(hit))[:k]
    return [replace(hit, score=score(hit)) for hit in best]


def min_max_normalize(hits: Sequence[Hit], floor: float | None = None) -> dict[str, float]:
    """Return each hit's score by its id, scaled so that the best is 1.

    The score that becomes 0 is `floor`, or else the worst one.
    """
    scores = [hit.score for hit in hits]
    low = min(scores, default=0) if floor is None else floor
    high = max(scores, default=0)
    return {hit.id: (hit.score - low) / (high - low) if high > low else 1.0 for hit in hits}


def interleave(first: Sequence[Hit], second: Sequence[Hit]) -> list[Hit]:
    """Merge two rankings by taking from each in turn, and keep no hit twice."""
    merged: dict[str, Hit] = {}
    for hit in filter(None, chain.from_iterable(zip_longest(first, second))):
        merged.setdefault(hit.id, hit)
    return list(merged.values())


def rocchio_feedback(query_vector: Vectors, hit_vectors: Sequence[Vectors | None]) -> Vectors:
    """Add the centroid of the best hits to the query's vector, and return that at unit length."""
    known = [vector for vector in hit_vectors if vector is not None]
    expanded = query_vector + np.mean(known, axis=0) if known else query_vector
    return np.asarray(expanded / (float(np.linalg.norm(expanded)) or 1), np.float32)


def _in_long_documents(hits: Sequence[Hit]) -> bool:
    """Tell whether any of the best hits is in a document that is much longer than a passage."""
    long_sources = {hit.source for hit in hits if hit.end > _LONG_DOCUMENT_CHARACTERS}
    return any(hit.source in long_sources for hit in hits[:_FEEDBACK_HITS])


def _has_vectors(store: Searchable) -> bool:
    with store.view() as view:
        return view.vector_share() > 0
