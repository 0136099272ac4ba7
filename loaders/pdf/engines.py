"""Extract the lines, the entries and the outline of a PDF, with PDFium or with pypdf."""

import io
import logging
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ragkit.loaders import limits, ocr
from ragkit.loaders.pdf import objects
from ragkit.loaders.pdf.entries import Entry, read_entries
from ragkit.loaders.pdf.lines import LINE_END_HYPHEN, Line
from ragkit.loaders.pdf.page import read_page
from ragkit.loaders.pdf.structure.headings import Typeface
from ragkit.loaders.pdf.structure.outline import Bookmark
from ragkit.loaders.pdf.tables.model import PageTable
from ragkit.loaders.pdf.text.text_page import open_text_page

if TYPE_CHECKING:
    from numpy.typing import NDArray

_pdfium_lock = threading.Lock()  # PDFium is not thread-safe, even across documents.
_PASSWORD_ERROR = 4
_THUMBNAIL_SIDE = 700  # In pixels. This is enough to tell a blank page.
_HYPHEN_AND_NEWLINE = re.compile(r"(?<=[^\W\d])-\n(?=\w)")
_NO_BOX = Line("")


class PasswordNeededError(Exception):
    """The file opens only with a password."""


@dataclass(frozen=True)
class RawPage:
    """A raw page is what an engine extracted from one page, before any clean-up.

    Attributes:
        lines: Its lines, in reading order.
        box: Its edges, in the coordinates of the lines. Only PDFium gives them.
        tables: Its tables, whose rows are among the lines.
        typefaces: The type of its lines, if headings are to be taken from that.
        pictures: The boxes of its images.
        picture_lines: The lines that OCR read in those.
        is_scan: Whether it shows something, but has no text beyond a stamp in the margin.
        watermarks: The text that lies across its lines.
        entries: What was filled in or typed on, a line each, for when OCR replaces the lines.
        has_hidden_text: Whether text was left out because nobody sees it.
        entries_error: Why its entries could not be read, if they could not.
        error: Why it could not be read, if it could not.
    """

    lines: Sequence[Line] = ()
    box: Line = _NO_BOX
    tables: Sequence[PageTable] = ()
    typefaces: dict[Line, Typeface] = field(default_factory=dict)
    pictures: Sequence[Line] = ()
    picture_lines: Sequence[Line] = ()
    is_scan: bool = False
    watermarks: Sequence[Line] = ()
    entries: Sequence[str] = ()
    has_hidden_text: bool = False
    entries_error: str = ""
    error: str = ""


@dataclass(frozen=True)
class RawPdf:
    """A raw PDF is what an engine extracted from a whole file."""

    pages: list[RawPage]
    outline: list[Bookmark]
    title: str
    author: str


def read_with_pdfium(data: bytes) -> RawPdf:
    """Extract a PDF with PDFium. A page that fails has its `error` set."""
    with open_with_pdfium(data) as pdf:
        outline, title, author = [], "", ""
        with suppress(Exception):  # The text is whole without these.
            title, author = (pdf.get_metadata_value(key) for key in ("Title", "Author"))
            for bookmark in pdf.get_toc():
                target = bookmark.get_dest()
                page = target.get_index() if target else None
                if page is not None:
                    outline.append(Bookmark(bookmark.get_title(), bookmark.level + 1, page))
        open_pypdf = cache(partial(_open_with_pypdf, data))
        read = partial(_read_pdfium_page, open_pypdf=open_pypdf, with_typefaces=not outline)
        pages = [_try_read_page(read, pdf, index) for index in range(len(pdf))]
        return RawPdf(pages, outline, title, author)


def render_for_ocr(data: bytes, index: int) -> "NDArray[Any]":
    """Return a page as a grey picture of the size that OCR reads.

    The file is opened anew for each page, so that other threads can use PDFium during the OCR.
    """
    with open_with_pdfium(data) as pdf, closing(pdf[index]) as page:
        return _render_grey(page, ocr.PICTURE_SIDE)


def render_pictures(data: bytes, index: int, boxes: Sequence[Line]) -> list["NDArray[Any]"]:
    """Return these parts of a page as grey pictures for OCR, without the page's own text."""
    with open_with_pdfium(data) as pdf, closing(pdf[index]) as page:
        with open_text_page(page) as text_page:  # This also turns the page upright.
            whole = text_page.to_upright(*page.get_bbox())
        for text in list(page.get_objects([objects.TEXT], max_depth=1)):
            page.remove_obj(text)
            text.close()
        pixels = _render_grey(page, ocr.PICTURE_SIDE)
    scale = pixels.shape[1] / whole.width

    def to_pixels(start: float, end: float, origin: float) -> slice:
        return slice(*(max(round((side - origin) * scale), 0) for side in (start, end)))

    parts = (
        pixels[
            to_pixels(box.top, box.bottom, whole.top), to_pixels(box.left, box.right, whole.left)
        ]
        for box in boxes
    )
    return [part for part in parts if part.size]


def _list_passwords() -> list[str]:
    """Return the passwords to try.

    The empty one comes first, since a file with only an owner's password fails with a wrong one.
    """
    return ["", *limits.current_options().passwords]


@contextmanager
def open_with_pdfium(data: bytes) -> Iterator[Any]:
    """Open a PDF and hold PDFium's lock. Raise PasswordNeededError if no password opens it."""
    import pypdfium2

    with _pdfium_lock:
        for password in _list_passwords():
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


class _EntryReader:
    """A reader of one page's entries, which keeps them, or why they could not be read."""

    def __init__(self, get_page: Callable[[], Any]) -> None:
        self._get_page = get_page
        self.entries: list[Entry] = []
        self.error = ""

    def __call__(self) -> list[Entry]:
        try:
            self.entries = read_entries(self._get_page())
        except Exception as error:  # A damaged form can fail in any way.
            self.error = str(error) or type(error).__name__
        return self.entries

    def as_lines(self) -> list[str]:
        """Return a line for each entry, for a page on which it cannot be placed."""
        return list(dict.fromkeys(it.named for it in self.entries if it.named and not it.is_hidden))

    def has_hidden(self) -> bool:
        return any(entry.is_hidden and entry.named for entry in self.entries)


def _read_pdfium_page(
    pdf: Any, index: int, *, open_pypdf: Callable[[], Any], with_typefaces: bool
) -> RawPage:
    reader = _EntryReader(lambda: open_pypdf().pages[index])
    with closing(pdf[index]) as page:
        content = read_page(page, reader, with_typefaces=with_typefaces)
    is_scan = False
    if not content.has_body:
        with closing(pdf[index]) as page:  # Reading has changed its objects, so it is loaded anew.
            has_objects = next(page.get_objects(), None) is not None
            has_stamp = content.lines and next(page.get_objects([objects.TEXT]), None) is not None
            may_be_scan = _is_mostly_image(page) if has_stamp else has_objects
            is_scan = may_be_scan and not ocr.is_blank(_render_grey(page, _THUMBNAIL_SIDE))
    return RawPage(
        content.lines,
        content.box,
        content.tables,
        content.typefaces,
        content.pictures,
        is_scan=is_scan,
        watermarks=content.watermarks,
        entries=reader.as_lines() if is_scan else (),
        has_hidden_text=content.has_hidden_text or reader.has_hidden(),
        entries_error=reader.error,
    )


def _is_mostly_image(page: Any) -> bool:
    """Return whether images cover over half of a page."""
    boxes = [image.get_bounds() for image in page.get_objects([objects.IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > page.get_width() * page.get_height() / 2)


def _render_grey(page: Any, side: int) -> "NDArray[Any]":
    """Render a page in grey, with as many pixels as a square of that side, whatever its size."""
    scale = side / (page.get_width() * page.get_height()) ** 0.5
    with closing(page.render(scale, grayscale=True)) as bitmap:
        pixels: NDArray[Any] = bitmap.to_numpy().reshape(bitmap.height, bitmap.width).copy()
    return pixels


def read_with_pypdf(data: bytes) -> RawPdf:
    """Extract a PDF with pypdf, which gives no positions. A page that fails has its `error` set."""
    pdf = _open_with_pypdf(data)
    pages = [_try_read_page(_read_pypdf_page, pdf, index) for index in range(len(pdf.pages))]
    outline, title, author = [], "", ""
    with suppress(Exception):
        if pdf.metadata:
            title, author = str(pdf.metadata.title or ""), str(pdf.metadata.author or "")
        outline = list(_read_pypdf_outline(pdf, pdf.outline, 1))
    return RawPdf(pages, outline, title, author)


def _open_with_pypdf(data: bytes) -> Any:
    import pypdf

    # Its notes on what it repaired would reach the terminal without the name of the file.
    logger = logging.getLogger("pypdf")
    if not logger.handlers:
        logger.addHandler(logging.NullHandler())
    pdf = pypdf.PdfReader(io.BytesIO(data))
    if pdf.is_encrypted and not any(pdf.decrypt(password) for password in _list_passwords()):
        raise PasswordNeededError
    return pdf


def _read_pypdf_page(pdf: Any, index: int) -> RawPage:
    page = pdf.pages[index]
    text = _HYPHEN_AND_NEWLINE.sub(LINE_END_HYPHEN, page.extract_text().strip())
    is_scan = not text and bool(page.images.keys())
    reader = _EntryReader(lambda: page)
    reader()
    return RawPage(
        [Line(it) for it in (text, *reader.as_lines()) if it],
        is_scan=is_scan,
        entries=reader.as_lines(),
        has_hidden_text=reader.has_hidden(),
        entries_error=reader.error,
    )


def _read_pypdf_outline(pdf: Any, items: list[Any], level: int) -> Iterator[Bookmark]:
    for item in items:
        if isinstance(item, list):
            yield from _read_pypdf_outline(pdf, item, level + 1)
        elif (page := pdf.get_destination_page_number(item)) is not None:
            yield Bookmark(str(item.title), level, page)


def _try_read_page(read: Callable[[Any, int], RawPage], pdf: Any, index: int) -> RawPage:
    try:
        return read(pdf, index)
    except Exception as error:  # A parser can fail in any way, and it must cost only this page.
        return RawPage(error=str(error).rstrip(".") or type(error).__name__)
