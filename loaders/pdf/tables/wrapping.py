"""Join the lines of a table's body into rows, where no rule shows which cells are wrapped."""

import re
from collections.abc import Sequence

from ragkit.loaders.pdf.lines import LINE_END_HYPHEN, Line, bounding_box
from ragkit.loaders.pdf.tables.columns import Cells, Column

_MAX_WRAP_GAP = 0.6  # In line heights. The lines of one cell are no further apart.
_MAX_COLUMN_GAP = 3  # In line heights. A wrapped label comes this close to the next column.
_MIN_WRAPPED_LABEL = 40  # A label with fewer characters may fill its column by chance.
_UNFINISHED = re.compile(
    rf"(?:[,&/(\-–—{LINE_END_HYPHEN}]|\b(?:and|or|of|to|for|from|in|on|by|with|the|at|before))\Z"
)


def join_wrapped_lines(
    lines: Sequence[Cells], columns: Sequence[Column], rules: Sequence[Line]
) -> list[Cells]:
    """Return a table's rows. No row runs over one of `rules`."""
    rows: list[Cells] = []
    for line in lines:
        if rows and _continues(rows[-1], line, columns[1].left, rules):
            rows[-1] = merge_cells([rows[-1], line])
        else:
            rows.append(line)
    return rows


def merge_cells(lines: Sequence[Cells]) -> Cells:
    merged: Cells = {}
    for line in lines:
        for column, phrases in line.items():
            merged.setdefault(column, []).extend(phrases)
    return merged


def figure_columns(cells: Cells) -> set[int]:
    """Return the columns after the first in which a row has a figure."""
    return {n for n, phrases in cells.items() if n and all(it.is_figure for it in phrases)}


def cells_box(cells: Cells) -> Line:
    return bounding_box([phrase.box for phrases in cells.values() for phrase in phrases])


def _continues(row: Cells, line: Cells, values_start: float, rules: Sequence[Line]) -> bool:
    upper, lower = cells_box(row), cells_box(line)
    if lower.top - upper.bottom > _MAX_WRAP_GAP * lower.height:
        return False
    if all(0 in cells and figure_columns(cells) for cells in (row, line)):
        return False
    if figure_columns(row) & line.keys() or figure_columns(line) & row.keys():
        return False
    if any(
        upper.bottom - lower.height / 2 < rule.middle < lower.middle
        and rule.left < lower.left + lower.height < rule.right
        for rule in rules
    ):
        return False
    # A cell that is centred beside a wrapped one stands between its lines.
    is_staggered = lower.top < upper.bottom - lower.height / 3
    if is_staggered or 0 not in line:
        return True
    if 0 not in row:
        return False
    last, first = row[0][-1].box, line[0][0].box
    if last.text.endswith(":"):
        return False
    # In some tables no label has a capital.
    if first.text[0].islower() and not row[0][0].box.text[0].islower():
        return True
    is_label_only = len(row) == 1 or len(line) == 1
    if _UNFINISHED.search(last.text) or (is_label_only and first.text[0] == "("):
        return True
    is_full = last.right + line[0][0].words[0].width + _MAX_COLUMN_GAP * last.height > values_start
    return len(row) == 1 and is_full and len(last.text) >= _MIN_WRAPPED_LABEL
