"""A store implements these protocols: `Store` for indexing, and `View` for the retrievers."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from ragkit.core.answers import Hit
from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import StoreError
from ragkit.core.filters import Where
from ragkit.core.metadata import Metadata
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.analysis.languages import ENGLISH

RetryCondition = Literal["", "full sync", "ocr", "password"]
"""A file that was read only in part is worth reading again once this is available."""


class BusyIndexError(StoreError):
    """Another writer held the index for longer than the caller would wait."""


@dataclass(frozen=True, kw_only=True)
class DocumentRecord:
    """This is what an index knows of a document besides its text, to tell when it changes."""

    source: str
    origin: Literal["file", "added"]
    content_hash: str
    signature: str = ""  # the file's size, times and inode; empty if they cannot be trusted
    file_hash: str = ""
    language: str = ENGLISH
    loader: str = ""
    splitter: str = ""  # empty if the caller made the chunks
    file_metadata: Metadata = field(default_factory=dict)
    own_metadata: Metadata = field(default_factory=dict)
    given_metadata: Metadata = field(default_factory=dict)
    withheld: Sequence[str] = ()  # the own fields that do not count, as the program gives them
    load_warnings: Sequence[str] = ()
    split_warning: str = ""
    awaits: RetryCondition = ""

    @property
    def warnings(self) -> list[str]:
        return [*self.load_warnings, *filter(None, [self.split_warning])]

    @property
    def metadata(self) -> dict[str, Any]:
        own = {key: value for key, value in self.own_metadata.items() if key not in self.withheld}
        return {**self.file_metadata, **own, **self.given_metadata}


@dataclass(frozen=True, slots=True)
class KeyedChunk:
    """A chunk's `key` is the hash of what gets embedded, so equal chunks share one vector.

    `tokens` is the size of that, and 0 for a chunk that only keywords are to find.
    """

    chunk: Chunk
    key: bytes
    tokens: int


def chunk_key(embedded_text: str) -> bytes:
    return hashlib.sha256(embedded_text.encode()).digest()[:16]


@dataclass(frozen=True)
class UnreadFile:
    """The last sync did not index this file."""

    source: str
    kind: Literal["failed", "skipped"]
    reason: str
    signature: str = ""
    given_metadata: Metadata = field(default_factory=dict)


@dataclass(frozen=True)
class Backlog:
    """This counts the chunks that have no vector yet, and their tokens."""

    chunks: int
    tokens: int


class Snapshot(Protocol):
    """A snapshot reads an index as it stood at one moment."""

    def settings(self) -> dict[str, Any]: ...

    def sources(self, where: Where | None = None) -> list[str]:
        """Return the sources of the documents that match a filter, in code point order."""

    def records(self, sources: Iterable[str] | None = None) -> list[DocumentRecord]:
        """Return records in order of source. Each takes a kilobyte, so ask for many in batches."""

    def document_count(self) -> int: ...

    def warnings(self, sources: Collection[str] | None = None) -> list[str]:
        """Return the warnings of these documents, in order of source."""

    def unread(self) -> list[UnreadFile]: ...

    def document(self, source: str) -> Document | None:
        """Return a document with its own metadata only. Its record has the rest."""

    def texts(self, sources: Collection[str]) -> Iterator[tuple[str, str]]:
        """Yield the source and the whole text of each of these documents, in any order."""

    def length_without_tables(self, source: str) -> int:
        """Return where a document's last chunk ends, or 0 if it has a table or is not stored."""

    def spans(self, source: str) -> list[tuple[int, int, str]]:
        """Return the start, end and context of each of a document's chunks."""

    def chunk_count(self, sources: Collection[str] | None = None) -> int: ...

    def backlog(self, sources: Collection[str] | None = None) -> Backlog: ...

    def pending(self, limit: int, sources: Collection[str] | None = None) -> dict[bytes, str]:
        """Return the next texts to embed, by key."""


class Transaction(Snapshot, Protocol):
    """A transaction's changes take effect together or not at all."""

    def set_settings(self, settings: Mapping[str, Any]) -> None: ...

    def put(self, record: DocumentRecord, document: Document, chunks: Sequence[KeyedChunk]) -> None:
        """Add a document, or replace the one of its source. Known vectors are reused."""

    def put_record(self, record: DocumentRecord) -> None:
        """Change a document's record, and leave its text and chunks."""

    def delete(self, source: str) -> None: ...

    def set_unread(self, unread: Sequence[UnreadFile]) -> None: ...

    def put_vectors(self, keys: Sequence[bytes], vectors: Vectors) -> int:
        """Return how many chunks gained a vector."""

    def drop_unused_vectors(self) -> None: ...


class Store(Protocol):
    """A store keeps an index, and is safe to share between threads and between processes."""

    def read(self) -> AbstractContextManager[Snapshot]: ...

    def write(self) -> AbstractContextManager[Transaction]: ...

    def view(
        self, where: Where | None, phrases: Sequence[str]
    ) -> AbstractContextManager["View"]: ...

    def write_lock(self, wait: float | None = None) -> AbstractContextManager[None]:
        """Lock out other writers across the transactions of one sync, add or remove.

        Raises:
            BusyIndexError: Another writer held the lock for `wait` seconds.
        """

    def announce_writer(self) -> None:
        """Tell those who wait for the write lock that this process holds it, before long work."""

    def erase_removed(self) -> None:
        """Leave no text of removed documents in the store's files. It needs the write lock."""

    def flush(self) -> None:
        """Make what was written durable, and quick for the next process to search."""

    def check(self) -> list[str]:
        """Return a message for each piece of damage."""

    def compact(self) -> int:
        """Drop all that is no longer used, leaving no trace of it. Return the bytes freed."""

    def close(self) -> None: ...


class View(Protocol):
    """A view searches the chunks that match a filter, as they stood at one moment."""

    def by_keywords(self, query: str, k: int, *, headings: bool = False) -> list[Hit]:
        """Search by BM25.

        Args:
            query: The query's text.
            k: The most hits to return.
            headings: Whether a word in a chunk's nearest heading counts for more.

        Returns:
            Hits, best first, with scores from 0 up.
        """

    def by_vector(self, vector: Vectors, k: int) -> list[Hit]:
        """Search by cosine similarity.

        Args:
            vector: The query's unit vector.
            k: The most hits to return.

        Returns:
            Hits, best first, with scores from -1 to 1.
        """

    def vectors(self, hits: Sequence[Hit]) -> list[Vectors | None]:
        """Return the unit vector of each hit, or None for one that has none yet."""

    def vector_share(self) -> float:
        """Return the share of these chunks that have a vector, from 0 to 1."""

    def openings(self, sources: Sequence[str]) -> dict[str, str]:
        """Return the text of the first few chunks of each of these documents, by source."""

    def within(self, sources: Sequence[str]) -> "View":
        """Return the part of this view that is in these documents."""


class Searchable(Protocol):
    """A retriever can search anything that has these methods."""

    def embed_query(self, query: str) -> Vectors:
        """Return a query's unit vector, from the embedder that made the stored vectors."""

    def view(
        self, where: Where | None = None, phrases: Sequence[str] = ()
    ) -> AbstractContextManager[View]:
        """Open a view of the chunks that match `where` and contain all of `phrases`."""
