"""Takes the raw text and the outline out of a PDF, with PDFium or with pypdf."""

import io
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

_pdfium_lock = threading.Lock()  # PDFium is not thread-safe, even across documents
_PASSWORD_ERROR = 4


class PasswordNeededError(Exception):
    """The file opens only with a password."""


@dataclass(frozen=True)
class RawPage:
    text: str = ""
    drawn: bool = False  # it has no text, but it does show something: a scan, most likely
    error: str = ""


@dataclass(frozen=True)
class Bookmark:
    title: str
    level: int
    page: int  # counts from 0


@dataclass(frozen=True)
class RawPdf:
    pages: list[RawPage]
    outline: list[Bookmark]
    title: str
    author: str


def read_with_pdfium(data: bytes) -> RawPdf:
    import pypdfium2

    with _pdfium_lock:
        try:
            pdf = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code == _PASSWORD_ERROR:
                raise PasswordNeededError from error
            raise
        with closing(pdf):
            pages = [_guarded(_pdfium_page, pdf, index) for index in range(len(pdf))]
            outline, title, author = [], "", ""
            with suppress(Exception):  # the text is whole without these
                title, author = (pdf.get_metadata_value(key) for key in ("Title", "Author"))
                for mark in pdf.get_toc():
                    if (target := mark.get_dest()) and (page := target.get_index()) is not None:
                        outline.append(Bookmark(mark.get_title(), mark.level + 1, page))
            return RawPdf(pages, outline, title, author)


def _pdfium_page(pdf: Any, index: int) -> RawPage:
    with closing(pdf[index]) as page:
        if page.get_rotation():
            page.set_rotation(0)  # else the lines of a turned page come in reverse
        with closing(page.get_textpage()) as characters:
            text = characters.get_text_range(errors="replace")
        return RawPage(text, not text.strip() and next(page.get_objects(), None) is not None)


def read_with_pypdf(data: bytes) -> RawPdf:
    import pypdf

    # Its notes on what it mended would reach the terminal without the name of the file.
    logger = logging.getLogger("pypdf")
    if not logger.handlers:
        logger.addHandler(logging.NullHandler())
    pdf = pypdf.PdfReader(io.BytesIO(data))
    if pdf.is_encrypted and not pdf.decrypt(""):
        raise PasswordNeededError
    pages = [_guarded(_pypdf_page, pdf, index) for index in range(len(pdf.pages))]
    outline, title, author = [], "", ""
    with suppress(Exception):
        if pdf.metadata:
            title, author = str(pdf.metadata.title or ""), str(pdf.metadata.author or "")
        outline = list(_pypdf_outline(pdf, pdf.outline, 1))
    return RawPdf(pages, outline, title, author)


def _pypdf_page(pdf: Any, index: int) -> RawPage:
    page = pdf.pages[index]
    text = page.extract_text()
    return RawPage(text, not text.strip() and bool(page.images.keys()))


def _pypdf_outline(pdf: Any, items: list[Any], level: int) -> Iterator[Bookmark]:
    for item in items:
        if isinstance(item, list):
            yield from _pypdf_outline(pdf, item, level + 1)
        elif (page := pdf.get_destination_page_number(item)) is not None:
            yield Bookmark(str(item.title), level, page)


def _guarded(read: Callable[[Any, int], RawPage], pdf: Any, index: int) -> RawPage:
    try:
        return read(pdf, index)
    except Exception as error:  # a parser can fail in any way, and it must cost only this page
        return RawPage(error=str(error).rstrip(".") or type(error).__name__)
