"""A warning or a load error carries a typed cause, so that no code has to read its message."""

from typing import Literal, Self

from ragkit.core.errors import LoadError

Cause = Literal["limit", "password", "ocr", "pictures"]
"""What a file, or a part of one, was left unread for: a higher limit, its password, or OCR.

`pictures` is OCR for the pictures on a page that has text of its own.
"""


class LoadWarning(str):
    """A warning that is an ordinary string to users, and also has a cause that code can test."""

    cause: Cause | None

    def __new__(cls, text: str, cause: Cause | None = None) -> Self:
        warning = super().__new__(cls, text)
        warning.cause = cause
        return warning


class RecoverableLoadError(LoadError):
    """The file is sound, and can be read once the caller supplies what `cause` names."""

    cause: Cause


class PasswordError(RecoverableLoadError):
    """The file is encrypted, and no password that was given opens it."""

    cause = "password"


class OcrNeededError(RecoverableLoadError):
    """The file holds only pictures, and OCR is not installed or is turned off."""

    cause = "ocr"


def cause_of(problem: str | BaseException) -> Cause | None:
    """Return the cause of a warning or an error, or None if it has none."""
    return problem.cause if isinstance(problem, LoadWarning | RecoverableLoadError) else None
