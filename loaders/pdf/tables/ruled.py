"""Find the tables whose cells are framed by rules that cross."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from ragkit.loaders.pdf.graphics import Graphics
from ragkit.loaders.pdf.lines import Line, bounding_box, contains
from ragkit.loaders.pdf.tables.charts import is_chart
from ragkit.loaders.pdf.tables.columns import Cells, Column, find_columns, split_at_columns
from ragkit.loaders.pdf.tables.header import is_flush_with_next_line
from ragkit.loaders.pdf.tables.model import EMPTY, PageTable, make_cell
from ragkit.loaders.pdf.tables.phrases import Phrase, Row, find_rows, row_box
from ragkit.loaders.pdf.tables.wrapping import (
    cells_box,
    figure_columns,
    join_wrapped_lines,
    merge_cells,
)
from ragkit.loaders.tables.grid import Merge, count_header_rows

_TOLERANCE = 3  # In points. Rules that are this close touch, or are one edge.
_MAX_RULES = 1500  # A page with more of either kind is a drawing.
_MAX_CELL_LINES = 25  # A frame with more lines in one cell lays out the page.
_MIN_DENSITY = 0.2
_MIN_UNRULED_ROWS = 4
_MIN_FREE_LINES = 3
_MAX_OVERHANG = 0.3  # So much of a name may reach over the next column, where no rule parts them.


@dataclass(frozen=True)
class Frame:
    """A frame is a set of rules that touch each other."""

    horizontals: list[Line]
    verticals: list[Line]
    box: Line

    def has_wall(self, x: float, y: float) -> bool:
        return any(
            abs(it.centre - x) <= _TOLERANCE and it.top < y < it.bottom for it in self.verticals
        )

    def has_floor(self, x: float, top: float, bottom: float) -> bool:
        return any(top < it.middle < bottom and it.left < x < it.right for it in self.horizontals)


def find_ruled_tables(words: list[Line], graphics: Graphics) -> Iterator[PageTable]:
    taken: set[Line] = set()
    for frame in sorted(_find_frames(graphics), key=lambda it: it.box.width * it.box.height):
        inside = [word for word in words if contains(frame.box, word)]
        if not inside or taken.intersection(inside):
            continue
        for rows, grid in _find_grids(find_rows(inside, frame.verticals), frame):
            table = _build_table(rows, grid)
            if table and not is_chart(table, graphics):
                taken |= table.words
                yield table


def _find_frames(graphics: Graphics) -> Iterator[Frame]:
    horizontals, verticals = graphics.horizontals, graphics.verticals
    if max(len(horizontals), len(verticals)) > _MAX_RULES:
        return
    levels = [rule.middle for rule in horizontals]
    groups: list[tuple[set[int], list[Line]]] = []
    for vertical in verticals:
        first = bisect_left(levels, vertical.top - _TOLERANCE)
        last = bisect_right(levels, vertical.bottom + _TOLERANCE)
        touched = {
            n
            for n in range(first, last)
            if horizontals[n].left - _TOLERANCE
            < vertical.centre
            < horizontals[n].right + _TOLERANCE
        }
        joined = [group for group in groups if group[0] & touched]
        groups = [group for group in groups if not group[0] & touched]
        uprights = [vertical, *(rule for _, rules in joined for rule in rules)]
        groups.append((touched.union(*(numbers for numbers, _ in joined)), uprights))
    for numbers, uprights in groups:
        if numbers:
            level_rules = [horizontals[n] for n in sorted(numbers)]
            yield Frame(level_rules, uprights, bounding_box([*level_rules, *uprights]))


def _build_table(rows: list[Row], frame: Frame) -> PageTable | None:
    edges = _find_column_edges(rows, frame)
    columns = [Column(left, right) for left, right in pairwise(edges)]
    if len(columns) < 2:
        return None
    # The names of columns that no rule parts may stand as close as the words of one.
    filled_columns = find_columns(
        [row for row in rows if 2 * sum(it.is_figure for it in row) >= len(row) > 1]
    )
    rows = [split_at_columns(row, filled_columns) for row in rows]
    placed = [
        _place(row, [it for lower in rows[number + 1 : number + 3] for it in lower], edges, frame)
        for number, row in enumerate(rows)
    ]
    spans = {it: span for line in placed for it, span in line}
    lines = [_to_cells(line) for line in placed]
    body = _group_into_rows(lines, columns, frame)
    # A title above the grid and a note below it are often framed with it.
    while body and _is_across(body[0], spans, len(columns)):
        del body[0]
    while body and _is_across(body[-1], spans, len(columns)):
        del body[-1]
    words = frozenset(
        word for row in body for cell in row.values() for it in cell for word in it.words
    )
    if len(body) < 2 or any(len(cell) > _MAX_CELL_LINES for row in body for cell in row.values()):
        return None
    merges = _merge_downward(body, spans, frame)
    cells = [[make_cell(row.get(n, ())) for n in range(len(columns))] for row in body]
    header_rows = count_header_rows([[cell.text for cell in row] for row in cells], merges)
    for merge in merges:
        for row in range(merge.row, merge.row + merge.rows):
            for column in range(
                merge.column, merge.column + (merge.columns if row < header_rows else 1)
            ):
                if not cells[row][column].text:
                    cells[row][column] = cells[merge.row][merge.column]
    cells = [row for row in cells if any(cell.text for cell in row)]
    filled = sum(cell is not EMPTY for row in cells for cell in row)
    if sum(len(row) > 1 for row in body) < 2 or filled < _MIN_DENSITY * len(cells) * len(columns):
        return None
    return PageTable(cells, header_rows, columns, words)


def _find_grids(rows: list[Row], frame: Frame) -> Iterator[tuple[list[Row], Frame]]:
    """Yield the parts of a frame that have inner walls, since it may go round a whole page.

    A space between two rules that has no wall ends a part, unless it is only a title or a note.
    """
    left, right = frame.box.left + _TOLERANCE, frame.box.right - _TOLERANCE
    walls = [rule for rule in frame.verticals if left < rule.centre < right]
    levels = [it.middle for it in frame.horizontals if it.left < left and right < it.right]
    parts: list[list[Row]] = [[]]
    free: list[Row] = []
    for _, group in groupby(rows, lambda row: bisect_left(levels, row[0].box.middle)):
        band = list(group)
        # The boxes of a form may touch the frame, and have short sides.
        walled = sum(any(it.top < row[0].box.middle < it.bottom for it in walls) for row in band)
        if 2 * walled >= len(band) or len(band) < _MIN_FREE_LINES:
            parts[-1] += band
        else:
            parts.append([])
            free += band
    for part in filter(None, parts):
        # A grid that is only a header, or a few rows, is completed by the alignment of the rest.
        if _shares_columns(part, free) or _has_header_above(part, free):
            continue
        box = bounding_box(list(map(row_box, part)))
        uprights = [it for it in frame.verticals if it.top < box.bottom and box.top < it.bottom]
        yield part, Frame(frame.horizontals, uprights, frame.box) if free else frame


def _shares_columns(walled: list[Row], free: list[Row]) -> bool:
    """Tell whether most lines have no wall, and many of those have as many cells as the grid."""
    width = max(map(len, walled))
    alike = sum(len(row) > max(1, width / 2) for row in free)
    return len(free) > len(walled) and alike >= _MIN_UNRULED_ROWS


def _has_header_above(walled: list[Row], free: list[Row]) -> bool:
    """Tell whether a grid begins with figures, just under a line of several names."""
    first = row_box(walled[0])
    return any(it.is_figure for it in walled[0]) and any(
        len(row) > 1 and 0 < first.middle - row[0].box.middle < 2 * first.height for row in free
    )


def _find_column_edges(rows: list[Row], frame: Frame) -> list[float]:
    """Return the x of each rule between filled columns, and of each gap between figures."""
    walls = sorted({frame.box.left, frame.box.right, *(rule.centre for rule in frame.verticals)})
    edges = walls[:1]
    for left, right in pairwise(walls):
        within = [
            [it for it in row if left < it.box.left + 1 and it.box.right - 1 < right]
            for row in rows
        ]
        if not any(within):
            continue
        if len(edges) > 1 and left - edges[-1] > _TOLERANCE:
            edges[-1] = (
                edges[-1] if _count_walls(frame, edges[-1]) >= _count_walls(frame, left) else left
            )
        parted = [row for row in within if len(row) > 1 and row[-1].is_figure]
        if len(parted) > 1 and 2 * len(parted) >= sum(map(bool, within)):
            edges += ((a.right + b.left) / 2 for a, b in pairwise(find_columns(parted)))
        edges.append(right)
    has_inner_wall = any(_count_walls(frame, edge) for edge in edges[1:-1])
    return [*edges[:-1], walls[-1]] if has_inner_wall else []


def _count_walls(frame: Frame, x: float) -> float:
    """Return the length of the rules at an x."""
    return sum(rule.height for rule in frame.verticals if abs(rule.centre - x) <= _TOLERANCE)


def _place(row: Row, below: Row, edges: list[float], frame: Frame) -> list[tuple[Phrase, range]]:
    """Return each phrase with its columns, which are several where walls are missing beside it."""
    last = len(edges) - 2
    own = [min(max(bisect_right(edges, it.box.centre) - 1, 0), last) for it in row]
    placed = []
    for phrase, column in zip(row, own, strict=True):
        y, start, stop = phrase.box.middle, column, column + 1
        while start > 0 and not frame.has_wall(edges[start], y):
            start -= 1
        while stop <= last and not frame.has_wall(edges[stop], y):
            stop += 1
        is_shared = any(start <= other < stop and other != column for other in own)
        is_within = edges[column] < phrase.box.left and phrase.box.right < edges[column + 1]
        is_walled_elsewhere = all(_count_walls(frame, edge) for edge in edges[start + 1 : stop])
        is_own = is_within and (phrase.is_figure or (start == 0 and not is_walled_elsewhere))
        is_wrapped = stop - start > 1 and is_within and is_flush_with_next_line(phrase.box, below)
        if is_shared or is_own or is_wrapped:
            overhang = max(_TOLERANCE, _MAX_OVERHANG * phrase.box.width)
            start = min(max(bisect_right(edges, phrase.box.left + overhang) - 1, 0), column)
            stop = max(min(bisect_left(edges, phrase.box.right - overhang), last + 1), column + 1)
        placed.append((phrase, range(start, stop)))
    return placed


def _to_cells(line: list[tuple[Phrase, range]]) -> Cells:
    return merge_cells([{span.start: [phrase]} for phrase, span in line])


def _group_into_rows(lines: list[Cells], columns: Sequence[Column], frame: Frame) -> list[Cells]:
    """Return a row for each space between rules, or several where rules are left out."""
    levels = [rule.middle for rule in frame.horizontals]
    singles = sorted(
        (
            (bisect_left(levels, it.box.middle), number, column, it)
            for number, line in enumerate(lines)
            for column, cell in line.items()
            for it in cell
        ),
        key=lambda single: single[:2],
    )
    rows = []
    for _, members in groupby(singles, key=lambda single: single[0]):
        band = [
            merge_cells([{column: [phrase]} for *_, column, phrase in line])
            for _, line in groupby(members, key=lambda single: single[1])
        ]
        if _holds_several_rows(band, len(lines)):
            rows += join_wrapped_lines(band, columns, ())
        else:
            rows.append(merge_cells(band))
    return rows


def _holds_several_rows(band: list[Cells], total_lines: int) -> bool:
    labelled = [line for line in band if 0 in line and len(line) > 1]
    with_figures = [figures for line in band if (figures := figure_columns(line))]
    is_stacked = any(upper & lower for upper, lower in pairwise(with_figures))
    if is_stacked and (
        len(with_figures) > 2 or sum(bool(figure_columns(it)) for it in labelled) > 1
    ):
        return True
    return len(labelled) >= _MIN_UNRULED_ROWS and 2 * len(band) > total_lines


def _is_across(row: Cells, spans: dict[Phrase, range], width: int) -> bool:
    return list(row) == [0] and all(len(spans[phrase]) == width for phrase in row[0])


def _merge_downward(rows: list[Cells], spans: dict[Phrase, range], frame: Frame) -> list[Merge]:
    """Move the text of a cell that runs over rows to its top row. Return all merged cells."""
    boxes = list(map(cells_box, rows))
    merges: list[Merge] = []
    for column in sorted({column for row in rows for column in row}):
        phrases = [it for row in rows for it in row.get(column, ())]
        x = min(phrases, key=lambda it: len(spans[it])).box.centre
        starts = [0]
        for number, (upper, lower) in enumerate(pairwise(boxes), 1):
            has_rule = any(upper.middle < it.middle < lower.middle for it in frame.horizontals)
            if not has_rule or frame.has_floor(x, upper.middle, lower.middle):
                starts.append(number)
        for start, stop in pairwise([*starts, len(rows)]):
            cells = [(n, rows[n][column]) for n in range(start, stop) if column in rows[n]]
            are_apart = sum(any(it.is_figure for it in cell) for _, cell in cells) > 1 or (
                len(cells) == stop - start > 2
                and not any(c[0].box.text[0].islower() for _, c in cells)
            )
            if are_apart or len({spans[cell[0]] for _, cell in cells}) > 1:
                merges += (Merge(n, column, 1, len(spans[cell[0]])) for n, cell in cells)
            elif cells:
                whole = [it for n, _ in cells for it in rows[n].pop(column)]
                rows[start][column] = whole
                merges.append(Merge(start, column, stop - start, len(spans[whole[0]])))
    return [merge for merge in merges if merge.rows > 1 or merge.columns > 1]
