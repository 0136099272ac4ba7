"""An index reports its work and its state in these values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Problem:
    """A file is missing from the index, or is not indexed as it now stands.

    Attributes:
        source: The file's path, relative to the folder.
        reason: A message that names the file, the cause and the remedy.
    """

    source: str
    reason: str


@dataclass(frozen=True)
class Progress:
    """This tells how far a sync has come.

    Attributes:
        stage: Whether it is reading files or embedding chunks.
        done: The files or chunks that are finished.
        total: The files or chunks in this stage.
    """

    stage: Literal["reading", "embedding"]
    done: int
    total: int


OnProgress = Callable[[Progress], object]


@dataclass(frozen=True, kw_only=True)
class SyncReport:
    """This tells what a sync or an `add` changed.

    Attributes:
        added, updated, removed, unchanged: Counts of documents.
        embedded: The number of texts that were embedded.
        missing_vectors: The number of chunks that still have no vector.
        failed: The files that could not be read.
        skipped: The files that were left out.
        warnings: Messages about what was read only in part, and about the index as a whole.
    """

    added: int = 0
    updated: int = 0
    removed: int = 0
    unchanged: int = 0
    embedded: int = 0
    missing_vectors: int = 0
    failed: list[Problem] = field(default_factory=list)
    skipped: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Status:
    """This describes an index as its last sync left it.

    Attributes:
        documents: The number of documents.
        chunks: The number of chunks.
        missing_vectors: The number of chunks that have no vector yet.
        embedder: The embedder's name, or None in an empty index.
        revision: The embedder's commit on the hub, or None if the index records none.
        splitter: The splitter with its settings, or None in an empty index.
        failed: The files that could not be read.
        skipped: The files that were left out.
        warnings: Messages about the documents that were read only in part.
    """

    documents: int
    chunks: int
    missing_vectors: int
    embedder: str | None
    revision: str | None = None
    splitter: str | None
    failed: list[Problem]
    skipped: list[Problem]
    warnings: list[str]
