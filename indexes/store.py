"""The seam between indexing and the place where an index is kept."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from ragkit.core.documents import Chunk, Document
from ragkit.core.filters import Where
from ragkit.core.metadata import Metadata
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.analysis.languages import ENGLISH
from ragkit.indexes.searchable import View


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What an index knows of a document besides its text, and needs to tell whether it changed."""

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
    load_warnings: Sequence[str] = ()
    split_warning: str = ""
    awaits: Literal["", "full sync", "ocr"] = ""  # before its scanned pages can be read

    @property
    def warnings(self) -> list[str]:
        return [*self.load_warnings, *filter(None, [self.split_warning])]

    @property
    def metadata(self) -> dict[str, Any]:
        return {**self.file_metadata, **self.own_metadata, **self.given_metadata}


@dataclass(frozen=True)
class KeyedChunk:
    """`key` is the hash of what gets embedded, so equal chunks share one vector."""

    chunk: Chunk
    key: bytes
    tokens: int


def chunk_key(embedded_text: str) -> bytes:
    return hashlib.sha256(embedded_text.encode()).digest()[:16]


@dataclass(frozen=True)
class Unread:
    """A file that the last sync did not take in."""

    source: str
    kind: Literal["failed", "skipped"]
    reason: str
    signature: str = ""
    given_metadata: Metadata = field(default_factory=dict)


@dataclass(frozen=True)
class Backlog:
    """The chunks that have no vector yet."""

    chunks: int
    tokens: int


class Snapshot(Protocol):
    """An index at one moment."""

    def settings(self) -> dict[str, Any]: ...

    def sources(self, where: Where | None = None) -> list[str]:
        """Those of the documents that pass a filter, in the order of their code points."""

    def entries(self, sources: Iterable[str] | None = None) -> list[Entry]:
        """In the same order. An entry takes a kilobyte, so ask for many of them in batches."""

    def document_count(self) -> int: ...

    def warnings(self, sources: Collection[str] | None = None) -> list[str]:
        """Those of the entries, in their order."""

    def unread(self) -> list[Unread]: ...

    def document(self, source: str) -> Document | None:
        """With its own metadata only. The entry has the rest."""

    def spans(self, source: str) -> list[tuple[int, int, str]]:
        """The start, end and context of each of a document's chunks."""

    def chunk_count(self, sources: Collection[str] | None = None) -> int: ...

    def backlog(self, sources: Collection[str] | None = None) -> Backlog: ...

    def pending(self, limit: int, sources: Collection[str] | None = None) -> dict[bytes, str]:
        """The next texts to embed, by key."""


class Transaction(Snapshot, Protocol):
    """Changes that take effect together or not at all."""

    def set_settings(self, settings: Mapping[str, Any]) -> None: ...

    def put(self, entry: Entry, document: Document, chunks: Sequence[KeyedChunk]) -> None:
        """Add a document, or replace the one of its source. Known vectors are reused."""

    def put_entry(self, entry: Entry) -> None:
        """Change an entry, and leave the document's text and chunks."""

    def delete(self, source: str) -> None: ...

    def set_unread(self, unread: Sequence[Unread]) -> None: ...

    def put_vectors(self, keys: Sequence[bytes], vectors: Vectors) -> int:
        """Return how many chunks gained a vector."""

    def drop_unused_vectors(self) -> None: ...


class Store(Protocol):
    """Safe to share between threads, and between processes."""

    def read(self) -> AbstractContextManager[Snapshot]: ...

    def write(self) -> AbstractContextManager[Transaction]: ...

    def view(self, where: Where | None, phrases: Sequence[str]) -> AbstractContextManager[View]: ...

    def sole_writer(self) -> AbstractContextManager[None]:
        """Held across the transactions of one sync, add or remove. A second writer waits."""

    def settle(self) -> None:
        """Make what was written durable, and quick for the next process to search."""

    def check(self) -> list[str]:
        """A sentence for each piece of damage."""

    def compact(self) -> int:
        """Drop all that is no longer used, leaving no trace of it. Return the bytes freed."""

    def close(self) -> None: ...
