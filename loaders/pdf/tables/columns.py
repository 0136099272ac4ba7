"""Find a table's columns from the white space between its phrases, and place phrases in them."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from ragkit.loaders.pdf.lines import Line, bounding_box
from ragkit.loaders.pdf.tables.phrases import MIN_NARROW_GAP, Phrase, Row, make_phrase

_MAX_RAGGED_EDGE = 0.3  # In line heights.
_USUAL_SPACE = 0.25  # Likewise.
_MIN_GAP_RATIO = 1.2  # The gap between two cells is wider than the spaces within them.


class Column(NamedTuple):
    left: float
    right: float

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2


Cells = dict[int, list[Phrase]]  # These are the phrases of a row, by column.


def find_columns(rows: Sequence[Row]) -> list[Column]:
    """Return the columns that rows fill. A phrase that runs over several does not join them.

    The fullest rows are laid down first, since they show the most gaps.
    """
    columns: list[Column] = []
    for row in sorted(rows, key=len, reverse=True):
        for box in (phrase.box for phrase in row):
            covered = covered_columns(box, columns)
            if not covered:
                columns = sorted([*columns, Column(box.left, box.right)])
            elif len(covered) == 1:
                left, right = columns[covered[0]]
                columns[covered[0]] = Column(min(left, box.left), max(right, box.right))
    return _join_alternating_columns(columns, rows)


def covered_columns(box: Line, columns: Sequence[Column]) -> list[int]:
    return [n for n, (left, right) in enumerate(columns) if left < box.right and box.left < right]


def nearest_column(box: Line, columns: Sequence[Column]) -> int:
    """Return the first column that a box overlaps, or else the one that it is closest to."""
    distances = [max(left - box.right, box.left - right, 0) for left, right in columns]
    return distances.index(min(distances))


def place_in_columns(row: Row, columns: Sequence[Column]) -> Cells:
    cells: Cells = {}
    for phrase in split_at_columns(row, columns):
        cells.setdefault(nearest_column(phrase.box, columns), []).append(phrase)
    return cells


def split_at_columns(row: Row, columns: Sequence[Column]) -> Row:
    """Cut the phrases that are really two cells with little space between them."""
    pieces = []
    for phrase in row:
        words, start = phrase.words, 0
        if len(words) > 1 and len(covered_columns(phrase.box, columns)) > 1:
            gaps = [after.left - before.right for before, after in pairwise(words)]
            space = median_low(gaps) if len(gaps) > 1 else 0
            for index, gap in enumerate(gaps, 1):
                before, after = make_phrase(words[start:index]), words[index]
                is_wide = gap > max(MIN_NARROW_GAP * after.height, 1.5 * min(gaps))
                are_figures = before.is_figure and make_phrase([after]).is_figure
                own = covered_columns(before.box, columns)
                if not own or (column := nearest_column(after, columns)) <= own[-1]:
                    continue
                rests = [bounding_box(words[index:end]) for end in range(index + 1, len(words) + 1)]
                is_aligned = gap > _MIN_GAP_RATIO * max(space, _USUAL_SPACE * after.height) and any(
                    _alignments(before.box, columns[own[-1]]) & _alignments(rest, columns[column])
                    for rest in rests
                )
                if is_wide or are_figures or is_aligned:
                    pieces.append(before)
                    start = index
        pieces.append(make_phrase(words[start:]) if start else phrase)
    return pieces


def _alignments(box: Line, column: Column) -> set[int]:
    """Return which of its left edge, its right edge and its centre a box shares with a column."""
    offsets = box.left - column.left, box.right - column.right, box.centre - column.centre
    return {n for n, offset in enumerate(offsets) if abs(offset) < _MAX_RAGGED_EDGE * box.height}


def _join_alternating_columns(columns: list[Column], rows: Sequence[Row]) -> list[Column]:
    """Join neighbours that no row fills both of, such as a label and an indented one."""
    filled: list[set[int]] = [set() for _ in columns]
    for number, row in enumerate(rows):
        for phrase in row:
            if len(covered := covered_columns(phrase.box, columns)) == 1:
                filled[covered[0]].add(number)
    while True:
        pairs = [n for n in range(len(columns) - 1) if not filled[n] & filled[n + 1]]
        if not pairs:
            return columns
        first = min(pairs, key=lambda n: columns[n + 1].left - columns[n].right)
        columns[first : first + 2] = [Column(columns[first].left, columns[first + 1].right)]
        filled[first : first + 2] = [filled[first] | filled[first + 1]]
