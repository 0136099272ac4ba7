"""Every loader fills in a table the same way: its merged cells and its header rows."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import overload

Rows = Sequence[Sequence[str]]

_MAX_HEADER_ROWS = 5
SAMPLE_ROWS = 30  # enough of a table's top to tell its header from its data

_YEAR = re.compile(r"(19|20)\d\d(\.0|\s*[-–/]\s*(\d\d){1,2})?(\s*(\(\w\)|\^\S+|\*+))?")
_AMOUNT = re.compile(r"[-−–+(\s]*([A-Z]{0,2}[$€£¥₹]\s*)?[-−–+(\s]*\.?\d[\d\s.,'’]*[)\s]*[%€£x]?\)?")


@dataclass(frozen=True)
class Merge:
    """A merged cell covers `rows` by `columns` places, and its text is in the top left one."""

    row: int
    column: int
    rows: int = 1
    columns: int = 1


@dataclass(frozen=True)
class Grid:
    """A grid is a table's cell texts by row and column, with its merged cells filled in."""

    rows: Rows
    header_rows: int = 1
    caption: str = ""
    unit: str = ""
    decimal: str = ""
    unrounded: Sequence[tuple[int, int, float]] = ()


class LazyRows(Sequence[Sequence[str]]):
    """These rows are read by their keys when they are needed, so a long table holds no cells."""

    def __init__(self, keys: Sequence[int], read: Callable[[int], Sequence[str]]) -> None:
        self._keys, self._read = keys, read

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Sequence[str]]:
        return map(self._read, self._keys)

    @overload
    def __getitem__(self, index: int) -> Sequence[str]: ...
    @overload
    def __getitem__(self, index: slice) -> Rows: ...
    def __getitem__(self, index: int | slice) -> Sequence[str] | Rows:
        if isinstance(index, slice):
            return LazyRows(self._keys[index], self._read)
        return self._read(self._keys[index])


def make_grid(rows: Rows, merges: Sequence[Merge] = (), *, marked_rows: int = 0) -> Grid:
    """Fill in a table's merged cells, and find its header.

    A cell that is merged downward is repeated in each row. One that is merged across is repeated
    only in the header, where it names each column under it. In the body it would count twice.

    Args:
        rows: The texts by row and column, with empty ones in the places that a merge covers.
        merges: The merged cells.
        marked_rows: How many rows the file marks as its header. Many files mark too few, and some
            mark every row.
    """
    header_rows = count_header_rows(rows, merges)
    if marked_rows < len(rows):
        header_rows = max(header_rows, marked_rows)
    # With no merges, only the header can change.
    filled = list(rows[:header_rows] if isinstance(rows, LazyRows) and not merges else rows)
    width = max(map(len, rows[:SAMPLE_ROWS]), default=0)
    for merge in merges:
        _repeat_merged_cell(filled, merge, header_rows, width)
    if not merges:
        for upper in reversed(range(header_rows - 1)):
            filled[upper] = _spread_group_names(filled[upper], filled[upper + 1])
    if len(filled) == len(rows):
        return Grid(filled, header_rows)
    whole = LazyRows(range(len(rows)), lambda n: filled[n] if n < len(filled) else rows[n])
    return Grid(whole, header_rows)


def count_title_rows(rows: Rows, merges: Sequence[Merge]) -> int:
    """Count the rows at a table's top that are one cell across its whole width."""
    width = max(map(len, rows), default=0)
    across = {merge.row for merge in merges if merge.column == 0 and merge.columns >= width}
    return next((number for number in range(len(rows)) if number not in across), 0)


def drop_top_rows(merges: Sequence[Merge], count: int) -> list[Merge]:
    """Return the merges as they stand once a table has lost its first rows."""
    return [replace(merge, row=merge.row - count) for merge in merges if merge.row >= count]


def count_header_rows(rows: Rows, merges: Sequence[Merge] = ()) -> int:
    """Infer how many of a table's first rows name its columns."""
    rows = rows[:SAMPLE_ROWS]
    if len(rows) < 2 or _starts_with_data(rows):
        return 0
    count = 1
    while count < min(_MAX_HEADER_ROWS, len(rows) - 1) and _continues_header(rows, count, merges):
        count += 1
    return count


def is_amount(cell: str) -> bool:
    """Tell whether a cell holds a figure. A year is no amount, since it often names a column."""
    cell = cell.strip()
    return len(cell) < 40 and bool(_AMOUNT.fullmatch(cell)) and not _YEAR.fullmatch(cell)


def _repeat_merged_cell(
    rows: list[Sequence[str]], merge: Merge, header_rows: int, width: int
) -> None:
    if merge.row >= len(rows) or not (text := _cell(rows[merge.row], merge.column)):
        return
    for number in range(merge.row, min(merge.row + merge.rows, len(rows))):
        # A merge may run far past the filled cells, and so names only columns that have data.
        across = merge.columns if number < header_rows else 1
        end = min(merge.column + across, max(merge.column + 1, width))
        row = [*rows[number], *[""] * (end - len(rows[number]))]
        row[merge.column : end] = [text] * (end - merge.column)
        rows[number] = row


def _spread_group_names(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """Repeat a header cell over the gaps to its right, for a format that cannot merge cells."""
    spread = [*upper, *[""] * (len(lower) - len(upper))]
    for column in range(2, len(lower)):
        if not spread[column] and lower[column] and lower[column - 1]:
            spread[column] = spread[column - 1]
    return spread


def _starts_with_data(rows: Rows) -> bool:
    """Tell whether the first row is data: a label with its value, or figures over figures."""
    first = [cell.strip() for cell in rows[0]]
    if all(row and row[0].rstrip().endswith(":") for row in rows[:2]):
        return True
    if not first or not first[0]:
        return False
    values = [cell for n, cell in enumerate(first) if cell and _has_figures(rows[1:], n)]
    # Columns that are numbered 1, 2, 3 are named by those numbers.
    counting = [str(n) for n in range(len(values) + 1)]
    if len(values) > 2 and values in (counting[1:], counting[:-1]):
        return False
    return bool(values) and all(map(is_amount, values))


def _has_figures(rows: Rows, column: int) -> bool:
    return any(is_amount(_cell(row, column)) for row in rows)


def _continues_header(rows: Rows, number: int, merges: Sequence[Merge]) -> bool:
    row, previous = rows[number], rows[number - 1]
    named = [column for column, cell in enumerate(row) if column and cell.strip()]
    if not named or any(map(is_amount, row)):
        return False
    for merge in merges:
        is_over_columns = merge.columns > 1 and merge.row + merge.rows == number
        if is_over_columns and sum(0 <= n - merge.column < merge.columns for n in named) > 1:
            return True
    # Otherwise it must stand over figures, and under a row that left some of its columns unnamed.
    over_figures = [column for column in named if _has_figures(rows[number + 1 :], column)]
    if 2 * len(over_figures) <= len(named):
        return False
    return not row[0].strip() or any(not _cell(previous, column).strip() for column in named)


def _cell(row: Sequence[str], column: int) -> str:
    return row[column] if column < len(row) else ""
