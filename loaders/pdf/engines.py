"""Takes the lines, the form values and the outline out of a PDF, with PDFium or with pypdf."""

import io
import logging
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ragkit.loaders import limits, ocr
from ragkit.loaders.pdf.forms import filled_values
from ragkit.loaders.pdf.layout import SPLIT, Line
from ragkit.loaders.pdf.margins import in_margin
from ragkit.loaders.pdf.text_page import read_lines

if TYPE_CHECKING:
    from numpy.typing import NDArray

_pdfium_lock = threading.Lock()  # PDFium is not thread-safe, even across documents
_PASSWORD_ERROR = 4
_IMAGE_OBJECT = 3
_GLANCE = 700  # pixels a side, to tell a blank page
_LINE_END_HYPHEN = re.compile(r"(?<=[^\W\d])-\n(?=\w)")
_NO_EDGES = Line("")


class PasswordNeededError(Exception):
    """The file opens only with a password."""


@dataclass(frozen=True)
class RawPage:
    lines: Sequence[Line] = ()
    edges: Line = _NO_EDGES
    drawn: bool = False  # it shows something, but has no text beyond a stamp: a scan, most likely
    has_fields: bool = False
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
    with opened_by_pdfium(data) as pdf:
        pages = [_guarded(_pdfium_page, pdf, index) for index in range(len(pdf))]
        outline, title, author = [], "", ""
        with suppress(Exception):  # the text is whole without these
            title, author = (pdf.get_metadata_value(key) for key in ("Title", "Author"))
            for mark in pdf.get_toc():
                if (target := mark.get_dest()) and (page := target.get_index()) is not None:
                    outline.append(Bookmark(mark.get_title(), mark.level + 1, page))
        return RawPdf(pages, outline, title, author)


def picture_of_page(data: bytes, index: int) -> "NDArray[Any]":
    """The file is opened anew for each, so that other threads have PDFium during the OCR."""
    with opened_by_pdfium(data) as pdf, closing(pdf[index]) as page:
        return _rendered(page, ocr.SIDE)


def _passwords() -> list[str]:
    """None comes first: a file with only an owner's password fails with a wrong one."""
    return ["", *limits.current_options().passwords]


@contextmanager
def opened_by_pdfium(data: bytes) -> Iterator[Any]:
    import pypdfium2

    with _pdfium_lock:
        for password in _passwords():
            try:
                pdf = pypdfium2.PdfDocument(data, password or None)
            except pypdfium2.PdfiumError as error:
                if error.err_code != _PASSWORD_ERROR:
                    raise
            else:
                with closing(pdf):
                    yield pdf
                return
    raise PasswordNeededError


def _pdfium_page(pdf: Any, index: int) -> RawPage:
    with closing(pdf[index]) as page:
        lines, edges = read_lines(page)
        if lines:
            suspect = all(in_margin(line, edges) for line in lines) and _is_one_picture(page)
        else:
            suspect = next(page.get_objects(), None) is not None
        drawn = suspect and not ocr.is_blank(_rendered(page, _GLANCE))
        return RawPage(lines, edges, drawn, _has_fields(page, bool(pdf.get_formtype())))


def _has_fields(page: Any, in_form: bool) -> bool:
    """A merged file keeps its fields but is no form. It gets a glance, since links are many."""
    import pypdfium2.raw as pdfium

    indexes = range(pdfium.FPDFPage_GetAnnotCount(page))
    for index in indexes if in_form else indexes[-1:]:
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        pdfium.FPDFPage_CloseAnnot(annotation)
        if kind == pdfium.FPDF_ANNOT_WIDGET:
            return True
    return False


def _is_one_picture(page: Any) -> bool:
    boxes = [image.get_bounds() for image in page.get_objects([_IMAGE_OBJECT])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > page.get_width() * page.get_height() / 2)


def _rendered(page: Any, side: int) -> "NDArray[Any]":
    """In grey, with as many pixels as a square of that side, however large the page is."""
    scale = side / (page.get_width() * page.get_height()) ** 0.5
    with closing(page.render(scale, grayscale=True)) as bitmap:
        pixels: NDArray[Any] = bitmap.to_numpy().reshape(bitmap.height, bitmap.width).copy()
    return pixels


def read_with_pypdf(data: bytes) -> RawPdf:
    pdf = _opened_by_pypdf(data)
    pages = [_guarded(_pypdf_page, pdf, index) for index in range(len(pdf.pages))]
    outline, title, author = [], "", ""
    with suppress(Exception):
        if pdf.metadata:
            title, author = str(pdf.metadata.title or ""), str(pdf.metadata.author or "")
        outline = list(_pypdf_outline(pdf, pdf.outline, 1))
    return RawPdf(pages, outline, title, author)


def read_form(data: bytes, pages: Sequence[RawPage]) -> list[list[str]]:
    """The filled values on each page."""
    pairs = zip(pages, _opened_by_pypdf(data).pages, strict=True)
    return [filled_values(page) if raw.has_fields else [] for raw, page in pairs]


def _opened_by_pypdf(data: bytes) -> Any:
    import pypdf

    # Its notes on what it mended would reach the terminal without the name of the file.
    logger = logging.getLogger("pypdf")
    if not logger.handlers:
        logger.addHandler(logging.NullHandler())
    pdf = pypdf.PdfReader(io.BytesIO(data))
    if pdf.is_encrypted and not any(pdf.decrypt(password) for password in _passwords()):
        raise PasswordNeededError
    return pdf


def _pypdf_page(pdf: Any, index: int) -> RawPage:
    page = pdf.pages[index]
    text = _LINE_END_HYPHEN.sub(SPLIT, page.extract_text().strip())
    drawn = not text and bool(page.images.keys())
    return RawPage([Line(text)] if text else [], drawn=drawn, has_fields="/Annots" in page)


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
