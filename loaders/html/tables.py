"""This module tells a table of data from one that lays out a page, and places each cell."""

import re

from ragkit.loaders import limits
from ragkit.loaders.html.engines import Element


def number(element: Element, attribute: str) -> int:
    value = (element.attributes.get(attribute) or "").strip()
    return int(value) if re.fullmatch(r"[0-9]{1,3}", value) else 1


def _fits_in_rows(element: Element) -> bool:
    """Tell whether an element has no table, heading or code block, which one line would ruin."""
    if element.select("table, td h1, td h2, td h3"):
        return False
    return not any("\n" in code.text().strip() for code in element.select_all("pre"))


class TableState:
    """This tracks a table that is being laid out, and the columns that row spans take up."""

    def __init__(self, table: Element | None = None, outer: "TableState | None" = None) -> None:
        self._depth: int = outer._depth + 1 if outer else 0
        # To look through each of thousands of nested tables would take minutes.
        self._is_judged = self._depth <= limits.current_options().limits.depth
        self.plain = table is not None and self._is_judged and _fits_in_rows(table)
        self.rows: list[tuple[int, int]] = []  # the spans of its rows, from the header on
        self.bars = 0  # in the row that is open
        self._row = self._next = 0
        self._taken_until: dict[int, int] = {}

    def is_data(self, cell: Element) -> bool:
        return self.plain or (self._is_judged and _fits_in_rows(cell))

    def start_row(self) -> None:
        self._row, self._next, self.bars = self._row + 1, 0, 0

    def end_row(self, start: int, end: int) -> None:
        if self.rows or self.bars:  # a row of one cell at the top is a title
            self.rows.append((start, end))

    def bars_before(self, cell: Element) -> int:
        column = self._next
        while self._taken_until.get(column, 0) > self._row:
            column += 1
        self._next = column + number(cell, "colspan")
        until = self._row + number(cell, "rowspan")
        for spanned in range(column, self._next):
            self._taken_until[spanned] = until
        bars, self.bars = column - self.bars, column
        return bars
