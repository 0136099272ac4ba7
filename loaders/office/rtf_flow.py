"""Gathers RTF's paragraphs, cells and rows, of which only the ends are marked, into blocks."""

from bisect import bisect_right
from collections.abc import Sequence

from ragkit.loaders.office.blocks import Block, Cell, Line, table

_SLACK = 50  # in twips, by which the edges of one column differ between rows


class Flow:
    """The body has one, and so has each note, text box and header."""

    def __init__(self) -> None:
        self.line = Line()
        self.label = ""
        self.edges: list[int] = []  # the right edge of each cell in the row
        self._blocks: list[Block] = []
        self._cell: list[Block] = []
        self._row: list[Cell] = []
        self._rows: list[tuple[list[Cell], list[int]]] = []
        self._inner_row: list[Cell] = []
        self._inner_cell: list[Block] = []
        self._inner_rows: list[list[Cell]] = []

    def end_paragraph(self, level: int, indent: int, tables: int) -> None:
        """`tables` is the number of tables that it stands within."""
        blocks = self.line.blocks(level, self.label, indent)
        self.line, self.label = Line(), ""
        if tables > 1:
            self._inner_cell += blocks
            return
        self.end_inner_row()
        self._cell += table(self._inner_rows)
        self._inner_rows = []
        if tables:
            self._cell += blocks
        else:
            self._end_table()
            self._blocks += blocks

    def end_cell(self) -> None:
        self._row.append(self._cell)
        self._cell = []

    def end_inner_cell(self) -> None:
        self._inner_row.append(self._inner_cell)
        self._inner_cell = []

    def end_row(self) -> None:
        if self._row:
            self._rows.append((self._row, self.edges[: len(self._row)]))
        self._row = []

    def end_inner_row(self) -> None:
        if self._inner_cell:
            self.end_inner_cell()
        if self._inner_row:
            self._inner_rows.append(self._inner_row)
        self._inner_row = []

    def finish(self) -> list[Block]:
        self.end_paragraph(0, 0, 0)
        return self._blocks

    def _end_table(self) -> None:
        self.end_row()
        grid = max((edges for _, edges in self._rows), key=len, default=[])
        self._blocks += table([_aligned(*row, grid) for row in self._rows]) + self._cell
        self._rows, self._cell = [], []


def _aligned(cells: list[Cell], edges: list[int], grid: Sequence[int]) -> list[Cell]:
    """Word stores merged cells as one wide cell, so those after it find their columns by edge."""
    if len(cells) >= len(grid) or len(edges) < len(cells):
        return cells
    row: list[Cell] = []
    for cell, edge in zip(cells, edges, strict=True):
        row.append(cell)
        row += [()] * (bisect_right(grid, edge + _SLACK) - len(row))
    return row
