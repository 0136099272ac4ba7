"""Builds a document from its blocks, in the layout that every format shares."""

from collections.abc import Iterable, Sequence

from ragkit.core.documents import Document, Heading, Page, PageKind, Table
from ragkit.core.metadata import Metadata

_BLANK_LINE = "\n\n"


class Builder:
    """A blank line between blocks, and a line for each row of a table, with ` | ` between cells."""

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
        """Its line breaks and indentation are kept, as for code or a list."""
        self._add(text.rstrip().lstrip("\n"))

    def heading(self, title: str, level: int) -> None:
        if title := " ".join(title.split()):
            self._headings.append(Heading(title, level, *self._add(title)))

    def table(
        self, rows: Iterable[Sequence[str]], *, name: str = "", numbers: Sequence[int] = ()
    ) -> None:
        """The first row is the header. `numbers` are the rows' own, as a spreadsheet shows them."""
        lines = list(map(row_text, rows))
        if kept := [line for line in lines if line]:
            shown = [n for n, line in zip(numbers, lines, strict=True) if line] if numbers else []
            self._tables.append(Table(*self._add("\n".join(kept)), name, tuple(shown)))

    def document(self, source: str, metadata: Metadata) -> Document:
        text, pages = "".join(self._parts), []
        ends = [*(start for start, _ in self._page_starts[1:]), len(text)]
        for number, ((start, kind), end) in enumerate(
            zip(self._page_starts, ends, strict=False), 1
        ):
            after_gap = min(start + len(_BLANK_LINE), end) if start else 0
            pages.append(Page(number, after_gap, end, kind))
        return Document(
            text,
            source,
            metadata,
            pages=pages,
            headings=self._headings,
            tables=self._tables,
            warnings=self.warnings,
        )

    def _add(self, text: str) -> tuple[int, int]:
        if text:
            self._parts += [_BLANK_LINE, text] if self._parts else [text]
            self._length += len(text) + len(_BLANK_LINE) * (len(self._parts) > 1)
        return self._length - len(text), self._length


def row_text(cells: Sequence[str]) -> str:
    """Empty cells keep their place, but for those at the end."""
    flat = [" ".join(cell.split()) for cell in cells]
    while flat and not flat[-1]:
        flat.pop()
    return " ".join(" | ".join(flat).split())
