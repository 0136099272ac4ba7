"""The reader of each workbook format gives its sheets in this form, with their hidden parts."""

from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from ragkit.core.text import pluralize
from ragkit.loaders.spreadsheets.sheets import Sheet, make_sheet
from ragkit.loaders.tables.grid import Merge


@dataclass
class StoredSheet:
    """A stored sheet has the texts of its filled rows. Rows and columns are counted from 0."""

    name: str
    is_hidden: bool = False
    rows: dict[int, list[str]] = field(default_factory=dict)
    merges: list[Merge] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    unsaved_formulas: int = 0

    def put(self, row: int, column: int, text: str) -> None:
        cells = self.rows.setdefault(row, [])
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text


def visible_sheet(stored: StoredSheet, source: str) -> Sheet:
    """Return what a person sees of a sheet, with a warning for what is left out."""
    where, warnings = f"The sheet {stored.name} of {source}", []
    filled = {number: row for number, row in sorted(stored.rows.items()) if any(row)}
    if stored.is_hidden:
        warning = f"{where} is hidden, and is left out. Unhide it to have it read."
        return make_sheet(stored.name, {}, warnings=[warning] if filled else [])
    if stored.unsaved_formulas:
        warnings.append(
            f"{where} has {pluralize(stored.unsaved_formulas, 'formula')} with no saved result. "
            "Open the file in a spreadsheet program and save it."
        )
    width = max(map(len, filled.values()), default=0)
    columns = sorted(column for column in stored.hidden_columns if column < width)
    counts = {
        "hidden row": len(stored.hidden_rows & filled.keys()),
        "hidden column": sum(any(any(row[n : n + 1]) for row in filled.values()) for n in columns),
    }
    if hidden := " and ".join(pluralize(count, name) for name, count in counts.items() if count):
        warnings.append(f"{where} is read without {hidden}. Unhide them, or clear the filter.")
    merges = [_move_to_visible_cell(merge, stored, columns) for merge in stored.merges]
    rows = {n + 1: row for n, row in filled.items() if n not in stored.hidden_rows}
    if columns:
        gone = set(columns)
        rows = {n: [c for at, c in enumerate(row) if at not in gone] for n, row in rows.items()}
    return make_sheet(stored.name, rows, merges=merges, warnings=warnings)


def _move_to_visible_cell(merge: Merge, stored: StoredSheet, hidden_columns: list[int]) -> Merge:
    """Return a merge by the row numbers that are shown, and the columns that are left.

    A merged cell still shows when its first row is hidden, so its text moves to the next one.
    """
    row, bottom = merge.row, merge.row + merge.rows
    while row in stored.hidden_rows and row + 1 < bottom:
        row += 1
    if row > merge.row and row in stored.rows:
        stored.put(row, merge.column, "".join(stored.rows.get(merge.row, [])[merge.column :][:1]))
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
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value).strip()
