"""What a loader may spend on one file, and what else holds for the reading that is under way."""

import contextvars
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ragkit.core.errors import LimitError, LoadError, require_count, require_seconds


class FileLimitError(LoadError, LimitError):
    """A file is past one of the limits. That costs only the file."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """For one file. `depth` is of nested elements, values, groups and attachments."""

    file_megabytes: int = 1000
    unpacked_megabytes: int = 2000
    depth: int = 200
    seconds: float = 1800

    def __post_init__(self) -> None:
        for name in ("file_megabytes", "unpacked_megabytes", "depth"):
            require_count(name, getattr(self, name))
        require_seconds("seconds", self.seconds)

    def exceeded(self, source: str, name: str) -> FileLimitError:
        return FileLimitError(
            f"{source} is past the limit {name}={getattr(self, name):g}. "
            f"Raise it with --limit {name}=N or limits=, or leave the file out with .ragkitignore."
        )


@dataclass(frozen=True)
class Terms:
    """These are the caller's each time, and no part of a loader, which an index remembers."""

    limits: Limits = field(default_factory=Limits)
    passwords: Sequence[str] = field(default=(), repr=False)
    ocr: bool = True  # a quick sync leaves it for later


_terms: contextvars.ContextVar[Terms | None] = contextvars.ContextVar("terms", default=None)


def current() -> Terms:
    return _terms.get() or Terms()


@contextmanager
def reading_on(terms: Terms) -> Iterator[None]:
    token = _terms.set(terms)
    try:
        yield
    finally:
        _terms.reset(token)
