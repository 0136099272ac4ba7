"""Reads PDF: the text page by page, with the outline as headings."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from ragkit.core.documents import Document, Page
from ragkit.core.errors import ConfigError, LoadError
from ragkit.loaders.pdf_engines import (
    PasswordNeededError,
    RawPdf,
    read_with_pdfium,
    read_with_pypdf,
)
from ragkit.loaders.pdf_text import find_headings, mend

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
        texts = mend([page.text for page in raw.pages])
        if not any(texts):
            _refuse_if_unread(raw, source)
        pages, start = [], 0
        for number, page_text in enumerate(texts, 1):
            pages.append(Page(number, start, start + len(page_text)))
            start += len(page_text) + len(_PAGE_BREAK)
        text = _PAGE_BREAK.join(texts)
        stated = {"title": raw.title.strip(), "author": raw.author.strip()}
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
            raise LoadError(
                f"{source} needs a password. Save a copy without one, "
                "or leave it out with .ragkitignore."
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
                if first.error and second.text.strip():
                    pages[index] = second
                    warnings.append(
                        f"PDFium failed on page {index + 1} of {source}, so pypdf read it."
                    )
    return replace(raw, pages=pages), warnings


def _refuse_if_unread(raw: RawPdf, source: str) -> None:
    if any(page.drawn for page in raw.pages):
        raise LoadError(
            f"{source} holds pictures but no text, so it needs OCR. "
            "Give it a text layer with a tool such as OCRmyPDF."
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
    if drawn := [str(number) for number, page in numbered if page.drawn]:
        which = f"page{'s' if len(drawn) > 1 else ''} {', '.join(drawn)}"
        warnings.append(f"{source} has pictures but no text on {which}: any words there need OCR.")
    return warnings
