"""CSV files and workbooks share their numbered rows, the search for a header, and their layout."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from ragkit.core.cells import format_row
from ragkit.loaders.builder import Builder
from ragkit.loaders.spreadsheets.number_formats import RoundedText
from ragkit.loaders.tables.columns import is_missing
from ragkit.loaders.tables.grid import (
    SAMPLE_ROWS,
    LazyRows,
    Merge,
    count_header_rows,
    drop_top_rows,
    make_grid,
)

_SAMPLE_ROWS = 50
_MAX_TITLE_ROWS = 20
_YEAR = re.compile(r"(19|20)\d\d(\.0)?")  # the one number that often names a column


@dataclass(frozen=True)
class Sheet:
    """A sheet has the rows that hold something, with the number that a spreadsheet shows."""

    name: str
    rows: Sequence[Sequence[str]]
    numbers: Sequence[int]
    merges: Sequence[Merge] = ()  # by the index in `rows`
    warnings: Sequence[str] = ()
    decimal: str = "."  # the decimal mark that its kind of file suggests
    above: Sequence[str] = ()  # the texts that stand outside the cells, such as text boxes
    below: Sequence[str] = ()


def make_sheet(
    name: str,
    rows: Mapping[int, Sequence[str]],
    *,
    merges: Sequence[Merge] = (),
    warnings: Sequence[str] = (),
) -> Sheet:
    """Drop the empty rows, and the empty columns to the left. Rows and merges go by row number."""
    filled = {number: row for number, row in rows.items() if any(row)}
    numbers = list(filled)
    margin = min((next(n for n, c in enumerate(row) if c) for row in filled.values()), default=0)
    moved = []
    for merge in merges:
        if merge.row in filled and merge.column >= margin and merge.columns:
            top, bottom = (bisect_left(numbers, n) for n in (merge.row, merge.row + merge.rows))
            moved.append(Merge(top, merge.column - margin, bottom - top, merge.columns))
    trimmed = [row[margin:] if margin else row for row in filled.values()]
    return Sheet(name, trimmed, numbers, moved, warnings)


def header_index(rows: Sequence[Sequence[object]]) -> int:
    """Return the index of the header, which is the first row that is as full as most."""
    counts = [sum(cell != "" for cell in row) for row in rows[:_SAMPLE_ROWS]]
    usual = _most_common_width(counts)
    half_full: list[int] = []
    for index, count in enumerate(counts[:_MAX_TITLE_ROWS]):
        corner = rows[index][0] if count else None
        if count < usual and str(corner).endswith(":"):  # as in "Printed: | 3 May"
            continue
        if count and count + (corner == "") >= usual:
            # A header may leave a column unnamed, and then the first full row is data.
            named = [above for above in half_full if _is_labels(rows[above])]
            if named and any(map(_is_number, rows[index])):
                return max(named, key=counts.__getitem__)
            return index
        if 2 * count > usual:
            half_full.append(index)
    return half_full[0] if half_full else 0


def add_sheet(builder: Builder, sheet: Sheet) -> None:
    """Add each of a sheet's tables to a builder, after the titles above it."""
    for text in sheet.above:
        builder.paragraph(text)
    for start, end in pairwise([0, *_later_table_starts(sheet), len(sheet.rows)]):
        top = _find_top_of_header(sheet, start, end)
        titles = (format_row([cell for cell in row if cell]) for row in sheet.rows[start:top])
        builder.paragraph("\n".join(titles))
        grid = make_grid(sheet.rows[top:end], drop_top_rows(sheet.merges, top))
        grid = replace(grid, decimal=sheet.decimal, unrounded=_find_unrounded(sheet.rows[top:end]))
        builder.table(grid, name=sheet.name, numbers=sheet.numbers[top:end])
    for text in sheet.below:
        builder.paragraph(text)
    builder.warnings += sheet.warnings


def _find_unrounded(rows: Sequence[Sequence[str]]) -> list[tuple[int, int, float]]:
    if isinstance(rows, LazyRows):  # They are a text file's, which has no formats.
        return []
    return [
        (number, column, cell.number)
        for number, row in enumerate(rows)
        for column, cell in enumerate(row)
        if isinstance(cell, RoundedText)
    ]


def _find_top_of_header(sheet: Sheet, start: int, end: int) -> int:
    """Return the index of a header's first row, which may name only groups of columns."""

    def count_from(row: int) -> int:
        rows = sheet.rows[row : min(end, row + SAMPLE_ROWS)]
        return count_header_rows(rows, drop_top_rows(sheet.merges, row))

    top = start + header_index(sheet.rows[start : min(end, start + _SAMPLE_ROWS)])
    while top > start and sheet.numbers[top - 1] == sheet.numbers[top] - 1:
        above = sheet.rows[top - 1]
        is_group_names = any(above[1:]) and not above[0].endswith(":") and _is_labels(above)
        is_merged = any(merge.row == top - 1 and merge.column for merge in sheet.merges)
        names = [cell for cell in sheet.rows[top] if cell]
        is_repeated = len(set(names)) < len(names)  # as in Q1, Q2, Q1, Q2
        if not (
            is_group_names and (is_merged or is_repeated) and count_from(top - 1) > count_from(top)
        ):
            break
        top -= 1
    return top


def _later_table_starts(sheet: Sheet) -> Iterator[int]:
    """Yield each row where a new table begins: after a blank row, with another header."""
    rows, numbers, start = sheet.rows, sheet.numbers, 0
    gaps = [n for n in range(1, len(rows)) if numbers[n] > numbers[n - 1] + 1]
    for gap, end in pairwise([*gaps, len(rows)]):
        block = rows[gap : min(end, gap + _SAMPLE_ROWS)]
        below = block[header_index(block) :]
        if len(below) < 2 or not _is_labels(below[0]):
            continue
        above = rows[start : min(gap, start + _SAMPLE_ROWS)]
        above = above[header_index(above) :]
        # A few lines such as "Currency | EUR" are the titles of the table below them.
        is_titles = gap - start <= header_index(rows[start : start + _SAMPLE_ROWS])
        if len(above) < 2 or (is_titles and not (len(above) > 2 and _heads_numbers(above))):
            continue
        # Among words alone any row looks like a header, so the width must outlast the next gap.
        after = below if _heads_numbers(below) else rows[gap : gap + _SAMPLE_ROWS]
        old, new = _most_common_width(map(_width, above)), _width(below[0])
        is_other_width = new not in (old, _width(above[0]))
        if (
            old
            and (is_other_width or _renames_columns(above, below))
            and new == _most_common_width(map(_width, after))
        ):
            yield (start := gap)


def _renames_columns(above: Sequence[Sequence[str]], below: Sequence[Sequence[str]]) -> bool:
    """Tell whether a row has a new name over every column, where numbers stand above and below."""
    header = below[0][: _width(below[0])]
    is_new = all(header) and list(header) != list(above[0][: len(header)])
    is_named = not any(map(is_missing, header))
    return (
        is_new
        and is_named
        and _heads_numbers(above)
        and _heads_numbers(below)
        and not any(map(_is_number, header))
    )


def _most_common_width(widths: Iterable[int]) -> int:
    seen = Counter(width for width in widths if width > 1)
    return max(seen, key=lambda width: (seen[width], width), default=0)


def _width(row: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell), default=0)


def _is_number(cell: object) -> bool:
    """Tell whether a cell is a number, an amount, a date or a time."""
    text = str(cell)
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def _is_labels(row: Sequence[object]) -> bool:
    return all(_YEAR.fullmatch(str(cell)) for cell in row if _is_number(cell))


def _heads_numbers(rows: Sequence[Sequence[str]]) -> bool:
    return _is_labels(rows[0]) and not any(map(_is_labels, rows[1:]))
