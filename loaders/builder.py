"""Build a document from its blocks, in the layout that every format shares."""

from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

from ragkit.core.cells import format_row
from ragkit.core.documents import Document, Heading, Page, PageKind, Table
from ragkit.core.metadata import Metadata
from ragkit.core.text import pluralize
from ragkit.loaders.tables.captions import describe_tables
from ragkit.loaders.tables.grid import Grid

_BLANK_LINE = "\n\n"
_ROWS_PER_BLOCK = 5000  # A long table is joined in blocks, as a string for each line is costly.


class Builder:
    """A builder collects a document's blocks, and keeps the offsets of its structure.

    It puts a blank line between blocks. A table has a line for each row, with ` | ` between cells.

    Attributes:
        warnings: The document's warnings.
        hidden: How many parts of each kind, such as `slide`, are left out for being hidden.
    """

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.hidden = Counter[str]()
        self._parts: list[str] = []
        self._length = 0
        self._headings: list[Heading] = []
        self._marks: list[tuple[str, int]] = []  # These sections begin with the next block.
        self._tables: list[Table] = []
        self._page_starts: list[tuple[int, PageKind]] = []

    def page(self, kind: PageKind = "page") -> None:
        """Begin the next page or slide, even if it stays empty."""
        self._page_starts.append((self._length, kind))

    def paragraph(self, text: str) -> None:
        """Add a paragraph. Its line breaks and indentation are kept, as for code or a list."""
        self._append_block(text.rstrip().lstrip("\n"))

    def heading(self, title: str, level: int) -> None:
        """Add a heading on one line, unless its title is blank."""
        if title := " ".join(title.split()):
            self._headings.append(Heading(title, level, *self._append_block(title)))

    def hide(self, text: str) -> None:
        """Count the words of a text that is left out for being hidden."""
        self.hidden["word"] += count_words(text)

    def mark_section(self, title: str, level: int) -> None:
        """Begin a section whose title names it in citations, and is no part of the text."""
        self._marks.append((title, level))

    def table(self, grid: Grid, *, name: str = "", numbers: Sequence[int] = ()) -> None:
        """Add a table, without its empty rows.

        `numbers` are the rows' own numbers, as a spreadsheet shows them.
        """
        blocks, is_filled = [], bytearray()
        for first in range(0, len(grid.rows), _ROWS_PER_BLOCK):
            lines = list(map(format_row, grid.rows[first : first + _ROWS_PER_BLOCK]))
            is_filled.extend(map(bool, lines))
            blocks.append("\n".join(filter(None, lines)))
        if not (text := "\n".join(filter(None, blocks))):
            return
        table = Table(
            *self._append_block(text),
            name,
            array("q", compress(numbers, is_filled)),
            header_rows=sum(is_filled[: grid.header_rows]),
            caption=grid.caption,
            unit=grid.unit,
            decimal=grid.decimal,
            unrounded=grid.unrounded,
        )
        self._tables.append(table)

    def document(self, source: str, metadata: Metadata) -> Document:
        """Return the document that the blocks make."""
        text, pages = "".join(self._parts), []
        ends = [*(start for start, _ in self._page_starts[1:]), len(text)]
        for index, (start, kind) in enumerate(self._page_starts):
            if start:  # A page's text begins after the blank line that follows the page before.
                start = min(start + len(_BLANK_LINE), ends[index])
            pages.append(Page(index + 1, start, ends[index], kind))
        document = Document(
            text,
            source,
            metadata,
            pages=pages,
            headings=self._headings,
            tables=self._tables,
            warnings=[*self.warnings, *hidden_warnings(source, self.hidden)],
        )
        return describe_tables(document)

    def _append_block(self, text: str) -> tuple[int, int]:
        """Append a block unless it is empty, and return its span."""
        if text:
            if self._parts:
                self._parts.append(_BLANK_LINE)
                self._length += len(_BLANK_LINE)
            self._headings += (Heading(*mark, self._length, self._length) for mark in self._marks)
            self._marks.clear()
            self._parts.append(text)
            self._length += len(text)
        return self._length - len(text), self._length


def count_words(text: str) -> int:
    return sum(any(map(str.isalnum, word)) for word in text.split())


def hidden_warnings(where: str, counts: Mapping[str, int]) -> list[str]:
    """Return the warning for the hidden parts of a file or a sheet, if it has any."""
    parts = " and ".join(pluralize(n, f"hidden {kind}") for kind, n in counts.items() if n)
    return [f"{where} is read without {parts}. Unhide what should be read."] if parts else []
