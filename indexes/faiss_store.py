"""A vector store for use on its own, with no Library."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from ragkit.core.documents import Chunk
from ragkit.core.filters import Where
from ragkit.embeddings.embedder import Vectors
from ragkit.embeddings.factory import EmbedderChoice, get_embedder
from ragkit.indexes.index import Index
from ragkit.indexes.local.store import LocalStore
from ragkit.indexes.postgres.url import refuse_url
from ragkit.indexes.reports import SyncReport
from ragkit.indexes.searchable import View
from ragkit.indexes.sync import added as edits


class FaissStore:
    """Chunks, their vectors in FAISS, and their keywords, for any of the retrievers to search.

    Each change is saved to the folder `path` as it is made, in a Library's format. With no `path`,
    the store lives in a temporary folder until it is closed.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, embedder: EmbedderChoice | None = None
    ) -> None:
        refuse_url(path, "A FaissStore is kept in a folder. For a database, use Library(index=).")
        named = None if embedder is None else get_embedder(embedder)
        self._scratch = None
        if path is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="ragkit-")
            path = self._scratch.name
        self._index = Index(LocalStore(Path(path).expanduser().resolve()), named)

    def add(self, chunks: Iterable[Chunk]) -> SyncReport:
        """Embed and store chunks.

        A new text for a known source replaces all of that source's chunks. Chunks of the same
        text join them, so a document may be added in batches, and adding twice changes nothing.
        """
        return edits.add_chunks(self._index, chunks)

    def remove(self, source: str | None = None, *, where: Where | None = None) -> int:
        """Remove a document, or those that pass a filter. Return how many went."""
        return edits.remove(self._index, source, where, None)

    def embed_query(self, query: str) -> Vectors:
        return self._index.embed_query(query)

    def view(
        self, where: Where | None = None, phrases: Sequence[str] = ()
    ) -> AbstractContextManager[View]:
        return self._index.view(where, phrases)

    def __len__(self) -> int:
        """The number of chunks."""
        with self._index.store.read() as snapshot:
            return snapshot.chunk_count()

    def close(self) -> None:
        self._index.store.close()
        if self._scratch:
            self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
