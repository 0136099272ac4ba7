"""Find a table's columns from the white space between its phrases, and place phrases in them."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from ragkit.loaders.pdf.lines import Line, bounding_box
from ragkit.loaders.pdf.tables.phrases import MIN_NARROW_GAP, Phrase, Row, make_phrase

# These distances are in line heights.
_MAX_RAGGED_EDGE = 0.3
_MAX_EXACT_OFFSET = 0.06
_USUAL_SPACE = 0.25

_MIN_GAP_RATIO = 1.2  # The gap between two cells is mostly wider than the spaces within them.
_MAX_NAME_WORDS = 6  # In a longer phrase, some word is aligned by chance.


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
                own = covered_columns(before.box, columns)
                if not own or (column := nearest_column(after, columns)) <= own[-1]:
                    continue
                is_wide = gap > max(MIN_NARROW_GAP * after.height, 1.5 * min(gaps))
                are_figures = before.is_figure and make_phrase([after]).is_figure
                offset = _misalignment(before.box, words[index:], columns[own[-1]], columns[column])
                if gap > _MIN_GAP_RATIO * max(space, _USUAL_SPACE * after.height):
                    is_aligned = offset < _MAX_RAGGED_EDGE * after.height
                else:  # With only a space between them, it takes short names, exactly aligned.
                    are_names = len(words) <= _MAX_NAME_WORDS and not after.text[0].islower()
                    is_aligned = are_names and offset < _MAX_EXACT_OFFSET * after.height
                if is_wide or are_figures or is_aligned:
                    pieces.append(before)
                    start = index
        pieces.append(make_phrase(words[start:]) if start else phrase)
    return pieces


def _misalignment(before: Line, rest: Sequence[Line], own: Column, following: Column) -> float:
    """Return how far a box, and the first of the next words, are from one alignment in columns."""
    afters = (bounding_box(rest[:count]) for count in range(1, _MAX_NAME_WORDS + 1))
    return min(
        max(abs(first), abs(second))
        for after in afters
        for first, second in zip(_offsets(before, own), _offsets(after, following), strict=True)
    )


def _offsets(box: Line, column: Column) -> tuple[float, float, float]:
    return box.left - column.left, box.centre - column.centre, box.right - column.right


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
