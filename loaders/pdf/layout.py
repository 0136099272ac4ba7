"""Puts the lines of a page in reading order, by where they stand.

Most pages are drawn in the order in which they are read, and that order knows what positions do
not, such as which lines make one cell. So it stands until the positions show it to be wrong.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

SPLIT = "\ufffe"  # PDFium's mark for a hyphen that ended a line
GAP = "\t"  # stands for a space much wider than those between words

_HYPHEN = re.compile(r"(?<=[^\W\d])-\Z")
_FIGURE = re.compile(r"[^\w]*\d[\d\W]*[A-Za-z]{0,3}|.+:")  # $4.50, 06/22/2015, 12 kg, or a label
_INDEX_ENTRY = re.compile(r".*(?:[^\W\d], |\. ?\. ?)\d[\d, –-]*")
_IDEOGRAPHS = re.compile("[\u3040-\u9fff]{8}")


class Line(NamedTuple):
    """Text on one baseline. It reads from `left` to `right`, and the next line is further down.

    A turned or right-to-left page is turned or mirrored to make that so. This is a tuple because
    a manual has tens of thousands.
    """

    text: str
    left: float = 0
    top: float = 0
    right: float = 0
    bottom: float = 0

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


def in_reading_order(drawn: list[Line], cut: Callable[[Line], list[Line]]) -> list[Line]:
    """For lines in the order in which they were drawn. `cut` gives the cells of one."""
    if all(upper.top + upper.bottom < 2 * lower.top for upper, lower in pairwise(drawn)):
        return drawn
    if all(upper.top < lower.middle for upper, lower in pairwise(drawn)):  # it never goes back up
        return _with_neighbours_joined(_printed_once(drawn))
    lines = _with_neighbours_joined(_with_rows_whole(_printed_once(drawn), cut))
    blocks = _blocks(_downward(lines))
    return [line for band in _bands(blocks) for block in _across(band) for line in block]


def by_position(pieces: list[Line]) -> list[Line]:
    """For pieces whose order tells nothing: column by column where there is prose, else by rows."""
    return in_columns(pieces) or [joined(row) for row in rows(pieces)]


def in_columns(pieces: list[Line]) -> list[Line] | None:
    """The lines column by column, if somewhere a gutter runs between prose and prose."""
    margin = min((piece.left for piece in pieces), default=0)
    inner = (piece for piece in pieces if piece.left > margin + 5 * piece.height)
    edges = Counter(round(piece.left) for piece in inner if flows(piece.text))
    all_rows = rows(pieces)
    for edge, _ in edges.most_common(8):
        for start, end in _runs_clear_of(edge, all_rows):
            above, run, below = (
                [piece for row in part for piece in row]
                for part in (all_rows[:start], all_rows[start:end], all_rows[end:])
            )
            sides = [[p for p in run if _starts_before(p, edge) == left] for left in (True, False)]
            if all(map(_is_prose, sides)):
                columns = [_hyphen_marked(line) for side in sides for line in by_position(side)]
                return [*by_position(above), *columns, *by_position(below)]
    return None


def rows(lines: Sequence[Line]) -> list[list[Line]]:
    """The lines that stand side by side, from the top."""
    found: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.middle):
        if found and _level(found[-1][0], line):
            found[-1].append(line)
        else:
            found.append([line])
    return found


def joined(row: Sequence[Line]) -> Line:
    *cells, last = sorted(row, key=lambda line: line.left)
    return _around(row, GAP.join([*(cell.text.replace(SPLIT, "-") for cell in cells), last.text]))


def text_of(lines: Sequence[Line]) -> str:
    """A line that ends in half a word runs on into the line that has the rest."""
    parts = [f"{line.text}\n" for line in lines]
    for index, line in enumerate(lines):
        if line.text.endswith(SPLIT):
            rest = lines[index + 1] if index + 1 < len(lines) else Line("")
            runs_on = rest.text[:1].islower() or 0 < rest.middle - line.middle < 2.5 * line.height
            parts[index] = line.text if runs_on else f"{line.text[:-1]}-\n"
    return "".join(parts)


def flows(text: str) -> bool:
    """Whether this looks like a line from the middle of a sentence, which a cell seldom does."""
    if _IDEOGRAPHS.search(text):
        return True
    return text[:1].isalpha() and not text[0].isupper() and text.count(" ") >= 3


def _is_prose(lines: Sequence[Line]) -> bool:
    return sum(flows(line.text) for line in lines) >= max(2, 0.35 * len(lines))


def _level(one: Line, other: Line) -> bool:
    return abs(one.middle - other.middle) < min(one.height, other.height) / 2


def _around(lines: Sequence[Line], text: str = "") -> Line:
    _, lefts, tops, rights, bottoms = zip(*lines, strict=True)
    return Line(text, min(lefts), min(tops), max(rights), max(bottoms))


def _hyphen_marked(line: Line) -> Line:
    return line._replace(text=_HYPHEN.sub(SPLIT, line.text))


def _starts_before(piece: Line, edge: float) -> bool:
    return piece.left < edge - piece.height / 2  # the edge of a scanned column wavers


def _runs_clear_of(edge: float, all_rows: list[list[Line]]) -> Iterator[tuple[int, int]]:
    """A run ends at a row that crosses a column's edge, or at a blank band across the page."""
    start = 0
    for index, row in enumerate(all_rows):
        if any(
            _starts_before(piece, edge) and piece.right > edge + piece.height / 2 for piece in row
        ):
            yield start, index
            start = index + 1
        elif index and row[0].top - all_rows[index - 1][0].bottom > 2 * row[0].height:
            yield start, index
            start = index
    yield start, len(all_rows)


def _printed_once(lines: list[Line]) -> list[Line]:
    """Without the copies that fake bold or a shadow."""
    kept: list[Line] = []
    seen: dict[str, list[Line]] = {}
    for line in lines:
        same = seen.setdefault(line.text.rstrip(f"-{SPLIT}"), [])
        if not same or not any(
            _level(line, it) and abs(line.left - it.left) < line.height / 4 for it in same
        ):
            same.append(line)
            kept.append(line)
    return kept


def _with_rows_whole(drawn: list[Line], cut: Callable[[Line], list[Line]]) -> list[Line]:
    """A table that was not drawn row by row is put together, where its first cell was drawn."""
    if len(drawn) - len(rows(drawn)) < 3:
        return drawn
    flowing = [flows(line.text) for line in drawn]
    place = {  # of each line that is no part of a paragraph
        line: index
        for index, line in enumerate(drawn)
        if sum(flowing[max(index - 2, 0) : index + 3]) < 2 and not _INDEX_ENTRY.fullmatch(line.text)
    }
    instead: dict[Line, list[Line]] = {}
    for table in _torn_tables(rows(list(place)), place):
        cells = [cell for row in table for cell in row]
        instead |= {cell: [] for cell in cells}
        whole = [joined([cell for line in row for cell in cut(line)]) for row in table]
        instead[min(cells, key=place.__getitem__)] = whole
    return [line for each in drawn for line in instead.get(each, [each])]


def _torn_tables(all_rows: list[list[Line]], place: dict[Line, int]) -> Iterator[list[list[Line]]]:
    """Runs of rows whose cells were drawn far apart, and amid those of the other rows."""
    drawn = [sorted(place[cell] for cell in row) for row in all_rows]
    runs: list[list[int]] = []
    for index, places in enumerate(drawn):
        if places[-1] - places[0] <= len(places):
            continue
        above = drawn[runs[-1][-1]] if runs and index - runs[-1][-1] <= 3 else None
        if above and places[0] < above[-1] and above[0] < places[-1]:
            runs[-1].append(index)
        else:
            runs.append([index])
    floor = 0
    for run in runs:
        if _is_table([all_rows[index] for index in run]):
            start, end = max(run[0], floor), run[-1] + 1
            # Where the drawing turns round, the cells of a row do come one after another.
            start -= start > floor and len(all_rows[start - 1]) > 1
            end += end < len(all_rows) and len(all_rows[end]) > 1
            yield all_rows[start:end]
            floor = end


def _is_table(torn: list[list[Line]]) -> bool:
    """Two addresses or wrapped cells also stand side by side, so words alone take more rows."""
    if len(torn) < 3 or not _lines_up(torn):
        return False
    with_figure = sum(any(_FIGURE.fullmatch(cell.text) for cell in row) for row in torn)
    if with_figure >= 0.6 * len(torn):
        return True
    terse = sum(
        all(cell.text[0].isalnum() and not cell.text[0].islower() for cell in row)
        and (len(row) > 2 or all(cell.text.count(" ") < 3 for cell in row))
        for row in torn
    )
    return terse >= max(6, 0.8 * len(torn))


def _lines_up(torn: list[list[Line]]) -> bool:
    """Whether most rows have a later cell in one column, which the parts of formulas do not."""
    marks = Counter(
        mark
        for row in torn
        for before, cell in pairwise(sorted(row, key=lambda cell: cell.left))
        if abs(cell.left - before.right) > cell.height / 4
        for mark in enumerate(round(x) for x in (cell.left, cell.right, cell.left + cell.right))
    )
    return max(marks.values(), default=0) >= max(3, len(torn) / 2)


def _with_neighbours_joined(lines: list[Line]) -> list[Line]:
    """PDFium may end a line between two cells of a row."""
    whole = lines[:1]
    for line in lines[1:]:
        last = whole[-1]
        gap = max(line.left - last.right, last.left - line.right)
        if gap > line.height and _level(last, line):
            whole[-1] = joined([last, line])
        else:
            whole.append(line)
    return whole


def _downward(lines: list[Line]) -> list[Line]:
    """Three or more lines that were drawn from the bottom up are put the right way round."""
    runs = [lines[:1]]
    for last, line in pairwise(lines):
        above = line.height / 2 < last.middle - line.middle < 4 * line.height
        if above and abs(line.left - last.left) < 3 * line.height:
            runs[-1].append(line)
        else:
            runs.append([line])
    return [line for run in runs for line in (run[::-1] if len(run) > 2 else run)]


def _blocks(lines: list[Line]) -> list[list[Line]]:
    """Lines that were drawn one under the other."""
    blocks: list[list[Line]] = []
    for line in lines:
        if blocks and 0 < line.middle - blocks[-1][-1].middle < 2.2 * line.height:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _bands(blocks: list[list[Line]]) -> list[list[list[Line]]]:
    """The blocks in groups from the top. No group stands beside another, or was drawn amid one."""
    spans = sorted(
        (min(line.middle - line.height / 4 for line in block), index)
        for index, block in enumerate(blocks)
    )
    beside: list[list[int]] = []
    floor = float("-inf")
    for top, index in spans:
        if top > floor:
            beside.append([])
        beside[-1].append(index)
        floor = max(floor, *(line.middle + line.height / 4 for line in blocks[index]))
    ranges: list[range] = []
    for first, last in sorted((min(band), max(band)) for band in beside):
        if ranges and first < ranges[-1].stop:
            ranges[-1] = range(ranges[-1].start, max(ranges[-1].stop, last + 1))
        else:
            ranges.append(range(first, last + 1))
    ranges.sort(key=lambda indexes: min(blocks[index][0].middle for index in indexes))
    return [blocks[indexes.start : indexes.stop] for indexes in ranges]


def _across(band: list[list[Line]]) -> list[list[Line]]:
    """Columns of prose from the left, whichever was drawn first."""
    column_of: dict[int, int] = {}
    column, edge = 0, float("-inf")
    for box, index in sorted((_around(block), index) for index, block in enumerate(band)):
        column += box.left > edge
        column_of[index], edge = column, max(edge, box.right)
    runs = [list(run) for _, run in groupby(range(len(band)), column_of.__getitem__)]
    if len(runs) > column:  # as when footnotes run through the columns on their own
        return band
    runs.sort(key=lambda run: column_of[run[0]])
    columns = [[line for index in run for line in band[index]] for run in runs]
    return columns if all(map(_is_prose, columns)) else band
