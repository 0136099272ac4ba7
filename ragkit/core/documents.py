"""A document is one text. Its pages, headings, tables and chunks are spans over that text."""

import hashlib
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal

from ragkit.core.causes import LoadWarning, cause_of
from ragkit.core.cells import Cell, read_grid
from ragkit.core.errors import ConfigError
from ragkit.core.metadata import Metadata, normalize_metadata
from ragkit.core.text import clean, encoded_blocks

PageKind = Literal["page", "slide"]

_VISIBLE = re.compile(r"\S")
_TABLE_DETAILS = ("header_rows", "caption", "unit", "decimal", "unrounded")
_MAX_ROWS_IN_TUPLE = 50_000  # An array of more takes a fifth of the memory.


@dataclass(frozen=True)
class Page:
    """A page or a slide is a span of its document's text.

    Attributes:
        number: The page's position in the file, counted from 1.
        start: The offset of its first character.
        end: The offset after its last character.
        kind: Whether it is a page or a slide.
    """

    number: int
    start: int
    end: int
    kind: PageKind = "page"


@dataclass(frozen=True)
class Heading:
    """A heading is a span of its document's text.

    Attributes:
        title: Its words, without markup.
        level: Its depth. Level 1 is the outermost.
        start: The offset of its first character.
        end: The offset after its last character.
    """

    title: str
    level: int
    start: int
    end: int


@dataclass(frozen=True)
class Table:
    """A table is a span of its document's text, with a line for each row and the header first.

    `Document.cells` gives its cells. It may run over several pages.

    Attributes:
        start: The offset of its first character.
        end: The offset after its last character.
        name: The name of its sheet, if it is from a workbook.
        rows: The row number that a spreadsheet shows for each line.
        header_rows: How many of its first rows name the columns. It is 0 if none does.
        caption: Its caption or title, or an empty string.
        unit: The words that give the unit of its figures, such as `in thousands`, or an empty
            string.
        decimal: The decimal mark that its kind of file suggests, or an empty string.
        unrounded: The row, the column and the stored number of each cell of a workbook that shows
            fewer digits than it has.
    """

    start: int
    end: int
    name: str = ""
    rows: Sequence[int] = field(default=(), repr=False, hash=False)
    _: KW_ONLY
    header_rows: int = 1
    caption: str = ""
    unit: str = ""
    decimal: str = field(default="", repr=False, compare=False)
    unrounded: Sequence[tuple[int, int, float]] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class Document:
    """A document is a text, with the source that identifies it.

    Attributes:
        text: The whole text. Every offset in ragkit points into it.
        source: Its name, such as a path within a folder or a URL.
        metadata: JSON values that filters can test.
        pages: Its pages or slides, in order.
        headings: Its headings, in order.
        tables: Its tables, in order.
        warnings: What its loader could not read, or had to guess.

    Raises:
        ConfigError: A metadata value cannot be stored, or spans overlap or lie outside the text.
    """

    text: str
    source: str = ""
    metadata: Metadata = field(default_factory=dict, hash=False)
    _: KW_ONLY
    pages: Sequence[Page] = field(default=(), repr=False)
    headings: Sequence[Heading] = field(default=(), repr=False)
    tables: Sequence[Table] = field(default=(), repr=False)
    warnings: Sequence[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        for name in ("text", "source"):
            if not isinstance(value := getattr(self, name), str):
                raise ConfigError(f"A document's {name} must be a str, not {type(value).__name__}.")
        normalized = {
            "text": clean(self.text),
            "source": clean(self.source),
            "metadata": normalize_metadata(self.metadata, self.source or "a document"),
            "pages": tuple(self.pages),
            "headings": tuple(
                Heading(clean(h.title), h.level, h.start, h.end) for h in self.headings
            ),
            "tables": tuple(map(_normalize_table, self.tables)),
            "warnings": tuple(LoadWarning(clean(each), cause_of(each)) for each in self.warnings),
        }
        for name, value in normalized.items():
            object.__setattr__(self, name, value)
        self._require_in_order("pages", self.pages)
        self._require_in_order("headings", self.headings)
        self._require_in_order("tables", self.tables)

    @property
    def page_content(self) -> str:
        """This is `text`, under the name that LangChain gives it."""
        return self.text

    @cached_property
    def content_hash(self) -> str:
        """The content hash is the SHA-256 of the text in UTF-8, in hexadecimal."""
        digest = hashlib.sha256()
        for block in encoded_blocks(self.text):
            digest.update(block)
        return digest.hexdigest()

    def page_at(self, offset: int) -> int | None:
        """Return the number of the page that holds an offset, or None if there are no pages."""
        before = bisect_right(self.pages, offset, key=lambda page: page.start)
        return self.pages[before - 1].number if before else None

    def headings_at(self, offset: int) -> tuple[str, ...]:
        """Return the titles of the headings that an offset is under, outermost first."""
        before = bisect_right(self.headings, offset, key=lambda heading: heading.start)
        return self._heading_paths[before]

    def table_at(self, offset: int) -> Table | None:
        """Return the table that holds an offset, or None."""
        before = bisect_right(self.tables, offset, key=lambda table: table.start)
        return self.tables[before - 1] if before and offset < self.tables[before - 1].end else None

    def cells(self, table: Table) -> list[list[Cell]]:
        """Return a table's cells, row by row, with the header rows first.

        Args:
            table: One of `tables`.

        Returns:
            Rows of equal length, in which an empty cell keeps its place.

        Raises:
            ConfigError: The table is not one of this document's.
        """
        if table not in self.tables:
            raise ConfigError(
                f"{table!r} is not a table of {self.source or 'this document'}. "
                "Pass one of document.tables."
            )
        return read_grid(self.text, table.start, table.end)

    def location_at(self, offset: int, end: int | None = None) -> str:
        """Describe where a person finds an offset, or a span.

        Args:
            offset: An offset into the text.
            end: The end of the span, if it is one. It gives a sheet's range of rows.

        Returns:
            A text such as `p. 12`, `slide 3`, `Sales, rows 40-58` or `Leave > Parental`. It is
            empty if the document has no such structure.
        """
        if (page := self.page_at(offset)) is not None:
            return f"slide {page}" if self.pages[0].kind == "slide" else f"p. {page}"
        final = max(offset, (end or 0) - 1)
        table = self.table_at(offset) or self.table_at(final)
        if not (table and table.rows):
            return " > ".join(self.headings_at(offset))
        first, last = self._row_number(table, offset), self._row_number(table, final)
        rows = f"row {first}" if first == last else f"rows {first}-{last}"
        return f"{table.name}, {rows}" if table.name else rows

    def _row_number(self, table: Table, offset: int) -> int:
        """Return the spreadsheet's number for the table's row that is nearest to an offset."""
        line = bisect_left(self._line_ends, offset) - bisect_left(self._line_ends, table.start)
        return table.rows[min(max(line, 0), len(table.rows) - 1)]

    @cached_property
    def _line_ends(self) -> Sequence[int]:
        return array("q", (found.start() for found in re.finditer("\n", self.text)))

    @cached_property
    def _heading_paths(self) -> list[tuple[str, ...]]:
        paths: list[tuple[str, ...]] = [()]
        above: list[Heading] = []
        for heading in self.headings:
            above = [*(outer for outer in above if outer.level < heading.level), heading]
            paths.append(tuple(outer.title for outer in above))
        return paths

    def _require_in_order(self, name: str, spans: Iterable[Page | Heading | Table]) -> None:
        position = 0
        for span in spans:
            if not position <= span.start <= span.end <= len(self.text):
                raise ConfigError(
                    f"The {name} of {self.source or 'a document'} must lie within its text, "
                    f"in order and without overlap, and {span} does not."
                )
            position = span.end


def _normalize_table(table: Table) -> Table:
    name, caption, unit = map(clean, (table.name, table.caption, table.unit))
    rows = array("q", table.rows) if len(table.rows) > _MAX_ROWS_IN_TUPLE else tuple(table.rows)
    unrounded = tuple((row, column, number) for row, column, number in table.unrounded)
    return replace(table, name=name, rows=rows, caption=caption, unit=unit, unrounded=unrounded)


def skip_headings(document: Document, offset: int) -> int:
    """Return the end of the run of headings that begins at an offset, or else that offset."""
    first = bisect_left(document.headings, offset, key=lambda heading: heading.start)
    for index in range(first, len(document.headings)):
        heading = document.headings[index]
        if _VISIBLE.search(document.text, offset, heading.start):
            break
        offset = heading.end
    return offset


def to_record(document: Document) -> dict[str, Any]:
    """Convert a document to JSON values."""
    return {
        "text": document.text,
        "source": document.source,
        "metadata": document.metadata,
        "pages": [[page.number, page.start, page.end, page.kind] for page in document.pages],
        "headings": [[h.title, h.level, h.start, h.end] for h in document.headings],
        "tables": [[t.start, t.end, t.name, list(t.rows)] for t in document.tables],
        "table_details": [
            {name: getattr(t, name) for name in _TABLE_DETAILS} for t in document.tables
        ],
        "warnings": document.warnings,
        "causes": [cause_of(warning) for warning in document.warnings],
    }


def from_record(record: dict[str, Any]) -> Document:
    """Rebuild a document from the result of `to_record`."""
    causes = record.get("causes", ())
    return Document(
        record["text"],
        record["source"],
        record["metadata"],
        pages=[Page(*page) for page in record["pages"]],
        headings=[Heading(*heading) for heading in record["headings"]],
        tables=[
            _table_from_record(*pair)
            for pair in zip_longest(record["tables"], record.get("table_details", ()))
        ],
        warnings=[LoadWarning(*pair) for pair in zip_longest(record["warnings"], causes)],
    )


def _table_from_record(span: Sequence[Any], details: dict[str, Any] | None) -> Table:
    """Rebuild a table. An older index has no details, and a later release may store more."""
    known = {key: value for key, value in (details or {}).items() if key in _TABLE_DETAILS}
    return Table(*span, **known)


@dataclass(frozen=True)
class Chunk:
    """A chunk is the span of a document that is embedded and searched as one.

    Attributes:
        document: The document that it is part of.
        start: The offset of its first character.
        end: The offset after its last character.
        context: Text such as its headings, which is embedded and searched with it but never quoted.

    Raises:
        ConfigError: The span is empty, or lies outside the document.
    """

    document: Document = field(repr=False)
    start: int
    end: int
    context: str = ""

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end <= len(self.document.text):
            raise ConfigError(
                f"A chunk of {self.source or 'a document'} must be a span within its "
                f"{len(self.document.text)} characters, and {self.start}-{self.end} is not."
            )
        object.__setattr__(self, "context", clean(self.context))

    @property
    def text(self) -> str:
        """The text is the document's, from `start` to `end`."""
        return self.document.text[self.start : self.end]

    @property
    def source(self) -> str:
        """The source is the document's."""
        return self.document.source

    @property
    def metadata(self) -> Metadata:
        """The metadata is the document's."""
        return self.document.metadata

    @property
    def page(self) -> int | None:
        """The page is the one on which the chunk starts, or None if there are no pages."""
        return self.document.page_at(self.start)

    @property
    def location(self) -> str:
        """The location tells a person where to find the chunk, as `Document.location_at` does."""
        if self.document.pages:
            return self.document.location_at(self.start)
        innermost = min(skip_headings(self.document, self.start), self.end - 1)
        return self.document.location_at(max(self.start, innermost), self.end)


def with_context(context: str, text: str) -> str:
    """Join a chunk's context and text, as the embedder and the reranker see them."""
    return f"{context}\n{text}" if context else text
