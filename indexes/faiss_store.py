"""`FaissStore` is a vector store for use on its own, without a `Library`."""

import os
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
from ragkit.indexes.store import View
from ragkit.indexes.sync import added
from ragkit.system.files import TemporaryFolder


class FaissStore:
    """This store holds chunks, their vectors and their keywords, for any retriever to search.

    Each change is saved as it is made, in the same format as a library's index.

    Args:
        path: The folder to keep it in. With None, it lives in a temporary folder until it is
            closed.
        embedder: An embedder or its name. The default is the one that the store was made with.

    Raises:
        ConfigError: `path` is a URL.
        StoreError: The folder cannot be used, or was made with another embedder.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, embedder: EmbedderChoice | None = None
    ) -> None:
        refuse_url(path, "A FaissStore is kept in a folder. For a database, use Library(index=).")
        named = None if embedder is None else get_embedder(embedder)
        self._temporary_folder = None
        if path is None:
            self._temporary_folder = TemporaryFolder()
            path = self._temporary_folder.path
        self._index = Index(LocalStore(Path(path).expanduser().resolve()), named)

    def add(self, chunks: Iterable[Chunk]) -> SyncReport:
        """Embed and store chunks.

        A new text for a known source replaces all of that source's chunks. Chunks of the same text
        join them, so a document may be added in batches, and adding twice changes nothing.

        Args:
            chunks: The chunks, as a splitter gives them.

        Returns:
            The counts of what changed.

        Raises:
            ConfigError: An item is not a chunk, or two different documents share a source.
        """
        return added.add_chunks(self._index, chunks)

    def remove(self, source: str | None = None, *, where: Where | None = None) -> int:
        """Remove a document, or those that match a filter.

        Args:
            source: The source of the document.
            where: A metadata filter.

        Returns:
            The number of documents that were removed.

        Raises:
            ConfigError: Neither argument is given.
        """
        return added.remove(self._index, source, where, None)

    def embed_query(self, query: str) -> Vectors:
        """Return a query's unit vector, from the store's embedder."""
        return self._index.embed_query(query)

    def view(
        self, where: Where | None = None, phrases: Sequence[str] = ()
    ) -> AbstractContextManager[View]:
        """Open a view of the chunks that match `where` and contain all of `phrases`."""
        return self._index.view(where, phrases)

    def __len__(self) -> int:
        """Return the number of chunks."""
        with self._index.store.read() as snapshot:
            return snapshot.chunk_count()

    def close(self) -> None:
        """Close the store, and delete its folder if that is temporary."""
        self._index.store.close()
        if self._temporary_folder:
            self._temporary_folder.delete()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
