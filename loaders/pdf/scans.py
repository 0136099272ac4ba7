"""Read by OCR what a PDF only shows: its scanned pages, and the pictures on its other pages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ragkit.core.causes import LoadWarning
from ragkit.loaders import ocr
from ragkit.loaders.pdf.engines import RawPage, RawPdf, render_for_ocr, render_pictures
from ragkit.loaders.pdf.lines import Line, contains
from ragkit.loaders.pdf.structure.margins import is_in_margin

_MIN_PICTURE_SIDE = 24  # In points. A smaller picture is an icon, and has no room for words.
_MIN_PICTURE_SHARE = 0.01  # of the page's area
_MIN_LOGO_PAGES = 3  # A picture with the same place in the margin of so many pages is a logo.
_MIN_COVERING_LINES = 3  # A picture under so many lines is a backdrop, or a scan with its text.
_MAX_PAGES_NAMED = 10


def read_scans(raw: RawPdf, data: bytes, source: str, warnings: list[str]) -> RawPdf:
    """Replace each scanned page with what OCR reads on it, and add the words of other pictures."""
    pages, pictures = list(raw.pages), find_pictures(raw.pages)
    for index, page in enumerate(raw.pages):
        where = f"page {index + 1} of {source}"
        if page.is_scan:
            try:
                picture = render_for_ocr(data, index)
            except Exception as error:  # pypdf may have read what PDFium cannot.
                pages[index] = RawPage(error=str(error).rstrip("."))
                continue
            result = ocr.recognize(picture, source)
            warnings += result.warnings(where)
            if result.lines:
                seen = " ".join(line.text for line in result.lines)  # OCR sees typed-on text too.
                lines = [*result.lines, *(Line(it) for it in page.entries if it not in seen)]
                pages[index] = RawPage(
                    lines, tables=result.tables, entries_error=page.entries_error
                )
        elif index in pictures:
            try:
                rendered = render_pictures(data, index, pictures[index])
            except Exception as error:
                warnings.append(f"The pictures on {where} cannot be read ({error}).")
                continue
            results = [ocr.recognize(it, source) for it in rendered if not ocr.is_blank(it)]
            pages[index] = replace(
                page,
                picture_lines=[line for result in results for line in result.lines],
                tables=[*page.tables, *(table for result in results for table in result.tables)],
            )
    return replace(raw, pages=pages)


def find_pictures(pages: Sequence[RawPage]) -> dict[int, list[Line]]:
    """Return the pictures that may hold words, by the index of their page of text."""
    places = Counter(place for page in pages for place in set(map(_round, page.pictures)))
    found = {}
    for index, page in enumerate(pages):
        pictures = [
            picture
            for picture in page.pictures
            if min(picture.width, picture.height) >= _MIN_PICTURE_SIDE
            and picture.width * picture.height
            >= _MIN_PICTURE_SHARE * page.box.width * page.box.height
            and not _is_logo(picture, page, places[_round(picture)], len(pages))
            and sum(contains(picture, line) for line in page.lines) < _MIN_COVERING_LINES
        ]
        if pictures and not page.is_scan and page.lines:
            found[index] = pictures
    return found


def warn_of_unread_pictures(raw: RawPdf, source: str) -> list[str]:
    """Return the warnings for a load that has no OCR."""
    warnings: list[str] = []
    if scans := [index for index, page in enumerate(raw.pages) if page.is_scan]:
        problem = (
            f"{source} has pictures but no text on {name_pages(scans)}: any words there need OCR."
        )
        warnings.append(LoadWarning(f"{problem} {ocr.remedy()}", "ocr"))
    if pictures := list(find_pictures(raw.pages)):
        where = name_pages(pictures)
        problem = f"{source} has pictures amid the text on {where}: any words in them need OCR."
        warnings.append(LoadWarning(f"{problem} {ocr.remedy()}", "pictures"))
    return warnings


def _is_logo(picture: Line, page: RawPage, repeats: int, page_count: int) -> bool:
    return repeats >= max(_MIN_LOGO_PAGES, page_count / 2) and is_in_margin(picture, page.box)


def _round(box: Line) -> tuple[int, ...]:
    return tuple(round(side) for side in box[1:])


def name_pages(indexes: Sequence[int]) -> str:
    numbers = ", ".join(str(index + 1) for index in indexes[:_MAX_PAGES_NAMED])
    others = len(indexes) - _MAX_PAGES_NAMED
    more = f" and {others} more" if others > 0 else ""
    return f"page{'s' if len(indexes) > 1 else ''} {numbers}{more}"
