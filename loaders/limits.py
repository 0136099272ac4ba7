"""Define the limits on loading one file, and the options of the load that is under way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from ragkit.core.causes import RecoverableLoadError
from ragkit.core.errors import ConfigError, LimitError, LoadError, require_count, require_seconds


class FileLimitError(RecoverableLoadError, LimitError):
    """A file is past one of the limits. That costs only the file."""

    cause = "limit"


class LoaderCrashError(LoadError):
    """A loader failed in a way that it did not foresee, so the file may not be to blame."""


class TooLargeForMemoryError(LoaderCrashError):
    """A file needs more memory than is free. That costs only the file, and may be over later."""

    @staticmethod
    def of(source: str) -> "TooLargeForMemoryError":
        return TooLargeForMemoryError(
            f"{source} is too large for the free memory. Split it into smaller files, free some "
            "memory, or leave it out with .ragkitignore."
        )


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Limits bound what one file, or one question, may cost.

    Args:
        file_megabytes: The maximum size of a file.
        unpacked_megabytes: The maximum size of a file's content, once it is unpacked.
        depth: The maximum depth of nested elements, values and attachments.
        seconds: The maximum time that a worker process may spend on a file.
        question_characters: The maximum length of a question.

    Raises:
        ConfigError: A limit is not a positive number.
    """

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
        """Check a file's size against `file_megabytes`.

        Args:
            file_bytes: The size of the file, in bytes.

        Returns:
            Whether the file is past the limit.
        """
        return file_bytes > self.file_megabytes * 1_000_000

    def exceeded(self, source: str, name: str) -> FileLimitError:
        """Build the error for a file that is past a limit.

        Args:
            source: The name of the file.
            name: The name of the limit, such as `"depth"`.

        Returns:
            An error that says how to raise the limit, for the caller to raise.
        """
        return FileLimitError(
            f"{source} is past the limit {name}={getattr(self, name):g}. "
            f"Raise it with --limit {name}=N or limits=, or leave the file out with .ragkitignore."
        )

    def require_question(self, question: object) -> None:
        """Check a question's length against `question_characters`.

        Args:
            question: The question. Anything but a string passes.

        Raises:
            LimitError: The question is too long.
        """
        if isinstance(question, str) and len(question) > self.question_characters:
            raise LimitError(
                f"The question has {len(question):,} characters, and is past the limit "
                f"question_characters={self.question_characters}. Shorten it, or raise that with "
                "--limit question_characters=N or limits=."
            )


@dataclass(frozen=True)
class LoadOptions:
    """Load options are what the caller gives for each load.

    They are kept out of the loaders, because an index stores its loaders' settings.
    """

    limits: Limits = field(default_factory=Limits)
    passwords: Sequence[str] = field(default=(), repr=False)
    ocr: bool = True  # A quick sync leaves OCR for later.
    ignore_files: Mapping[str, str] = field(default_factory=dict)  # as `IgnoreRules` has them


def make_load_options(limits: Limits | None, password: str | Sequence[str] | None) -> LoadOptions:
    """Check a caller's `limits=` and `password=`, and return them as load options."""
    if not isinstance(limits, Limits | None):
        raise ConfigError(f"limits= takes one such as Limits(seconds=60), not {limits!r}.")
    if password is None:
        password = ()
    passwords = [password] if isinstance(password, str) else password
    if not isinstance(passwords, Sequence) or not all(isinstance(p, str) for p in passwords):
        raise ConfigError("password= takes a str, or a list of them.")
    return LoadOptions(limits or Limits(), tuple(filter(None, passwords)))


_current_options: ContextVar[LoadOptions | None] = ContextVar("load_options", default=None)


def current_options() -> LoadOptions:
    """Return the options of the load that is under way, or the defaults outside one."""
    return _current_options.get() or LoadOptions()


@contextmanager
def using_options(options: LoadOptions) -> Iterator[None]:
    """Make these the current options for the loaders that run within the block."""
    token = _current_options.set(options)
    try:
        yield
    finally:
        _current_options.reset(token)
