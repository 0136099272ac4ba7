"""Tell lists that stand side by side from a table, and read them one after the other."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf

from ragkit.loaders.pdf.graphics import Graphics
from ragkit.loaders.pdf.layout import sort_by_position
from ragkit.loaders.pdf.lines import Line, bounding_box
from ragkit.loaders.pdf.tables.model import PageTable
from ragkit.loaders.pdf.tables.phrases import Row, find_rows, is_figure

_TOLERANCE = 3  # In points.
_MIN_LIST_ROWS = 3
_MIN_ENTRY_SHARE = 0.8
_MIN_ONE_SIDED_SHARE = 0.25
_MAX_INDENT = 3  # In line heights. A drawn bullet is this near its entry.


def split_lists_at_rules(
    words: list[Line], graphics: Graphics
) -> tuple[list[list[Line]], list[Line]]:
    """Return the lines of lists that a lone upright rule parts, and the words that are left."""
    blocks = []
    for rule in graphics.verticals:
        if sum(_touches(rule, level) for level in graphics.horizontals) > 1:
            continue
        rows = find_rows([word for word in words if rule.top < word.middle < rule.bottom], [rule])
        sides = _part(rows, [rule.centre])
        if _are_separate_lists(*sides):
            blocks.append(_read_in_turn(sides))
            words = [word for word in words if not rule.top < word.middle < rule.bottom]
    return blocks, words


def read_as_lists(table: PageTable, graphics: Graphics) -> list[Line]:
    """Return the lines of the lists that were taken for a table, or none if it is one.

    Each list has bullets, or a title over its labels and none over their figures.
    """
    columns = [
        [cell for cell in column[1:] if cell.text] for column in zip(*table.rows, strict=True)
    ]
    body = bounding_box(table.lines[1:] or table.lines)
    if any(
        body.top < rule.middle < body.bottom and rule.left < body.centre < rule.right
        for rule in graphics.horizontals
    ):
        return []  # Rules pair the entries up.
    if all(_has_bullets(column, graphics.dots) for column in columns):
        firsts = table.columns[1:]
    elif _are_titled_pairs(table.rows[0], columns):
        firsts = table.columns[2::2]
    else:
        return []
    rows = find_rows(list(table.words), graphics.verticals)
    return _read_in_turn(_part(rows, [column.left for column in firsts]))


def _has_bullets(cells: Sequence[Line], dots: Sequence[Line]) -> bool:
    marked = [
        cell
        for cell in cells
        if (not cell.text[0].isalnum() and cell.text[1:2] == " " and not is_figure(cell.text))
        or any(
            cell.top < dot.middle < cell.bottom
            and 0 < cell.left - dot.left < _MAX_INDENT * cell.height
            for dot in dots
        )
    ]
    return len(marked) >= max(2, _MIN_ENTRY_SHARE * len(cells))


def _are_titled_pairs(titles: Sequence[Line], columns: Sequence[Sequence[Line]]) -> bool:
    if len(columns) < 4 or len(columns) % 2:
        return False
    return all(
        titles[n].text
        and titles[n + 1].text in ("", titles[n].text)
        and len(columns[n + 1]) >= _MIN_LIST_ROWS
        and not any(is_figure(cell.text) for cell in columns[n])
        and all(is_figure(cell.text) for cell in columns[n + 1])
        for n in range(0, len(columns), 2)
    )


def _part(rows: Sequence[Row], edges: Sequence[float]) -> list[list[Row]]:
    """Return the part of the rows that stands between each two edges."""
    return [
        [[it for it in row if left <= it.box.centre < right] for row in rows]
        for left, right in pairwise([-inf, *edges, inf])
    ]


def _read_in_turn(sides: Sequence[Sequence[Row]]) -> list[Line]:
    boxes = ([phrase.box for row in side for phrase in row] for side in sides)
    return [line for side in boxes for line in sort_by_position(side)]


def _touches(upright: Line, level: Line) -> bool:
    is_within = upright.top - _TOLERANCE < level.middle < upright.bottom + _TOLERANCE
    return is_within and level.left - _TOLERANCE < upright.centre < level.right + _TOLERANCE


def _are_separate_lists(left: Sequence[Row], right: Sequence[Row]) -> bool:
    """Tell whether each side has its own labels and figures, or entries that do not pair up."""
    sides = [[row for row in side if row] for side in (left, right)]
    for side in sides:
        # An entry is no figure, and does not begin as a wrapped line does.
        entries = [row for row in side if not (row[0].is_figure or row[0].box.text[0].islower())]
        if len(entries) < max(_MIN_LIST_ROWS, _MIN_ENTRY_SHARE * len(side)):
            return False
    have_figures = all(2 * sum(row[-1].is_figure for row in side) > len(side) for side in sides)
    one_sided = sum(not (first and second) for first, second in zip(left, right, strict=True))
    return have_figures or one_sided >= _MIN_ONE_SIDED_SHARE * len(left)
