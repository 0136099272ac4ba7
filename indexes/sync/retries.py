"""Decides when a file that has not changed is worth reading again."""

from typing import Literal

from ragkit.core.documents import Document
from ragkit.indexes.store import Entry
from ragkit.loaders import ocr
from ragkit.loaders.limits import LoadOptions


def failure_mark(terms: LoadOptions) -> str:
    """What a failure may have owed to the terms. Not even a password's hash goes into it."""
    limits = terms.limits
    spent = (limits.file_megabytes, limits.unpacked_megabytes, limits.depth, f"{limits.seconds:g}")
    return "/".join(map(str, spent)) + "/passwords" * bool(terms.passwords)


def awaited(document: Document, terms: LoadOptions) -> Literal["", "full sync", "ocr"]:
    """What the scanned pages of a document that was just read are waiting for."""
    marked = document.metadata.get("needs_ocr") is True
    if marked and not terms.ocr:
        return "full sync"
    if not (marked or any(ocr.remedy() in warning for warning in document.warnings)):
        return ""
    if not ocr.is_installed():
        return "ocr"
    return "" if terms.ocr else "full sync"


def may_gain(entry: Entry, terms: LoadOptions) -> bool:
    """Whether a full sync may get more of a document that was read in part."""
    if entry.awaits == "full sync" or (entry.awaits == "ocr" and ocr.is_installed()):
        return True
    # A part that was refused, such as an attachment, leaves a warning that names the remedy.
    remedies = ("--limit", "--password") if terms.passwords else ("--limit",)
    return any(remedy in warning for warning in entry.load_warnings for remedy in remedies)
