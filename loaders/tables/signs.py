"""A financial table sets `$`, `)` and `%` in columns of their own. This joins them to figures."""

import re
from dataclasses import replace
from itertools import zip_longest

from ragkit.loaders.tables.grid import Grid

LEADING_SIGN = re.compile(r"\(?(?:[A-Z]{0,2}[$€£¥₹])\(?|\(")
TRAILING_SIGN = re.compile(r"\)?%\)?|\)")

_Column = list[str]


def join_sign_columns(grid: Grid) -> Grid:
    """Return the grid without its columns of signs, or the blank columns that space them out."""
    top = grid.header_rows
    columns = [list(column) for column in zip_longest(*grid.rows, fillvalue="")]
    joined = columns[:1]
    for column in columns[1:]:
        if (both := _join_columns(joined[-1], column, top)) is None:
            joined.append(column)
        else:
            joined[-1] = both
    if len(joined) == len(columns):
        return grid
    kept = [
        column for n, column in enumerate(joined) if not _is_spacer(column, joined[:n][-1:], top)
    ]
    return replace(grid, rows=list(zip(*kept, strict=True)))


def _join_columns(left: _Column, right: _Column, top: int) -> _Column | None:
    """Join two columns if one holds the signs of the other, and no row has a value in both."""
    pairs = list(zip(left, right, strict=True))
    shared = [(first, second) for first, second in pairs[top:] if first and second]
    if not shared or not all(
        LEADING_SIGN.fullmatch(first) or TRAILING_SIGN.fullmatch(second) for first, second in shared
    ):
        return None
    if any(first and second and first != second for first, second in pairs[:top]):
        return None  # A column with a name of its own, such as Currency, is data.
    return [first or second for first, second in pairs[:top]] + [a + b for a, b in pairs[top:]]


def _is_spacer(column: _Column, before: list[_Column], top: int) -> bool:
    """Tell whether a column is empty, but for a header that runs over it from another."""
    if any(column[top:]):
        return False
    names = [name for name in column[:top] if name]
    return not names or len(names) < top or any(names == other[:top] for other in before)
