"""Tells what kind of file something is, and hands it to the loader for that kind."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, LoadError
from ragkit.loaders.html import HtmlLoader
from ragkit.loaders.markdown import MarkdownLoader
from ragkit.loaders.pdf import PdfLoader
from ragkit.loaders.text import TextLoader


class Loader(Protocol):
    def __call__(self, data: bytes, source: str, /) -> Document:
        """The document in a file's bytes. Raises LoadError if there is none."""


class UnsupportedFileError(LoadError):
    """No loader reads this kind of file."""


BUILT_IN: dict[str, Loader] = {
    ".pdf": PdfLoader(),
    ".html": HtmlLoader(),
    ".md": MarkdownLoader(),
    ".txt": TextLoader(),
}
HEAD_SIZE = 2048
_ALIASES = {
    **dict.fromkeys((".htm", ".xhtml"), ".html"),
    **dict.fromkeys((".markdown", ".mdown", ".mdx", ".qmd", ".rmd"), ".md"),
    **dict.fromkeys(
        ".text .rst .adoc .org .tex .log .c .cc .cpp .cs .go .h .hpp .java .js .jsx .kt .lua "
        ".php .pl .py .pyi .r .rb .rs .scala .sh .sql .swift .ts .tsx".split(),
        ".txt",
    ),
}
_PDF = re.compile(rb"\s*%PDF-\d")
_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html)[\s>]", re.I)
_OTHER_FORMAT = re.compile(
    rb"PK\x03\x04|\xd0\xcf\x11\xe0|\{\\rtf|\x89PNG|\xff\xd8\xff|GIF8|\x1f\x8b"
)
_NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x19]")


def load(
    file: str | os.PathLike[str] | bytes,
    *,
    source: str | None = None,
    loaders: Mapping[str, Loader] | None = None,
) -> Document:
    """Read a path, or bytes under the name `source`. `loaders` go by extension, before ours."""
    facts = {}
    if isinstance(file, bytes | bytearray | memoryview):
        data, name = bytes(file), source or ""
    else:
        path, name = Path(file).expanduser(), Path(file).name
        try:
            data, facts = path.read_bytes(), file_facts(path.stat())
        except OSError as error:
            raise LoadError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    source = source or name or "document"
    loader = choose_loader(name, data[:HEAD_SIZE], by_extension(loaders))
    document = run_loader(loader, data, source)
    return replace(document, metadata={**facts, **document.metadata})


def by_extension(loaders: Mapping[str, Loader] | None) -> dict[str, Loader]:
    """The user's loaders, checked, under keys such as `.pdf`."""
    if not isinstance(loaders, Mapping | None) or not all(
        isinstance(key, str) and callable(loader) and not isinstance(loader, type)
        for key, loader in (loaders or {}).items()
    ):
        raise ConfigError(f'loaders must be like {{".pdf": PdfLoader()}}, not {loaders!r}.')
    return {f".{key.lower().lstrip('.')}": loader for key, loader in (loaders or {}).items()}


def choose_loader(name: str, head: bytes, loaders: Mapping[str, Loader]) -> Loader:
    """Go by the first bytes where they are telling, else by the extension."""
    extension = PurePosixPath(name).suffix.lower()
    kind = _ALIASES.get(extension, extension)
    if extension in loaders and kind not in BUILT_IN:
        return loaders[extension]
    if _PDF.match(head):
        kind = extension = ".pdf"
    elif _HTML.match(head) and kind not in (".html", ".md") and (extension == kind):
        kind = extension = ".html"
    elif not extension and not _NOT_TEXT.search(head):
        kind = ".txt"
    if kind not in BUILT_IN or (kind != ".pdf" and _OTHER_FORMAT.match(head)):
        raise UnsupportedFileError(
            f"{name or 'The document'} is of an unsupported kind. "
            "Save it as PDF, HTML, Markdown or text, or pass a loader for it."
        )
    return loaders.get(extension) or loaders.get(kind) or BUILT_IN[kind]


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
