"""Decide whether a file that has not changed is to be read again.

That is so when its loader has improved, or when what kept a part of it unread is now at hand.
"""

from ragkit.core.causes import cause_of
from ragkit.core.documents import Document
from ragkit.indexes import settings
from ragkit.indexes.store import DocumentRecord, RetryCondition
from ragkit.loaders import ocr
from ragkit.loaders.limits import LoadOptions
from ragkit.loaders.registry import Loader

# Raise a built-in loader's version when it reads better. Any other loader has version 1.
LOADER_VERSIONS = {
    "container": 4,
    "csv": 2,
    "html": 4,
    "image": 2,
    "json": 2,
    "mail": 4,
    "markdown": 2,
    "notebook": 2,
    "pdf": 4,
    "rtf": 3,
    "text": 2,
}


def loader_name(loader: Loader) -> str:
    """Name a loader with its settings and its version, as in `pdf(engine="pdfium") v2`."""
    description = settings.format_description(settings.loader_setting(loader))
    return f"{description} v{_current_version(description)}"


def was_read_by(record: DocumentRecord, loader: Loader) -> bool:
    """Tell whether any version of a loader, with these settings, read a document."""
    return record.loader.rpartition(" v")[0] == loader_name(loader).rpartition(" v")[0]


def has_outdated_text(record: DocumentRecord) -> bool:
    description, _, version = record.loader.rpartition(" v")
    return version.isdecimal() and int(version) < _current_version(description)


def is_less_complete(document: Document, old: DocumentRecord) -> bool:
    """Tell whether a document lacks a part, for want of something that the old reading had.

    Pictures on a page of text do not count, since they are the lesser part of that page.
    """
    new = (warning for warning in document.warnings if warning not in old.load_warnings)
    causes = set(map(cause_of, new)) - {None, "pictures"}
    return any((cause if cause != "limit" else "full sync") != old.awaits for cause in causes)


def _current_version(description: str) -> int:
    return LOADER_VERSIONS.get(description.partition("(")[0], 1)


def retry_condition(document: Document, options: LoadOptions) -> RetryCondition:
    """Return what a document that was just read needs, for more of it to be read."""
    causes = {cause_of(warning) for warning in document.warnings} - {None}
    if "pictures" in causes:
        causes = causes - {"pictures"} | {"ocr"}
    if document.metadata.get("needs_ocr") is True:
        if not options.ocr:
            return "full sync"
        causes.add("ocr")
    if "ocr" in causes and ocr.is_installed():
        if not options.ocr:
            return "full sync"
        causes.remove("ocr")
    if not causes:
        return ""
    if causes == {"ocr"}:
        return "ocr"
    return "password" if causes == {"password"} else "full sync"


def is_worth_rereading(record: DocumentRecord, options: LoadOptions) -> bool:
    """Tell whether a full sync may get more of a document that was read in part."""
    return (
        has_outdated_text(record)
        or record.awaits == "full sync"
        or (record.awaits == "ocr" and ocr.is_installed())
        or (record.awaits == "password" and bool(options.passwords))
    )
