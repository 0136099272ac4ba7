"""This module tells a table of data from one that lays out a page, and places each cell."""

import re

from ragkit.loaders import limits
from ragkit.loaders.html.engines import Element
from ragkit.loaders.tables.grid import Grid, Merge, drop_top_rows, make_grid
from ragkit.loaders.tables.signs import join_sign_columns
from ragkit.loaders.tables.stacked import split_stacked_rows


def number(element: Element, attribute: str) -> int:
    value = (element.attributes.get(attribute) or "").strip()
    return int(value) if re.fullmatch(r"[0-9]{1,3}", value) else 1


def _fits_in_rows(element: Element) -> bool:
    """Tell whether an element has no table, heading or code block, which one line would ruin."""
    if element.select("table, td h1, td h2, td h3"):
        return False
    return not any("\n" in code.text().strip() for code in element.select_all("pre"))


class TableState:
    """This tracks a table that is being laid out: where each cell goes, and what it holds.

    Attributes:
        plain: Whether it is a table of data, each of whose rows fits on a line.
        column: The column of the latest cell.
    """

    def __init__(self, table: Element | None = None, outer: "TableState | None" = None) -> None:
        self._depth: int = outer._depth + 1 if outer else 0
        # To look through each of thousands of nested tables would take minutes.
        self._is_judged = self._depth <= limits.current_options().limits.depth
        self.plain = table is not None and self._is_judged and _fits_in_rows(table)
        self.column = self._next = 0
        self._rows: list[list[str]] = [[]]
        self._merges: list[Merge] = []
        self._marked_rows = 1  # The first row only holds the cells that come before any <tr>.
        self._taken_until: dict[int, int] = {}
        self._icons: dict[tuple[int, int], str] = {}

    def is_data(self, cell: Element) -> bool:
        return self.plain or (self._is_judged and _fits_in_rows(cell))

    def start_row(self, row: Element) -> None:
        if self.plain and self._marked_rows == len(self._rows) and _is_header_row(row):
            self._marked_rows += 1
        self._rows.append([])
        self.column = self._next = 0

    def place(self, cell: Element) -> tuple[int, int]:
        """Return the row and the column of the next cell, which earlier merged cells push along."""
        row, column = len(self._rows) - 1, self._next
        while self._taken_until.get(column, 0) > row:
            column += 1
        height, width = number(cell, "rowspan"), max(number(cell, "colspan"), 1)
        self.column, self._next = column, column + width
        self._taken_until |= dict.fromkeys(range(column, self._next), row + height)
        if height > 1 or width > 1:
            self._merges.append(Merge(row, column, max(height, 1), width))
        return row, column

    def fill(self, row: int, column: int, text: str, icon: str = "") -> None:
        """Set a cell's text. `icon` is the label of a picture in it."""
        if icon and not text:
            self._icons[row, column] = icon
        cells = self._rows[row]
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text

    def finish(self) -> tuple[list[str], Grid]:
        """Return the rows of one cell at the table's top, which are its titles, and the rest."""
        # Pictures are values if some share a row with text. Otherwise the table only lays them out.
        if any(any(self._rows[row]) for row, _ in self._icons):
            for (row, column), label in self._icons.items():
                self._rows[row][column] = " ".join(label.split())
        rows, all_merges = split_stacked_rows(self._rows, self._merges)
        top = next((number for number, row in enumerate(rows) if any(row[1:])), 0)
        merges = drop_top_rows(all_merges, top)
        grid = make_grid(rows[top:], merges, marked_rows=self._marked_rows - top)
        return [row[0] for row in rows[:top] if row], join_sign_columns(grid)


def _is_header_row(row: Element) -> bool:
    return row.select("td") is None or next(row.ancestors()).tag == "thead"
