"""A table on a page is a grid of cells, each of which knows where it stands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ragkit.core.cells import format_row
from ragkit.loaders.pdf.lines import LINE_END_HYPHEN, Line, bounding_box, group_into_rows
from ragkit.loaders.pdf.tables.columns import Column
from ragkit.loaders.pdf.tables.phrases import Phrase

EMPTY = Line("")


@dataclass(frozen=True)
class PageTable:
    """This is a table, or the part of one that stands on one page.

    Attributes:
        rows: Its cells, in rows of equal length, with merged cells repeated.
        header_rows: How many of the first rows name the columns.
        columns: Where its columns stand.
        words: The words of the page that it takes up.
    """

    rows: Sequence[Sequence[Line]]
    header_rows: int
    columns: Sequence[Column]
    words: frozenset[Line]

    @cached_property
    def lines(self) -> list[Line]:
        """There is a line of text for each row."""
        return [
            bounding_box([cell for cell in row if cell.text], format_row([c.text for c in row]))
            for row in self.rows
        ]

    def continues(self, earlier: "PageTable") -> bool:
        """Tell whether this has an earlier part's header, or no header and the same columns."""
        if len(self.columns) != len(earlier.columns):
            return False
        if self.header_rows:
            return self._header_texts() == earlier._header_texts()
        pairs = zip(self.columns, earlier.columns, strict=True)
        return all(own.left < other.right and other.left < own.right for own, other in pairs)

    def under_header_of(self, earlier: "PageTable") -> Self:
        rows = [*earlier.rows[: earlier.header_rows], *self.rows[self.header_rows :]]
        return replace(self, rows=rows, header_rows=earlier.header_rows)

    def _header_texts(self) -> list[str]:
        return [line.text for line in self.lines[: self.header_rows]]


def density(rows: Sequence[Sequence[Line]]) -> float:
    """Return the share of the cells that are filled."""
    return sum(bool(cell.text) for row in rows for cell in row) / sum(map(len, rows))


def make_cell(phrases: Sequence[Phrase]) -> Line:
    """Join the phrases of one cell, line by line."""
    if len(phrases) < 2:
        return _close_hyphen(phrases[0].box) if phrases else EMPTY
    boxes, text = [phrase.box for phrase in phrases], ""
    for row in group_into_rows(boxes):
        line = " ".join(box.text for box in sorted(row, key=lambda box: box.left))
        if text[-1:] == "-" and text[-2:-1].isalpha():
            text = text[:-1] + LINE_END_HYPHEN
        text += line if text.endswith(LINE_END_HYPHEN) or not text else f" {line}"
    return _close_hyphen(bounding_box(boxes, text))


def _close_hyphen(cell: Line) -> Line:
    if cell.text.endswith(LINE_END_HYPHEN):
        return cell._replace(text=f"{cell.text[:-1]}-")
    return cell
