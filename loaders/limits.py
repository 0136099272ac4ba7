"""What a loader may spend on one file, and what else holds for the reading that is under way."""

import contextvars
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ragkit.core.causes import RecoverableLoadError
from ragkit.core.errors import ConfigError, LimitError, require_count, require_seconds


class FileLimitError(RecoverableLoadError, LimitError):
    """A file is past one of the limits. That costs only the file."""

    cause = "limit"


@dataclass(frozen=True, kw_only=True)
class Limits:
    """For one file, or one question. `depth` is of nested elements, values and attachments."""

    file_megabytes: int = 1000
    unpacked_megabytes: int = 2000
    depth: int = 200
    seconds: float = 1800
    question_characters: int = 50_000

    def __post_init__(self) -> None:
        for name in ("file_megabytes", "unpacked_megabytes", "depth", "question_characters"):
            require_count(name, getattr(self, name))
        require_seconds("seconds", self.seconds)

    def is_too_large(self, file_bytes: int) -> bool:
        return file_bytes > self.file_megabytes * 1_000_000

    def exceeded(self, source: str, name: str) -> FileLimitError:
        return FileLimitError(
            f"{source} is past the limit {name}={getattr(self, name):g}. "
            f"Raise it with --limit {name}=N or limits=, or leave the file out with .ragkitignore."
        )

    def require_question(self, question: object) -> None:
        if isinstance(question, str) and len(question) > self.question_characters:
            raise LimitError(
                f"The question has {len(question):,} characters, and is past the limit "
                f"question_characters={self.question_characters}. Shorten it, or raise that with "
                "--limit question_characters=N or limits=."
            )


@dataclass(frozen=True)
class LoadOptions:
    """These are the caller's each time, and no part of a loader, which an index remembers."""

    limits: Limits = field(default_factory=Limits)
    passwords: Sequence[str] = field(default=(), repr=False)
    ocr: bool = True  # a quick sync leaves it for later


def make_load_options(limits: Limits | None, password: str | Sequence[str] | None) -> LoadOptions:
    """The terms for a caller's `limits=` and `password=`."""
    if not isinstance(limits, Limits | None):
        raise ConfigError(f"limits= takes one such as Limits(seconds=60), not {limits!r}.")
    passwords = [password] if isinstance(password, str) else () if password is None else password
    if not isinstance(passwords, Sequence) or not all(isinstance(p, str) for p in passwords):
        raise ConfigError("password= takes a str, or a list of them.")
    return LoadOptions(limits or Limits(), tuple(filter(None, passwords)))


_terms: contextvars.ContextVar[LoadOptions | None] = contextvars.ContextVar("terms", default=None)


def current_options() -> LoadOptions:
    return _terms.get() or LoadOptions()


@contextmanager
def using_options(terms: LoadOptions) -> Iterator[None]:
    token = _terms.set(terms)
    try:
        yield
    finally:
        _terms.reset(token)
