"""Searches a local index as it stood at one moment, among the chunks that are allowed."""

import copy
import json
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from ragkit.core.answers import Hit
from ragkit.core.filters import Where, compile_filter
from ragkit.core.metadata import normalize_value
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.analysis import terms
from ragkit.indexes.local.keywords import KeywordIndex, KeywordIndexError
from ragkit.indexes.local.reads import CatalogueSnapshot, Ids
from ragkit.indexes.local.vectors import VectorIndex
from ragkit.indexes.memo import Memo

T = TypeVar("T")


class LocalView:
    def __init__(
        self,
        snapshot: CatalogueSnapshot,
        keywords: KeywordIndex,
        vectors: VectorIndex,
        memo: Memo,
        rebuild_keywords: Callable[[CatalogueSnapshot], None],
    ) -> None:
        self._snapshot, self._keywords, self._vectors = snapshot, keywords, vectors
        self._memo, self._rebuild_keywords = memo, rebuild_keywords
        self._allowed: Ids | None = None  # in order

    def filter(self, where: Where) -> None:
        snapshot = self._snapshot
        compile_filter(where)  # a fault is best named by this
        name = json.dumps(normalize_value(where, "The filter"))
        self._narrow(
            self._memo.get(snapshot, name, lambda: snapshot.chunk_ids(snapshot.sources(where)))
        )

    def require(self, phrase: str) -> None:
        """Narrow the view: the keyword index names the candidates, and their text decides."""
        if terms.terms(phrase):
            candidates = self._mended(lambda: self._keywords.holding_all(phrase))
        else:
            candidates = self._snapshot.chunk_ids(None)
        holds = terms.phrase_test(phrase)
        texts = self._snapshot.chunk_texts(self._narrow(candidates))
        self._narrow(np.array(sorted(id for id, text in texts if holds(text)), np.int64))

    def by_keywords(self, query: str, k: int, *, headings: bool = False) -> list[Hit]:
        scores = self._mended(lambda: self._keywords.search(query, k, self._allowed, headings))
        return self._snapshot.hits(scores)

    def by_vector(self, vector: Vectors, k: int) -> list[Hit]:
        return self._snapshot.hits(self._vectors.search(self._snapshot, vector, k, self._allowed))

    def vectors(self, hits: Sequence[Hit]) -> list[Vectors | None]:
        return [self._snapshot.vector(hit) for hit in hits]

    def vector_share(self) -> float:
        snapshot = self._snapshot
        if not len(missing := self._memo.get(snapshot, "missing", snapshot.unembedded_ids)):
            return 1.0
        if self._allowed is None:
            return 1 - len(missing) / self._memo.get(snapshot, "chunks", snapshot.chunk_count)
        return 1 - int(np.isin(self._allowed, missing).sum()) / max(len(self._allowed), 1)

    def openings(self, sources: Sequence[str]) -> dict[str, str]:
        return {source: self._snapshot.opening(source) for source in sources}

    def within(self, sources: Sequence[str]) -> "LocalView":
        narrower = copy.copy(self)
        narrower._narrow(self._snapshot.chunk_ids(sources))
        return narrower

    def _narrow(self, ids: Ids) -> Ids:
        self._allowed = ids if self._allowed is None else ids[np.isin(ids, self._allowed)]
        return self._allowed

    def _mended(self, search: Callable[[], T]) -> T:
        """Damage to the keyword index may first show in a search."""
        try:
            return search()
        except KeywordIndexError:
            self._rebuild_keywords(self._snapshot)
            return search()
