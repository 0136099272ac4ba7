"""This module draws the pages of indexed PDF files, and finds a quote's rectangles on them.

PDFium runs in a worker process, because a bad file may hang or crash it. That process imports this
module too.
"""

import atexit
import base64
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.limits import Limits, LoadOptions
from ragkit.loaders.pdf.engines import PasswordNeededError
from ragkit.loaders.pdf.viewer.highlights import Rectangle, find_rectangles
from ragkit.loaders.pdf.viewer.rendering import render_page
from ragkit.loaders.workers import WorkerPool

if TYPE_CHECKING:
    from ragkit.library import Library

T = TypeVar("T")
_ReadPdf = Callable[[], bytes]

_MAX_SECONDS = 20
_MAX_MEGABYTES = 250  # a file is held in memory while its page is drawn
_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")

_thread = ThreadPoolExecutor(1, "ragkit-draw")  # so one process, and one file in memory
_workers = WorkerPool()
atexit.register(_workers.close)


def read_indexed_pdf(library: "Library", folder: Path | None, document: Document) -> bytes:
    """Return the very bytes that were indexed, or raise a `LoadError` that says why not."""
    source = document.source
    with library._index.store.read() as snapshot:
        entry = next(iter(snapshot.records([source])), None)
    if folder is None or (entry and entry.origin == "added"):
        raise LoadError(f"{source} was added as text, with no file")
    changed = LoadError(f"{source} has changed since it was indexed")
    if entry is None or entry.content_hash != document.content_hash:
        raise changed
    data = _read_from_folder(folder.resolve(), source)
    if hashlib.sha256(data).hexdigest() != entry.file_hash:
        raise changed
    return data


def _read_from_folder(root: Path, source: str) -> bytes:
    """Read a file only if it is inside the folder, as an index may come from anywhere."""
    path = _resolve_source(root, source)
    try:
        if not (path.is_relative_to(root) and path.resolve() == path and path.is_file()):
            raise LoadError(f"{source} is no longer a file in the folder")
        if path.stat().st_size > _MAX_MEGABYTES * 1_000_000:
            raise LoadError(f"{source} is over {_MAX_MEGABYTES} MB, too large to draw")
        return path.read_bytes()
    except (OSError, RuntimeError) as error:  # the second is for a loop of links
        raise LoadError(f"{source} cannot be read from the folder") from error


def _resolve_source(root: Path, source: str) -> Path:
    r"""Return the path that a source names.

    In a source, `\xe9` stands for a byte that is not UTF-8, unless a file is so named.
    """
    if os.path.lexists(root / source):
        return root / source
    name = _ESCAPED_BYTE.sub(lambda match: bytes([int(match[1], 16)]), source.encode())
    return root / os.fsdecode(name)


def render_picture(source: str, read_pdf: _ReadPdf, page: int) -> bytes:
    """Return a page as a PNG image, or raise a `LoadError` that says why it cannot be drawn."""
    return base64.b64decode(_call_in_worker(source, read_pdf, _render_base64, page))


def locate_highlight(
    source: str, read_pdf: _ReadPdf, page: int, text: str, start: int, end: int
) -> list[Rectangle]:
    """Return the rectangles of `text[start:end]` on a page, or raise a `LoadError` likewise."""
    boxes = _call_in_worker(source, read_pdf, _find_boxes, page, text, start, end)
    return [Rectangle(*box) for box in boxes]


def _call_in_worker(
    source: str, read_pdf: _ReadPdf, function: Callable[..., T], *arguments: object
) -> T:
    """Call `function(data, source, *arguments)` in the worker process, with a time limit."""
    options = LoadOptions(Limits(seconds=_MAX_SECONDS))
    future = _thread.submit(
        lambda: _workers.call(function, read_pdf(), source, *arguments, terms=options)
    )
    try:
        return future.result()
    except TimeoutError:
        raise LoadError(f"{source} takes over {_MAX_SECONDS} seconds to draw") from None
    except ChildProcessError as error:
        raise LoadError(f"{source} crashed the process that was drawing it ({error})") from error


# The rest runs in the worker process, and returns only what JSON can carry.


def _render_base64(data: bytes, source: str, page: int) -> str:
    with _convert_errors(source):
        return base64.b64encode(render_page(data, page)).decode()


def _find_boxes(
    data: bytes, source: str, page: int, text: str, start: int, end: int
) -> list[tuple[float, ...]]:
    with _convert_errors(source):
        return [astuple(box) for box in find_rectangles(data, page, text, start, end)]


@contextmanager
def _convert_errors(source: str) -> Iterator[None]:
    """Turn any failure to draw the file into a `LoadError` that names it."""
    try:
        yield
    except PasswordNeededError as error:
        raise LoadError(f"{source} is encrypted") from error
    except Exception as error:  # pypdf may have read what PDFium cannot
        raise LoadError(f"{source} cannot be drawn ({str(error).rstrip('.')})") from error
