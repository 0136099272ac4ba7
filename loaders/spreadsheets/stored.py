"""The reader of each workbook format gives its sheets in this form, with their hidden parts."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta

from python_calamine import CellError

from ragkit.core.text import pluralize
from ragkit.loaders.builder import hidden_warnings
from ragkit.loaders.links import address_suffix
from ragkit.loaders.spreadsheets.number_formats import format_number, hides_value
from ragkit.loaders.spreadsheets.sheets import Sheet, make_sheet
from ragkit.loaders.tables.grid import Merge

MAX_COLUMNS = 16_384


@dataclass
class StoredSheet:
    """A stored sheet has the texts of its filled rows. Rows and columns are counted from 0.

    `boxes` has each text box's row and text, and `links` the addresses by row and column.
    """

    name: str
    is_hidden: bool = False
    rows: dict[int, list[str]] = field(default_factory=dict)
    merges: list[Merge] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    hidden_cells: int = 0
    hidden_shapes: int = 0
    unsaved_formulas: int = 0
    boxes: list[tuple[int, str]] = field(default_factory=list)
    links: dict[tuple[int, int], str | None] = field(default_factory=dict)

    def get(self, row: int, column: int) -> str:
        return "".join(self.rows.get(row, [])[column : column + 1])

    def put(self, row: int, column: int, text: str) -> None:
        cells = self.rows.setdefault(row, [])
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text

    def show(self, value: object, code: str) -> str:
        """Return a value as a number format shows it, and count it if the format hides it."""
        if value != "" and hides_value(code, value):
            self.hidden_cells += 1
            return ""
        if isinstance(value, float | int) and not isinstance(value, bool):
            return format_number(value, code) or cell_text(value)
        return cell_text(value)


@dataclass
class Scan:
    """What the part of an XLSX or XLSB sheet tells, beside the values that calamine reads.

    `formats` has some cells' number formats, and `unsaved` the formulas that lack a result.
    """

    path: str
    sheet: StoredSheet
    unsaved: list[tuple[int, int]] = field(default_factory=list)
    formats: dict[tuple[int, int], str] = field(default_factory=dict)
    rows: Sequence[int] = ()  # Only a sparse sheet lists its filled rows and columns.
    columns: Sequence[int] = ()


def visible_sheet(stored: StoredSheet, source: str) -> Sheet:
    """Return what a person sees of a sheet, with a warning for what is left out."""
    where, warnings = f"The sheet {stored.name} of {source}", []
    filled = {number: row for number, row in sorted(stored.rows.items()) if any(row)}
    if stored.is_hidden:
        warning = f"{where} is hidden, and is left out. Unhide it to have it read."
        return make_sheet(stored.name, {}, warnings=[warning] if filled or stored.boxes else [])
    if stored.unsaved_formulas:
        warnings.append(
            f"{where} has {pluralize(stored.unsaved_formulas, 'formula')} with no saved result. "
            "Open the file in a spreadsheet program and save it."
        )
    width = max(map(len, filled.values()), default=0)
    columns = sorted(column for column in stored.hidden_columns if column < width)
    counts = {
        "row": len(stored.hidden_rows & filled.keys()),
        "column": sum(any(any(row[n : n + 1]) for row in filled.values()) for n in columns),
        "cell": stored.hidden_cells,
        "shape": stored.hidden_shapes,
    }
    warnings += hidden_warnings(where, counts)
    merges = [_move_to_visible_cell(merge, stored, columns) for merge in stored.merges]
    rows = {n + 1: row for n, row in filled.items() if n not in stored.hidden_rows}
    if columns:
        gone = set(columns)
        rows = {n: [c for at, c in enumerate(row) if at not in gone] for n, row in rows.items()}
    sheet = make_sheet(stored.name, rows, merges=merges, warnings=warnings)
    top, boxes = min(filled, default=0), sorted(stored.boxes, key=lambda box: box[0])
    return replace(
        sheet,
        above=[text for row, text in boxes if row < top],
        below=[*(text for row, text in boxes if row >= top), _list_links(stored)],
    )


def _list_links(stored: StoredSheet) -> str:
    """List the links, each after its row's first cell. In its own cell it would alter the value."""
    lines = []
    for (row, column), address in sorted(stored.links.items()):
        if row in stored.hidden_rows or column in stored.hidden_columns:
            continue
        if suffix := address_suffix(label := stored.get(row, column), address):
            before = (stored.get(row, n) for n in range(column) if n not in stored.hidden_columns)
            name = next(filter(None, before), "")
            lines.append(f"{name}: {label}{suffix}" if name else label + suffix)
    return "\n".join(lines)


def _move_to_visible_cell(merge: Merge, stored: StoredSheet, hidden_columns: list[int]) -> Merge:
    """Return a merge by the row numbers that are shown, and the columns that are left.

    A merged cell still shows when its first row is hidden, so its text moves to the next one.
    """
    row, bottom = merge.row, merge.row + merge.rows
    while row in stored.hidden_rows and row + 1 < bottom:
        row += 1
    if row > merge.row and row in stored.rows:
        stored.put(row, merge.column, stored.get(merge.row, merge.column))
    left, right = (
        column - bisect_left(hidden_columns, column)
        for column in (merge.column, merge.column + merge.columns)
    )
    return Merge(row + 1, left, bottom - row, right - left)


def cell_text(value: object) -> str:
    """Format a value, with ISO dates and the 15 digits that a spreadsheet keeps."""
    match value:
        case bool():
            return str(value).upper()
        case float() if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        case float():
            return f"{value:.15g}"
        case datetime():
            rounded = min(value, datetime.max - timedelta(seconds=1)) + timedelta(seconds=0.5)
            return rounded.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case date() | time():
            return value.isoformat()
        case CellError():
            return value.value
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value).strip()
