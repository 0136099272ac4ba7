"""Hands a file to the loader for its kind."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

from ragkit.core.causes import OcrNeededError
from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, LoadError
from ragkit.loaders import ocr
from ragkit.loaders.descriptions import from_description
from ragkit.loaders.detection import (
    CONTAINER,
    CONTAINERS,
    IMAGE,
    OLD_FORMATS,
    detect_file_type,
    extension_of,
    usual_kind,
)
from ragkit.loaders.detection import HEAD_SIZE as HEAD_SIZE
from ragkit.loaders.limits import Limits, current_options, make_load_options, using_options


class Loader(Protocol):
    def __call__(self, data: bytes, source: str, /) -> Document:
        """The document in a file's bytes. Raises LoadError if there is none."""


class UnsupportedFileError(LoadError):
    """No loader reads this kind of file."""


class ImageNeedsOcrError(UnsupportedFileError, OcrNeededError):
    """An image is an unsupported file for as long as OCR is not installed."""


_BUILT_IN = {
    ".pdf": "pdf",
    ".html": "html",
    ".md": "markdown",
    ".txt": "text",
    ".rst": "rst",
    ".csv": "csv",
    ".json": "json",
    ".ipynb": "notebook",
    ".eml": "mail",
    ".rtf": "rtf",
    IMAGE: "image",
    **dict.fromkeys((CONTAINER, *CONTAINERS), "container"),
}


def load(
    file: str | os.PathLike[str] | bytes,
    *,
    source: str | None = None,
    loaders: Mapping[str, Loader] | None = None,
    password: str | Sequence[str] | None = None,
    limits: Limits | None = None,
) -> Document:
    """Read a path, or bytes under the name `source`. `loaders` go by extension, before ours.

    It runs in this process, so of the limits, `seconds` does not apply.
    """
    chosen = normalize_loaders(loaders)
    terms = (
        current_options()
        if password is None and limits is None
        else make_load_options(limits, password)
    )
    if isinstance(file, bytes | bytearray | memoryview):
        data, name, facts = bytes(file), source or "", dict[str, Any]()
        loader = _loader_within(name, data[:HEAD_SIZE], len(data), chosen, terms.limits)
    else:
        name = Path(file).name
        loader, data, facts = read_file(Path(file).expanduser(), chosen, terms.limits)
    with using_options(terms):
        document = run_loader(loader, data, source or name or "document")
    return replace(document, metadata={**facts, **document.metadata})


def read_file(
    path: Path, loaders: Mapping[str, Loader], limits: Limits
) -> tuple[Loader, bytes, dict[str, Any]]:
    """A file's loader, bytes and facts. One that is unsupported or too large is not read."""
    try:
        facts = file_facts(path.stat())
        if not (path.is_file() or path.is_dir()):
            raise LoadError(f"{path} is a pipe, a socket or a device. Save its content in a file.")
        with path.open("rb") as content:
            head = content.read(HEAD_SIZE)
            loader = _loader_within(path.name, head, facts["size"], loaders, limits)
            return loader, head + content.read(), facts
    except OSError as error:
        raise LoadError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def _loader_within(
    name: str, head: bytes, size: int, loaders: Mapping[str, Loader], limits: Limits
) -> Loader:
    loader = choose_loader(name, head, loaders)
    if limits.is_too_large(size):
        raise limits.exceeded(name or "The document", "file_megabytes")
    return loader


def normalize_loaders(loaders: Mapping[str, Loader] | None) -> dict[str, Loader]:
    """The user's loaders, checked, under keys such as `.pdf`."""
    if not isinstance(loaders, Mapping | None) or not all(
        isinstance(key, str) and callable(loader) and not isinstance(loader, type)
        for key, loader in (loaders or {}).items()
    ):
        raise ConfigError(f'loaders must be like {{".pdf": PdfLoader()}}, not {loaders!r}.')
    return {f".{key.lower().lstrip('.')}": loader for key, loader in (loaders or {}).items()}


def choose_loader(name: str, head: bytes, loaders: Mapping[str, Loader]) -> Loader:
    """Go by the first bytes where they are telling, else by the extension."""
    suffix = PurePosixPath(name).suffix.lower()
    extension = suffix if suffix in loaders else extension_of(name)
    usual, kind = usual_kind(extension), detect_file_type(extension, head)
    kind = usual if kind == CONTAINER and usual in CONTAINERS else kind
    own = loaders.get(extension) if kind in (usual, "") or not usual else None
    if own := own or loaders.get(kind):
        return own
    name = name or "The document"
    if kind == IMAGE and not ocr.is_installed():
        raise ImageNeedsOcrError(f"{name} is an image, so it needs OCR. {ocr.remedy()}")
    if kind:
        return _built_in(kind)
    if old := OLD_FORMATS.get(extension[1:]):
        raise UnsupportedFileError(f"{name} is {old}.")
    raise UnsupportedFileError(
        f"{name} is of an unsupported kind. Save it as PDF, DOCX or text, or pass a loader for it."
    )


@functools.cache
def _built_in(kind: str) -> Loader:
    loader: Loader = from_description({"name": _BUILT_IN[kind], "settings": {}})
    return loader


def run_loader(loader: Loader, data: bytes, source: str) -> Document:
    """Call a loader. However it fails, the error is a LoadError that names the file."""
    try:
        document = loader(data, source)
    except LoadError:
        raise
    except Exception as error:
        raise LoadError(
            f"The loader failed on {source} ({type(error).__name__}: {error}). "
            "Try another loader, or leave the file out with .ragkitignore."
        ) from error
    if not isinstance(document, Document):
        raise LoadError(
            f"The loader of {source} must return a Document, not {type(document).__name__}."
        )
    return document if document.source == source else replace(document, source=source)


def file_facts(status: os.stat_result) -> dict[str, Any]:
    """The metadata that the file system gives."""
    modified = datetime.fromtimestamp(status.st_mtime, UTC)
    return {"size": status.st_size, "modified": modified.strftime("%Y-%m-%dT%H:%M:%SZ")}
