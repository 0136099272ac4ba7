"""Choose the loader for a file's type, and run it."""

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
    HEAD_SIZE,
    IMAGE,
    OLD_FORMATS,
    detect_file_type,
    get_extension,
    is_media,
    look_up_file_type,
)
from ragkit.loaders.limits import (
    Limits,
    LoaderCrashError,
    TooLargeForMemoryError,
    current_options,
    make_load_options,
    using_options,
)
from ragkit.system.memory import fits_in_memory


class Loader(Protocol):
    """A loader turns the bytes of a file into a document. A plain function will do."""

    def __call__(self, data: bytes, source: str, /) -> Document:
        """Load the document in a file's bytes.

        Args:
            data: The file's bytes.
            source: The name that the document and any messages go by.

        Returns:
            The document.

        Raises:
            LoadError: The bytes hold no document that this loader can read.
        """


class UnsupportedFileError(LoadError):
    """No loader reads this kind of file."""


class ImageNeedsOcrError(UnsupportedFileError, OcrNeededError):
    """An image is an unsupported file for as long as OCR is not installed."""


MEMORY_PER_FILE_BYTE = 3  # Parsing takes at least this much: the bytes, twice, and their text.
_LOADER_NAMES = {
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
    """Load one file as a document. Its type is detected from its content, then its extension.

    Args:
        file: A path, or the bytes of a file.
        source: The name that the document goes by. It defaults to the file's name, and for bytes
            it also gives the extension.
        loaders: Your own loaders by extension, such as `{".pdf": PdfLoader("pypdf")}`. They go
            before the built-in ones.
        password: A password for encrypted files, or several to try.
        limits: What the file may cost. It is loaded in this process, so `seconds` does not apply.

    Returns:
        The document. One from a path has the file's `size` and `modified` in its metadata.

    Raises:
        LoadError: The file is missing, unsupported, damaged, encrypted or past a limit.
        ConfigError: `loaders`, `password` or `limits` is of the wrong type.
    """
    loaders = normalize_loaders(loaders)
    if password is None and limits is None:
        options = current_options()  # An attachment inherits those of the file that holds it.
    else:
        options = make_load_options(limits, password)
    if isinstance(file, bytes | bytearray | memoryview):
        data, name, file_metadata = bytes(file), source or "", dict[str, Any]()
        loader = _choose_loader_within_limit(
            name, data[:HEAD_SIZE], len(data), loaders, options.limits
        )
    else:
        name = Path(file).name
        loader, data, file_metadata = read_file(Path(file).expanduser(), loaders, options.limits)
    with using_options(options):
        document = run_loader(loader, data, source or name or "document")
    return replace(document, metadata={**file_metadata, **document.metadata})


def read_file(
    path: Path, loaders: Mapping[str, Loader], limits: Limits
) -> tuple[Loader, bytes, dict[str, Any]]:
    """Return a file's loader, bytes and metadata. An unsupported or oversized file is not read."""
    try:
        file_metadata = file_facts(path.stat())
        if not (path.is_file() or path.is_dir()):
            raise LoadError(f"{path} is a pipe, a socket or a device. Save its content in a file.")
        head = read_head(path, loaders)
        loader = _choose_loader_within_limit(
            path.name, head, file_metadata["size"], loaders, limits
        )
        if not fits_in_memory(MEMORY_PER_FILE_BYTE * file_metadata["size"]):
            raise TooLargeForMemoryError.of(path.name)
        return loader, path.read_bytes(), file_metadata
    except OSError as error:
        raise LoadError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def read_head(path: Path, loaders: Mapping[str, Loader]) -> bytes:
    """Return the bytes that tell a file's type. Media are not opened, which might download them."""
    extension = path.suffix.lower()
    if is_media(extension) and extension not in loaders:
        return b""
    with path.open("rb") as content:
        return content.read(HEAD_SIZE)


def _choose_loader_within_limit(
    name: str, head: bytes, size: int, loaders: Mapping[str, Loader], limits: Limits
) -> Loader:
    loader = choose_loader(name, head, loaders)
    if limits.is_too_large(size):
        raise limits.exceeded(name or "The document", "file_megabytes")
    return loader


def normalize_loaders(loaders: Mapping[str, Loader] | None) -> dict[str, Loader]:
    """Check the user's loaders, and return them under keys such as `.pdf`."""
    if not isinstance(loaders, Mapping | None) or not all(
        isinstance(key, str) and callable(loader) and not isinstance(loader, type)
        for key, loader in (loaders or {}).items()
    ):
        raise ConfigError(f'loaders must be like {{".pdf": PdfLoader()}}, not {loaders!r}.')
    return {f".{key.lower().lstrip('.')}": loader for key, loader in (loaders or {}).items()}


def choose_loader(name: str, head: bytes, loaders: Mapping[str, Loader]) -> Loader:
    """Return the loader for a file, by its first bytes where they tell, else by its extension.

    Raises:
        UnsupportedFileError: Neither `loaders` nor a built-in loader reads this type of file.
    """
    suffix = PurePosixPath(name).suffix.lower()
    extension = suffix if suffix in loaders else get_extension(name)
    named_type, file_type = look_up_file_type(extension), detect_file_type(extension, head)
    if file_type == CONTAINER and named_type in CONTAINERS:
        file_type = named_type
    is_misnamed = bool(named_type and file_type) and file_type != named_type
    if not is_misnamed and (loader := loaders.get(extension)):
        return loader
    if loader := loaders.get(file_type):
        return loader
    name = name or "The document"
    if file_type == IMAGE and not ocr.is_installed():
        raise ImageNeedsOcrError(f"{name} is an image, so it needs OCR. {ocr.remedy()}")
    if file_type:
        return _make_built_in_loader(file_type)
    if explanation := OLD_FORMATS.get(extension[1:]):
        raise UnsupportedFileError(f"{name} is {explanation}.")
    raise UnsupportedFileError(
        f"{name} is of an unsupported kind. Save it as PDF, DOCX or text, or pass a loader for it."
    )


@functools.cache
def _make_built_in_loader(file_type: str) -> Loader:
    loader: Loader = from_description({"name": _LOADER_NAMES[file_type], "settings": {}})
    return loader


def run_loader(loader: Loader, data: bytes, source: str) -> Document:
    """Call a loader, and remove any keys from its text. A failure is a LoadError that names it.

    A file that is nothing but secrets is returned whole, for the caller to skip or to keep.
    """
    from ragkit.loaders import redaction, secret_files  # A search need not compile their patterns.

    try:
        document = loader(data, source)
    except LoadError:
        raise
    except MemoryError:
        raise TooLargeForMemoryError.of(source) from None
    except Exception as error:
        raise LoaderCrashError(
            f"The loader failed on {source} ({type(error).__name__}: {error}). "
            "Try another loader, or leave the file out with .ragkitignore."
        ) from error
    if not isinstance(document, Document):
        raise LoadError(
            f"The loader of {source} must return a Document, not {type(document).__name__}."
        )
    document = document if document.source == source else replace(document, source=source)
    return document if secret_files.describe_secret_file(document) else redaction.redact(document)


def file_facts(status: os.stat_result) -> dict[str, Any]:
    """Return the metadata that the file system gives."""
    modified = datetime.fromtimestamp(status.st_mtime, UTC)
    return {"size": status.st_size, "modified": modified.strftime("%Y-%m-%dT%H:%M:%SZ")}
