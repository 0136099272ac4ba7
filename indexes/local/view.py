"""A view searches a local index as it stood at one moment, among the chunks that are allowed."""

import copy
import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from ragkit.core.answers import Hit
from ragkit.core.filters import Where, compile_filter
from ragkit.core.metadata import normalize_value
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.analysis import terms
from ragkit.indexes.local.reads import CatalogueSnapshot, Ids
from ragkit.indexes.local.searchers import Searchers
from ragkit.system.forks import ForkSafeLock

T = TypeVar("T")
_MAX_CACHED = 8  # the chunks that pass a filter take up to 8 MB in a million


class LocalView:
    """This implements `View`. `filter` and `require` narrow it before it is searched."""

    def __init__(
        self, snapshot: CatalogueSnapshot, derived: Searchers, cache: "QueryCache"
    ) -> None:
        self._snapshot, self._derived, self._cache = snapshot, derived, cache
        self._allowed: Ids | None = None  # in order

    def filter(self, where: Where) -> None:
        snapshot = self._snapshot
        compile_filter(where)  # This raises the clearest error for a malformed filter.
        name = json.dumps(normalize_value(where, "The filter"))
        self._narrow(
            self._cache.get(snapshot, name, lambda: snapshot.chunk_ids(snapshot.sources(where)))
        )

    def require(self, phrase: str) -> None:
        """Keep the chunks with a phrase.

        The keyword index proposes them, and their text decides.
        """
        if terms.terms(phrase):
            candidates = self._derived.with_keywords(lambda it: it.ids_with_all_terms(phrase))
        else:
            candidates = self._snapshot.chunk_ids(None)
        contains_phrase = terms.phrase_test(phrase)
        texts = self._snapshot.chunk_texts(self._narrow(candidates))
        self._narrow(np.array(sorted(id for id, text in texts if contains_phrase(text)), np.int64))

    def by_keywords(self, query: str, k: int, *, headings: bool = False) -> list[Hit]:
        scores = self._derived.with_keywords(
            lambda it: it.search(query, k, self._allowed, headings)
        )
        return self._snapshot.hits(scores)

    def by_vector(self, vector: Vectors, k: int) -> list[Hit]:
        scores = self._derived.nearest(vector, k, self._allowed)
        return self._snapshot.hits(scores)

    def vectors(self, hits: Sequence[Hit]) -> list[Vectors | None]:
        return [self._snapshot.vector(hit) for hit in hits]

    def vector_share(self) -> float:
        snapshot = self._snapshot
        if not len(missing := self._cache.get(snapshot, "missing", snapshot.unembedded_ids)):
            return 1.0
        if self._allowed is None:
            return 1 - len(missing) / self._cache.get(snapshot, "chunks", snapshot.chunk_count)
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


class QueryCache:
    """This LRU cache keeps what searches ask for repeatedly, until the catalogue changes."""

    def __init__(self) -> None:
        self._values: dict[object, Any] = {}
        self._lock = ForkSafeLock()

    def get(self, snapshot: CatalogueSnapshot, name: str, compute: Callable[[], T]) -> T:
        key = snapshot.stamp, name
        if (value := self._values.get(key)) is None:
            value = compute()
        with self._lock:
            self._values.pop(key, None)
            self._values[key] = value
            if len(self._values) > _MAX_CACHED:
                del self._values[next(iter(self._values))]  # the one unused for longest
        return cast(T, value)
