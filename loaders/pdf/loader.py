"""Load a PDF page by page, with its tables, and headings from its outline or its type."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from ragkit.core.causes import OcrNeededError, PasswordError
from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, LoadError
from ragkit.core.metadata import Metadata
from ragkit.loaders import limits, ocr
from ragkit.loaders.pdf import assembly
from ragkit.loaders.pdf.engines import (
    PasswordNeededError,
    RawPdf,
    read_with_pdfium,
    read_with_pypdf,
)
from ragkit.loaders.pdf.lines import Line
from ragkit.loaders.pdf.scans import name_pages, read_scans, warn_of_unread_pictures
from ragkit.loaders.pdf.structure.headings import find_titles
from ragkit.loaders.pdf.structure.margins import remove_running_lines
from ragkit.loaders.pdf.structure.outline import find_headings
from ragkit.loaders.tables.captions import describe_tables


@dataclass(frozen=True)
class PdfLoader:
    """Load a PDF's text in reading order, with its pages, headings, tables and form fields.

    Args:
        engine: The library that extracts the text. PDFium is many times faster, and pypdf then
            reads a file or a page that PDFium fails on.

    Raises:
        ConfigError: The engine is neither of those.
    """

    engine: Literal["pdfium", "pypdf"] = "pdfium"

    def __post_init__(self) -> None:
        if self.engine not in ("pdfium", "pypdf"):
            raise ConfigError(f"The PDF engine is pdfium or pypdf, not {self.engine!r}.")

    def __call__(self, data: bytes, source: str) -> Document:
        """Load a PDF. Scanned pages are read by OCR, if that is available.

        Args:
            data: The file's bytes.
            source: The name that the document and any messages go by.

        Returns:
            The document, with a warning for each page that could not be read.

        Raises:
            LoadError: The file is damaged, needs a password, or is a scan that cannot be read.
        """
        raw, warnings = self._extract(data, source)
        if ocr.is_available():
            raw = read_scans(raw, data, source, warnings)
        whole = _assemble(raw)
        if not whole.text.strip():
            _raise_if_unread(raw, source)
        document = Document(
            whole.text,
            source,
            _build_metadata(raw),
            pages=whole.pages,
            headings=find_headings(whole.text, whole.pages, raw.outline) or whole.headings,
            tables=whole.tables,
            warnings=[*warnings, *_warn_of_unread_pages(raw, source)],
        )
        return describe_tables(document)

    def _extract(self, data: bytes, source: str) -> tuple[RawPdf, list[str]]:
        """Return what the engine extracts, with any warnings. Every failure is a LoadError."""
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
        except Exception as error:  # A damaged file can fail in any way.
            raise LoadError(
                f"{source} is damaged, or is not a PDF ({str(error).rstrip('.')}). "
                "Replace it, or leave it out with .ragkitignore."
            ) from error


def _assemble(raw: RawPdf) -> assembly.Assembled:
    rows = {line for page in raw.pages for table in page.tables for line in table.lines}
    bodies, running = remove_running_lines([(page.lines, page.box) for page in raw.pages], rows)
    titles = find_titles(bodies, [page.typefaces for page in raw.pages])
    pages, watermarks = [], dict[str, Line]()
    for page, lines, page_titles in zip(raw.pages, bodies, titles, strict=True):
        # A watermark is kept once, as a running footer is.
        new = {mark.text: mark for mark in page.watermarks if mark.text not in watermarks}
        watermarks |= new
        lines = [*lines, *page.picture_lines, *new.values()]
        pages.append(assembly.group_into_blocks(lines, page.tables, page_titles))
    assembly.join_continued_tables(pages, running.union(watermarks.values()))
    return assembly.assemble(pages)


def _read_with_fallback(data: bytes, source: str) -> tuple[RawPdf, list[str]]:
    """Extract a PDF with PDFium, and with pypdf wherever PDFium fails."""
    try:
        raw = read_with_pdfium(data)
    except PasswordNeededError:
        raise
    except Exception:
        return read_with_pypdf(data), [f"PDFium failed on {source}, so pypdf read it."]
    pages, warnings = list(raw.pages), []
    if any(page.error for page in pages):
        with suppress(Exception):  # The broken pages are then reported as PDFium left them.
            # If the two count the pages differently, a page would land under another's number.
            pairs = list(zip(raw.pages, read_with_pypdf(data).pages, strict=True))
            for index, (pdfium_page, pypdf_page) in enumerate(pairs):
                if pdfium_page.error and pypdf_page.lines:
                    pages[index] = pypdf_page
                    warnings.append(
                        f"PDFium failed on page {index + 1} of {source}, so pypdf read it."
                    )
    return replace(raw, pages=pages), warnings


def _build_metadata(raw: RawPdf) -> Metadata:
    has_unread_scans = any(page.is_scan for page in raw.pages) and not ocr.is_available()
    optional = {
        "title": raw.title.strip(),
        "author": raw.author.strip(),
        "needs_ocr": has_unread_scans and ocr.is_installed(),
    }
    return {"format": "pdf", **{name: value for name, value in optional.items() if value}}


def _raise_if_unread(raw: RawPdf, source: str) -> None:
    """Raise LoadError if a PDF gave no text because it is scanned or damaged, and not blank."""
    if any(page.is_scan for page in raw.pages):
        if ocr.is_available():
            raise LoadError(f"OCR found no text in {source}. Leave it out with .ragkitignore.")
        raise OcrNeededError(
            f"{source} holds pictures but no text, so it needs OCR. {ocr.remedy()}"
        )
    if error := next((page.error for page in raw.pages if page.error), None):
        raise LoadError(f"No page of {source} can be read ({error}). Replace the file.")


def _warn_of_unread_pages(raw: RawPdf, source: str) -> list[str]:
    warnings = [
        f"{source} is read without page {number}, which is damaged ({page.error})."
        for number, page in enumerate(raw.pages, 1)
        if page.error
    ]
    if error := next((page.entries_error for page in raw.pages if page.entries_error), None):
        warnings.append(f"{source} is read without what was filled into its form ({error}).")
    if hidden := [index for index, page in enumerate(raw.pages) if page.has_hidden_text]:
        warnings.append(
            f"{source} has text that is hidden or covered on {name_pages(hidden)}, which is left "
            "out. Make it visible to have it read."
        )
    return warnings if ocr.is_available() else warnings + warn_of_unread_pictures(raw, source)
