"""The FAISS index of the chunks' vectors: exact, by inner product, held in memory."""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ragkit.core.files import replacing
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.catalogue_reads import CatalogueSnapshot, Stamp
from ragkit.indexes.derived import catch_up


class VectorIndex:
    """Its file is a line of JSON, with the stamp and a checksum, and then FAISS's own bytes.

    Python does the reading and writing, as FAISS cannot open every path.
    """

    def __init__(self, path: Path) -> None:
        self.stamp: Stamp | None = None
        self.rebuilt = False
        self._path = path
        self._index: Any = None
        self._unsaved = False

    def load(self) -> None:
        import faiss

        self.stamp, self._index, self._unsaved = None, None, False
        with suppress(OSError, ValueError, LookupError, TypeError, RuntimeError):
            with self._path.open("rb") as file:
                header, content = json.loads(file.readline()), file.read()
            if header["crc32"] == zlib.crc32(content):
                self._index = faiss.deserialize_index(np.frombuffer(content, np.uint8))
                self.stamp = int(header["generation"]), str(header["token"])

    def clear(self) -> None:
        self._index, self.rebuilt = None, True

    def discard(self) -> None:
        self.stamp, self._index, self._unsaved = None, None, False
        self._path.unlink(missing_ok=True)
        self._sweep()

    def is_absent(self) -> bool:
        return not self._path.exists()

    def agrees_with(self, snapshot: CatalogueSnapshot) -> bool:
        catch_up(self, snapshot)
        count = 0
        for ids, vectors in snapshot.vectors_since(-1):
            count += len(ids)
            try:
                if not np.array_equal(self._index.reconstruct_batch(np.array(ids)), vectors):
                    return False
            except RuntimeError:  # it lacks an id
                return False
        return bool(count == self._index.ntotal)

    def take_in(self, snapshot: CatalogueSnapshot, since: int) -> None:
        import faiss

        if self._index is not None and (removed := snapshot.removed_since(since)):
            self._unsaved |= bool(self._index.remove_ids(np.array(removed, np.int64)))
        for ids, vectors in snapshot.vectors_since(since):
            if self._index is None:
                self._index = faiss.IndexIDMap2(faiss.IndexFlatIP(vectors.shape[1]))
            self._index.add_with_ids(vectors, np.array(ids, np.int64))
            self._unsaved = True

    def save(self) -> None:
        """Call it under the index's lock: it clears away what a killed save left."""
        import faiss

        self.rebuilt = False
        if not self._unsaved or self._index is None or self.stamp is None:
            return
        self._sweep()
        content = faiss.serialize_index(self._index).data
        header = {"generation": self.stamp[0], "token": self.stamp[1], "crc32": zlib.crc32(content)}
        with replacing(self._path) as file:
            file.write(json.dumps(header).encode() + b"\n")
            file.write(content)
        self._unsaved = False

    def search(self, vector: Vectors, k: int, allowed: Sequence[int] | None) -> dict[int, float]:
        """The cosines of the `k` nearest among the allowed chunks, by id."""
        import faiss

        if self._index is None or not self._index.ntotal:
            return {}
        only = None
        if allowed is not None:
            selector = faiss.IDSelectorBatch(np.array(allowed, np.int64))
            only = faiss.SearchParameters(sel=selector)  # type: ignore[call-arg]
        scores, ids = self._index.search(vector[None], min(k, self._index.ntotal), params=only)
        found = zip(ids[0].tolist(), scores[0].clip(-1, 1).tolist(), strict=True)
        return {id: score for id, score in found if id != -1}

    def _sweep(self) -> None:
        for scratch in self._path.parent.glob(f"{self._path.name}.*.tmp"):
            scratch.unlink()
