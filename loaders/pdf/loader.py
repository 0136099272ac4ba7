"""Reads PDF: the text page by page, with the outline as headings."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from ragkit.core.causes import LoadWarning, OcrNeededError, PasswordError
from ragkit.core.documents import Document, Page
from ragkit.core.errors import ConfigError, LoadError
from ragkit.loaders import limits, ocr
from ragkit.loaders.pdf.cleanup import find_headings, mend
from ragkit.loaders.pdf.engines import (
    PasswordNeededError,
    RawPage,
    RawPdf,
    picture_of_page,
    read_form,
    read_with_pdfium,
    read_with_pypdf,
)
from ragkit.loaders.pdf.layout import Line, text_of
from ragkit.loaders.pdf.margins import without_running_lines

_PAGE_BREAK = "\n\n"


@dataclass(frozen=True)
class PdfLoader:
    """PDFium is many times faster. pypdf reads a file or a page that PDFium fails on."""

    engine: Literal["pdfium", "pypdf"] = "pdfium"

    def __post_init__(self) -> None:
        if self.engine not in ("pdfium", "pypdf"):
            raise ConfigError(f"The PDF engine is pdfium or pypdf, not {self.engine!r}.")

    def __call__(self, data: bytes, source: str) -> Document:
        raw, warnings = self._read(data, source)
        if ocr.is_available():
            raw = _with_scans_read(raw, data, source, warnings)
        bodies = without_running_lines([(page.lines, page.edges) for page in raw.pages])
        values = _filled_values(raw, data, source, warnings)
        texts = mend(
            [
                text_of([*lines, *map(Line, more)])
                for lines, more in zip(bodies, values, strict=True)
            ]
        )
        if not any(texts):
            _refuse_if_unread(raw, source)
        pages, start = [], 0
        for number, page_text in enumerate(texts, 1):
            pages.append(Page(number, start, start + len(page_text)))
            start += len(page_text) + len(_PAGE_BREAK)
        text = _PAGE_BREAK.join(texts)
        put_off = any(page.drawn for page in raw.pages) and not ocr.is_available()
        stated = {
            "title": raw.title.strip(),
            "author": raw.author.strip(),
            "needs_ocr": put_off and ocr.is_installed(),
        }
        return Document(
            text,
            source,
            {"format": "pdf", **{name: value for name, value in stated.items() if value}},
            pages=pages,
            headings=find_headings(text, pages, raw.outline),
            warnings=[*warnings, *_unread_pages(raw, source)],
        )

    def _read(self, data: bytes, source: str) -> tuple[RawPdf, list[str]]:
        if not data:
            raise LoadError(f"{source} is empty (0 bytes), so it is no PDF. Replace or delete it.")
        try:
            if self.engine == "pypdf":
                return read_with_pypdf(data), []
            return _read_with_fallback(data, source)
        except PasswordNeededError as error:
            other = " other than those given" if limits.current_options().passwords else ""
            raise PasswordError(
                f"{source} needs a password{other}. "
                "Pass --password, or leave it out with .ragkitignore."
            ) from error
        except Exception as error:  # a damaged file can fail in any way
            raise LoadError(
                f"{source} is damaged, or is not a PDF ({str(error).rstrip('.')}). "
                "Replace it, or leave it out with .ragkitignore."
            ) from error


def _read_with_fallback(data: bytes, source: str) -> tuple[RawPdf, list[str]]:
    try:
        raw = read_with_pdfium(data)
    except PasswordNeededError:
        raise
    except Exception:
        return read_with_pypdf(data), [f"PDFium failed on {source}, so pypdf read it."]
    pages, warnings = list(raw.pages), []
    if any(page.error for page in pages):
        with suppress(Exception):  # the broken pages are then reported as PDFium left them
            # If the two count the pages differently, a page would land under another's number.
            pairs = list(zip(raw.pages, read_with_pypdf(data).pages, strict=True))
            for index, (first, second) in enumerate(pairs):
                if first.error and second.lines:
                    pages[index] = second
                    warnings.append(
                        f"PDFium failed on page {index + 1} of {source}, so pypdf read it."
                    )
    return replace(raw, pages=pages), warnings


def _with_scans_read(raw: RawPdf, data: bytes, source: str, warnings: list[str]) -> RawPdf:
    pages = list(raw.pages)
    for index, page in enumerate(raw.pages):
        if not page.drawn:
            continue
        try:
            picture = picture_of_page(data, index)
        except Exception as error:  # pypdf may have read what PDFium cannot
            pages[index] = RawPage(error=str(error).rstrip("."))
            continue
        reading = ocr.read(picture, source)
        warnings += reading.warnings(f"page {index + 1} of {source}")
        if reading.lines:
            pages[index] = RawPage(reading.lines, has_fields=page.has_fields)
    return replace(raw, pages=pages)


def _filled_values(raw: RawPdf, data: bytes, source: str, warnings: list[str]) -> list[list[str]]:
    try:
        if any(page.has_fields for page in raw.pages):
            return read_form(data, raw.pages)
    except Exception as error:  # a damaged form can fail in any way
        warnings.append(f"{source} is read without what was filled into its form ({error}).")
    return [[] for _ in raw.pages]


def _refuse_if_unread(raw: RawPdf, source: str) -> None:
    if any(page.drawn for page in raw.pages):
        if ocr.is_available():
            raise LoadError(f"OCR found no text in {source}. Leave it out with .ragkitignore.")
        raise OcrNeededError(
            f"{source} holds pictures but no text, so it needs OCR. {ocr.remedy()}"
        )
    if error := next((page.error for page in raw.pages if page.error), None):
        raise LoadError(f"No page of {source} can be read ({error}). Replace the file.")


def _unread_pages(raw: RawPdf, source: str) -> list[str]:
    numbered = list(enumerate(raw.pages, 1))
    warnings = [
        f"{source} is read without page {number}, which is damaged ({page.error})."
        for number, page in numbered
        if page.error
    ]
    drawn = [str(number) for number, page in numbered if page.drawn]
    if drawn and not ocr.is_available():
        which = f"page{'s' if len(drawn) > 1 else ''} {', '.join(drawn)}"
        problem = f"{source} has pictures but no text on {which}: any words there need OCR."
        warnings.append(LoadWarning(f"{problem} {ocr.remedy()}", "ocr"))
    return warnings
