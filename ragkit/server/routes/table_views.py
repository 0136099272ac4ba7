"""The tables within a span of a document are cut into cells, for the web page to draw."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from ragkit.core.cells import cell_value, read_grid, row_spans
from ragkit.core.documents import Document, Table


@dataclass(frozen=True)
class CellView:
    """A cell's text, and its offsets in the document."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class RowView:
    """A row's cells. `number` is the one that a spreadsheet shows."""

    cells: list[CellView]
    number: int | None


@dataclass(frozen=True)
class TableView:
    """The rows of a table that are in view, with its header, wherever that stands."""

    start: int
    end: int
    header: list[RowView]
    rows: list[RowView]


def table_views(document: Document, start: int, end: int) -> Iterator[TableView]:
    for table in document.tables:
        if table.start < end and start < table.end:
            yield _view_of(document.text, table, start, end)


def _view_of(text: str, table: Table, start: int, end: int) -> TableView:
    spans = takewhile(lambda span: span[0] < end, row_spans(text, table.start, table.end))
    shown = {row for row, (_, row_end) in enumerate(spans) if row_end > start}
    wanted = {*range(table.header_rows), *shown}
    rows = [
        RowView(
            [CellView(cell_value(cell), cell.start, cell.end) for cell in cells],
            table.rows[cells[0].row] if cells[0].row < len(table.rows) else None,
        )
        for cells in read_grid(text, table.start, table.end, wanted)
    ]
    return TableView(table.start, table.end, rows[: table.header_rows], rows[table.header_rows :])
