"""Finds the chunks nearest to a vector.

Most vectors are in a base, which is kept in a file. What has changed since is read from the
catalogue and held beside it, so a small change writes nothing. The two only name candidates: every
score is the cosine with the stored vector.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.local import vector_file
from ragkit.indexes.local.derived import catch_up
from ragkit.indexes.local.reads import CatalogueSnapshot, Ids, Stamp
from ragkit.indexes.local.vector_kinds import Base, brought_up_to_date

_MOST_CHANGES = 5_000  # or a tenth of the base. Each new process reads them, and each search scans
_NONE = np.empty(0, np.int64)


class VectorIndex:
    """`save` and `discard` need the index's lock."""

    def __init__(self, path: Path) -> None:
        self.stamp: Stamp | None = None
        self._path = path
        self._version: tuple[int, ...] | None = None  # of the file, when it was last read
        self._recent: Any  # an exact index of what the base lacks
        self._start_from(None)

    def load(self) -> None:
        self.clear()
        self._version = vector_file.version(self._path)
        base = vector_file.read(self._path)
        self._start_from(base)
        self.stamp = base.stamp if base else None

    def refresh(self) -> None:
        """Take up a file that has changed. Call it before the snapshot, which must not be older.

        Another process's new base is not worth building again, and the map of a file that has been
        written over, as by a restored copy, would crash the process.
        """
        if self.stamp is not None and self._version != vector_file.version(self._path):
            self.load()

    def clear(self) -> None:
        self.stamp = None
        self._start_from(None)

    def discard(self) -> None:
        self.clear()
        vector_file.delete(self._path)

    def save(self) -> None:
        """Write a new base, and let go of it: the next search takes it from the file."""
        if self.is_unsaved and self._base:
            vector_file.write(self._path, self._base)
            self.clear()

    def is_absent(self) -> bool:
        return not self._path.exists()

    def agrees_with(self, snapshot: CatalogueSnapshot) -> bool:
        assert self._base is not None
        since = self._base.stamp[0]
        held = self._base.ids()
        held = held[~np.isin(held, snapshot.removed_since(since))]
        older = np.setdiff1d(snapshot.embedded_ids(), snapshot.embedded_ids(since))
        return np.array_equal(np.sort(held), older)

    def take_in(self, snapshot: CatalogueSnapshot, since: int) -> None:
        import faiss

        if base := self._base:
            self._removed = snapshot.removed_since(base.stamp[0])
            changes = len(self._removed) + snapshot.vector_count(base.stamp[0])
        if not base or changes > min(_MOST_CHANGES, base.size // 10):
            self._start_from(brought_up_to_date(base, snapshot))
            self.is_unsaved = self._base is not None
            return
        self._recent = self._recent or faiss.IndexIDMap2(faiss.IndexFlatIP(base.index.d))
        self._recent.remove_ids(snapshot.removed_since(since))
        for ids, vectors in snapshot.vectors_since(since):
            self._recent.add_with_ids(vectors, ids)

    def search(
        self, snapshot: CatalogueSnapshot, vector: Vectors, k: int, allowed: Ids | None
    ) -> dict[int, float]:
        """The cosines of the `k` nearest among the allowed chunks, by id."""
        catch_up(self, snapshot)
        if self._base is None:
            return {}
        # Those that a filter leaves may all be far from the query, where the codes tell less.
        depth = k if self._base.trained is None else (2 * k + 20) * (1 if allowed is None else 2)
        if allowed is not None and len(allowed) <= depth:
            candidates = allowed
        else:
            selector = _selector(allowed, self._removed)
            candidates = self._base.nearest(vector, depth, selector, everywhere=allowed is not None)
            if len(candidates) < min(depth, self._base.size) and allowed is None:
                candidates = self._base.nearest(vector, depth, selector, everywhere=True)
            if self._recent and self._recent.ntotal:
                recent = Base(self._recent, snapshot.stamp)
                more = recent.nearest(vector, k, selector, everywhere=True)
                candidates = np.concatenate([candidates, more])
        ids, vectors = snapshot.vectors_of(candidates)
        # Not a matrix product, whose last digit depends on a row's place among the others.
        scores = np.einsum("ij,j->i", vectors, vector).clip(-1, 1) if len(ids) else _NONE
        best = np.argsort(-scores, kind="stable")[:k]
        return dict(zip(ids[best].tolist(), scores[best].tolist(), strict=True))

    def _start_from(self, base: Base | None) -> None:
        self._base, self._removed, self.is_unsaved = base, _NONE, False
        self._recent = None


def _selector(allowed: Ids | None, removed: Ids) -> Any:
    import faiss

    if allowed is None:
        return faiss.IDSelectorNot(faiss.IDSelectorBatch(removed)) if len(removed) else None
    flags = np.zeros(allowed.max() + 1, bool)
    flags[allowed] = True
    return faiss.IDSelectorBitmap(np.packbits(flags, bitorder="little"))
