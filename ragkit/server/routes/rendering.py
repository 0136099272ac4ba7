"""Draws PDF pages and places quotes on them, in a process that a bad file may hang or crash."""

import atexit
import base64
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import astuple
from typing import TypeVar

from ragkit.core.errors import LoadError
from ragkit.loaders.limits import Limits, LoadOptions
from ragkit.loaders.pdf.engines import PasswordNeededError
from ragkit.loaders.pdf.highlights import Rectangle, find_rectangles
from ragkit.loaders.pdf.rendering import render_page
from ragkit.loaders.workers import WorkerPool

T = TypeVar("T")
Read = Callable[[], bytes]

_SECONDS = 20
_thread = ThreadPoolExecutor(1, "ragkit-draw")  # so one process, and one file in memory
_workers = WorkerPool()
atexit.register(_workers.close)


def picture(source: str, read: Read, page: int) -> bytes:
    """As `draw_page`. A LoadError says why there is none."""
    return base64.b64decode(_apart(source, read, _picture, page))


def rectangles(
    source: str, read: Read, page: int, text: str, start: int, end: int
) -> list[Rectangle]:
    """As `find_rectangles`. A LoadError says why the page cannot be drawn."""
    return [Rectangle(*it) for it in _apart(source, read, _rectangles, page, text, start, end)]


def _apart(source: str, read: Read, function: Callable[..., T], *arguments: object) -> T:
    terms = LoadOptions(Limits(seconds=_SECONDS))
    call = _thread.submit(lambda: _workers.call(function, read(), source, *arguments, terms=terms))
    try:
        return call.result()
    except TimeoutError:
        raise LoadError(f"{source} takes over {_SECONDS} seconds to draw") from None
    except ChildProcessError as error:
        raise LoadError(f"{source} crashed the process that was drawing it ({error})") from error


# The rest runs in that process.


def _picture(data: bytes, source: str, page: int) -> str:
    with _explained(source):
        return base64.b64encode(render_page(data, page)).decode()


def _rectangles(
    data: bytes, source: str, page: int, text: str, start: int, end: int
) -> list[tuple[float, ...]]:
    with _explained(source):
        return [astuple(it) for it in find_rectangles(data, page, text, start, end)]


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except PasswordNeededError as error:
        raise LoadError(f"{source} is encrypted") from error
    except Exception as error:  # pypdf may have read what PDFium cannot
        raise LoadError(f"{source} cannot be drawn ({str(error).rstrip('.')})") from error
