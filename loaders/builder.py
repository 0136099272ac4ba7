"""Build a document from its blocks, in the layout that every format shares."""

from collections.abc import Iterable, Sequence

from ragkit.core.documents import Document, Heading, Page, PageKind, Table
from ragkit.core.metadata import Metadata

_BLANK_LINE = "\n\n"


class Builder:
    """A builder collects a document's blocks, and keeps the offsets of its structure.

    It puts a blank line between blocks. A table has a line for each row, with ` | ` between cells.
    """

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._parts: list[str] = []
        self._length = 0
        self._headings: list[Heading] = []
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

    def table(
        self, rows: Iterable[Sequence[str]], *, name: str = "", numbers: Sequence[int] = ()
    ) -> None:
        """Add a table, without its empty rows. The first row is the header.

        `numbers` are the rows' own numbers, as a spreadsheet shows them.
        """
        lines = list(map(row_text, rows))
        text = "\n".join(line for line in lines if line)
        if not text:
            return
        if numbers:
            numbers = [number for number, line in zip(numbers, lines, strict=True) if line]
        self._tables.append(Table(*self._append_block(text), name, tuple(numbers)))

    def document(self, source: str, metadata: Metadata) -> Document:
        """Return the document that the blocks make."""
        text, pages = "".join(self._parts), []
        ends = [*(start for start, _ in self._page_starts[1:]), len(text)]
        for index, (start, kind) in enumerate(self._page_starts):
            if start:  # A page's text begins after the blank line that follows the page before.
                start = min(start + len(_BLANK_LINE), ends[index])
            pages.append(Page(index + 1, start, ends[index], kind))
        return Document(
            text,
            source,
            metadata,
            pages=pages,
            headings=self._headings,
            tables=self._tables,
            warnings=self.warnings,
        )

    def _append_block(self, text: str) -> tuple[int, int]:
        """Append a block unless it is empty, and return its span."""
        if text:
            if self._parts:
                self._parts.append(_BLANK_LINE)
                self._length += len(_BLANK_LINE)
            self._parts.append(text)
            self._length += len(text)
        return self._length - len(text), self._length


def row_text(cells: Sequence[str]) -> str:
    """Return a table's row as one line. Empty cells keep their place, except at the end."""
    texts = [" ".join(cell.split()) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " ".join(" | ".join(texts).split())
