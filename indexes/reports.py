"""What an index tells of its work and of its state."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Problem:
    """A file that is not in the index as it now stands. `reason` names it, and says what to do."""

    source: str
    reason: str


@dataclass(frozen=True)
class Progress:
    """How far a sync is: `done` of `total` files while reading, and chunks while embedding."""

    stage: Literal["reading", "embedding"]
    done: int
    total: int


OnProgress = Callable[[Progress], object]


@dataclass(frozen=True, kw_only=True)
class SyncReport:
    """The first four counts are of documents. `embedded` and `missing_vectors` are of chunks."""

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
    """An index as its last sync left it."""

    documents: int
    chunks: int
    missing_vectors: int
    embedder: str | None
    splitter: str | None
    failed: list[Problem]
    skipped: list[Problem]
    warnings: list[str]
