"""Put the lines of a page in reading order, by their positions.

Most pages are drawn in the order in which they are read, and that order knows what positions do
not, such as which lines make one cell. So it stands until the positions show it to be wrong.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

from ragkit.loaders.pdf.lines import (
    LINE_END_HYPHEN,
    Line,
    bounding_box,
    group_into_rows,
    horizontal_gap,
    is_mid_sentence,
    join_row,
    on_same_row,
)
from ragkit.loaders.pdf.table_rows import reassemble_rows

_Block = list[Line]  # These lines were drawn one under the other.

_FINAL_HYPHEN = re.compile(r"(?<=[^\W\d])-\Z")
_MAX_COLUMN_EDGES = 8  # Only so many of the commonest left edges are tried as a column's.
_MIN_PROSE_LINES = 2
_MIN_PROSE_SHARE = 0.35  # In prose, at least this share of the lines begin in mid-sentence.
_MIN_UPWARD_LINES = 3

# These distances are in line heights.
_MIN_COLUMN_OFFSET = 5  # A later column starts this far from the left margin.
_MIN_BLANK_BAND = 2  # So much blank space across the page ends a set of columns.
_MAX_BLOCK_STEP = 2.2  # The next line of a block is at most this far down.
_MAX_UPWARD_STEP = 4  # The next line of text that is drawn upward is at most this far up,
_MAX_UPWARD_SHIFT = 3  # and this far to the side.


def is_in_order(lines: Sequence[Line]) -> bool:
    """Tell whether each line is below the one before."""
    return all(upper.top + upper.bottom < 2 * lower.top for upper, lower in pairwise(lines))


def sort_into_reading_order(
    lines: list[Line], split_cells: Callable[[Line], list[Line]]
) -> list[Line]:
    """Return lines that come in drawing order in reading order. `split_cells` gives one's cells."""
    if is_in_order(lines):
        return lines
    never_goes_up = all(upper.top < lower.middle for upper, lower in pairwise(lines))
    lines = drop_overprints(lines)
    if never_goes_up:
        return _join_neighbours(lines)
    lines = _join_neighbours(reassemble_rows(lines, split_cells))
    bands = _group_into_bands(_group_into_blocks(_reverse_upward_runs(lines)))
    return [line for band in bands for block in _sort_columns(band) for line in block]


def insert_block(lines: list[Line], block: list[Line]) -> list[Line]:
    """Put a block, such as a table, after the nearest line above it, or else before one below."""
    box = bounding_box(block)
    in_column = [n for n, it in enumerate(lines) if it.left < box.right and box.left < it.right]
    above = [n for n in range(len(lines)) if lines[n].middle < block[0].middle]
    if nearby := [n for n in above if n in in_column]:
        at = max(nearby, key=lambda n: (round(lines[n].middle), n)) + 1
        # A title may stand to one side, on its own line between that one and the block.
        while at in above and lines[at].middle >= lines[at - 1].top:
            at += 1
    else:
        at = min(in_column, default=max(above, default=-1) + 1)
    return [*lines[:at], *block, *lines[at:]]


def sort_by_position(pieces: list[Line]) -> list[Line]:
    """Return pieces whose order tells nothing as lines: prose by column, and the rest by row."""
    return sort_by_column(pieces) or [join_row(row) for row in group_into_rows(pieces)]


def sort_by_column(pieces: list[Line]) -> list[Line] | None:
    """Return the lines column by column, or None if no gutter runs between prose and prose."""
    margin = min((piece.left for piece in pieces), default=0)
    inner = (piece for piece in pieces if piece.left > margin + _MIN_COLUMN_OFFSET * piece.height)
    edges = Counter(round(piece.left) for piece in inner if is_mid_sentence(piece.text))
    rows = group_into_rows(pieces)
    for edge, _ in edges.most_common(_MAX_COLUMN_EDGES):
        for start, end in _find_runs_clear_of(edge, rows):
            run = _flatten(rows[start:end])
            left = [piece for piece in run if _starts_before(piece, edge)]
            right = [piece for piece in run if not _starts_before(piece, edge)]
            if _is_prose(left) and _is_prose(right):
                return [
                    *sort_by_position(_flatten(rows[:start])),
                    *map(_mark_final_hyphen, sort_by_position(left) + sort_by_position(right)),
                    *sort_by_position(_flatten(rows[end:])),
                ]
    return None


def _flatten(rows: list[list[Line]]) -> list[Line]:
    return [piece for row in rows for piece in row]


def _is_prose(lines: Sequence[Line]) -> bool:
    mid_sentence = sum(is_mid_sentence(line.text) for line in lines)
    return mid_sentence >= max(_MIN_PROSE_LINES, _MIN_PROSE_SHARE * len(lines))


def _mark_final_hyphen(line: Line) -> Line:
    return line._replace(text=_FINAL_HYPHEN.sub(LINE_END_HYPHEN, line.text))


def _starts_before(piece: Line, edge: float) -> bool:
    return piece.left < edge - piece.height / 2  # The edge of a scanned column wavers.


def _find_runs_clear_of(edge: float, rows: list[list[Line]]) -> Iterator[tuple[int, int]]:
    """Yield ranges of rows. One ends at a row that crosses a column's edge, or at a blank band."""
    start = 0
    for index, row in enumerate(rows):
        if any(
            _starts_before(piece, edge) and piece.right > edge + piece.height / 2 for piece in row
        ):
            yield start, index
            start = index + 1
        elif index and row[0].top - rows[index - 1][0].bottom > _MIN_BLANK_BAND * row[0].height:
            yield start, index
            start = index
    yield start, len(rows)


def drop_overprints(lines: list[Line]) -> list[Line]:
    """Return the lines without the copies that fake bold or a shadow."""
    kept: list[Line] = []
    by_text: dict[str, list[Line]] = {}
    for line in lines:
        same_text = by_text.setdefault(line.text.rstrip(f"-{LINE_END_HYPHEN}"), [])
        if not same_text or not any(
            abs(line.left - other.left) < line.height / 4 and on_same_row(line, other)
            for other in same_text
        ):
            same_text.append(line)
            kept.append(line)
    return kept


def _join_neighbours(lines: list[Line]) -> list[Line]:
    """Join consecutive lines on one row, since PDFium may end a line between two cells."""
    joined = lines[:1]
    for line in lines[1:]:
        last = joined[-1]
        if horizontal_gap(last, line) > line.height / 2 and on_same_row(last, line):
            joined[-1] = join_row([last, line])
        else:
            joined.append(line)
    return joined


def _reverse_upward_runs(lines: list[Line]) -> list[Line]:
    """Reverse each run of three or more lines that were drawn from the bottom up."""
    runs = [lines[:1]]
    for last, line in pairwise(lines):
        is_above = line.height / 2 < last.middle - line.middle < _MAX_UPWARD_STEP * line.height
        if is_above and abs(line.left - last.left) < _MAX_UPWARD_SHIFT * line.height:
            runs[-1].append(line)
        else:
            runs.append([line])
    return _flatten([run[::-1] if len(run) >= _MIN_UPWARD_LINES else run for run in runs])


def _group_into_blocks(lines: list[Line]) -> list[_Block]:
    blocks: list[_Block] = []
    for line in lines:
        if blocks and 0 < line.middle - blocks[-1][-1].middle < _MAX_BLOCK_STEP * line.height:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _group_into_bands(blocks: list[_Block]) -> list[list[_Block]]:
    """Group blocks from the top, so that no band stands beside another or was drawn amid one."""
    tops = sorted(
        (min(line.middle - line.height / 4 for line in block), index)
        for index, block in enumerate(blocks)
    )
    side_by_side: list[list[int]] = []
    bottom = -math.inf
    for top, index in tops:
        if top > bottom:
            side_by_side.append([])
        side_by_side[-1].append(index)
        bottom = max(bottom, *(line.middle + line.height / 4 for line in blocks[index]))
    bands: list[range] = []
    for first, last in sorted((min(group), max(group)) for group in side_by_side):
        if bands and first < bands[-1].stop:
            bands[-1] = range(bands[-1].start, max(bands[-1].stop, last + 1))
        else:
            bands.append(range(first, last + 1))
    bands.sort(key=lambda band: min(blocks[index][0].middle for index in band))
    return [blocks[band.start : band.stop] for band in bands]


def _sort_columns(band: list[_Block]) -> list[_Block]:
    """Return a band's columns of prose from the left, whichever was drawn first."""
    column_of: dict[int, int] = {}
    column_count, right_edge = 0, -math.inf
    for box, index in sorted((bounding_box(block), index) for index, block in enumerate(band)):
        if box.left > right_edge:
            column_count += 1
        column_of[index] = column_count
        right_edge = max(right_edge, box.right)
    runs = [list(run) for _, run in groupby(range(len(band)), column_of.__getitem__)]
    if len(runs) > column_count:  # Footnotes, for one, may run through the columns on their own.
        return band
    runs.sort(key=lambda run: column_of[run[0]])
    columns = [[line for index in run for line in band[index]] for run in runs]
    return columns if all(map(_is_prose, columns)) else band
