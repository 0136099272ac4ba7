"""The retrievers that search a store: by keywords, by vectors, or by both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ragkit.core.answers import Hit
from ragkit.core.errors import StoreError, require_count
from ragkit.core.filters import Where
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes import Searchable, View
from ragkit.retrievers.base import RetrieverStep
from ragkit.retrievers.document_routing import focused, in_long_documents
from ragkit.retrievers.fusion import DEPTH, fuse
from ragkit.retrievers.query import Query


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

    What the first hits show decides on a second search. In long documents it looks within the
    likeliest ones, and among short ones it looks for more like the best hits.
    """

    store: Searchable

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        require_count("k", k)
        asked, depth = Query.parse(query), max(k, DEPTH)
        vector = self.store.embed_query(asked.words) if _has_vectors(self.store) else None

        def near(view: View, vector: Vectors | None) -> list[Hit]:
            return [] if vector is None else view.by_vector(vector, depth)

        def within(view: View, words: str) -> list[Hit]:
            return fuse(
                view, view.by_keywords(words, DEPTH, headings=True), near(view, vector)[:DEPTH]
            )

        with self.store.view(where, asked.phrases) as view:
            by_keywords = view.by_keywords(asked.words, depth)
            hits = fuse(view, by_keywords, near(view, vector), depth)
            if in_long_documents(hits):
                hits = focused(view, asked.words, hits, within, k)
            elif vector is not None and len(hits) >= DEPTH:  # among few, the best are no sample
                moved = _toward(vector, view.vectors(hits[:3]))
                hits = fuse(view, by_keywords, near(view, moved), k)
        return hits[:k]


def _toward(vector: Vectors, others: Sequence[Vectors | None]) -> Vectors:
    known = [other for other in others if other is not None]
    moved = vector + np.mean(known, axis=0) if known else vector
    return np.asarray(moved / (float(np.linalg.norm(moved)) or 1), np.float32)


def _has_vectors(store: Searchable) -> bool:
    with store.view() as view:
        return view.vector_share() > 0
