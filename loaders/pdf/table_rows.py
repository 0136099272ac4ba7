"""Reassemble the rows of a table that was drawn column by column, or out of order.

A row is scattered when its cells were drawn far apart, amid the cells of other rows.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise

from ragkit.loaders.pdf.lines import Line, group_into_rows, is_mid_sentence, join_row

# This matches $4.50, 06/22/2015, 12 kg, and a label that ends in a colon.
_FIGURE_OR_LABEL = re.compile(r"[^\w]*\d[\d\W]*[A-Za-z]{0,3}|.+:")
_INDEX_ENTRY = re.compile(r".*(?:[^\W\d], |\. ?\. ?)\d[\d, –-]*")

_MIN_ROWS = 3
_MAX_ROW_STEP = 3  # The next scattered row of a table is at most this many rows further down.
_MIN_FIGURE_SHARE = 0.6  # This share of rows with a figure or a label makes a table.
# Two addresses or wrapped cells also stand side by side, so words alone take more evidence.
_MIN_TERSE_ROWS = 6
_MIN_TERSE_SHARE = 0.8


def reassemble_rows(lines: list[Line], split_cells: Callable[[Line], list[Line]]) -> list[Line]:
    """Replace each scattered table with a line for each row, where its first cell was drawn.

    `lines` are in drawing order, and `split_cells` gives the cells of one.
    """
    if len(lines) - len(group_into_rows(lines)) < _MIN_ROWS:
        return lines
    mid_sentence = [is_mid_sentence(line.text) for line in lines]
    draw_order = {}  # It holds only the lines that are no part of a paragraph or an index.
    for index, line in enumerate(lines):
        in_paragraph = sum(mid_sentence[max(index - 2, 0) : index + 3]) >= 2
        if not in_paragraph and not _INDEX_ENTRY.fullmatch(line.text):
            draw_order[line] = index
    replacements: dict[Line, list[Line]] = {}
    for table in _find_scattered_tables(group_into_rows(list(draw_order)), draw_order):
        cells = [cell for row in table for cell in row]
        replacements |= {cell: [] for cell in cells}
        rows = [join_row([cell for line in row for cell in split_cells(line)]) for row in table]
        replacements[min(cells, key=draw_order.__getitem__)] = rows
    return [new for line in lines for new in replacements.get(line, [line])]


def _find_scattered_tables(
    rows: list[list[Line]], draw_order: dict[Line, int]
) -> Iterator[list[list[Line]]]:
    """Yield the rows of each run of scattered rows that looks like a table."""
    previous_end = 0
    for run in _find_scattered_runs(rows, draw_order):
        if not _is_table([rows[index] for index in run]):
            continue
        start, end = max(run[0], previous_end), run[-1] + 1
        # Where the drawing turns round, the cells of a row do come one after another.
        if start > previous_end and len(rows[start - 1]) > 1:
            start -= 1
        if end < len(rows) and len(rows[end]) > 1:
            end += 1
        yield rows[start:end]
        previous_end = end


def _find_scattered_runs(rows: list[list[Line]], draw_order: dict[Line, int]) -> list[list[int]]:
    """Return the indexes of scattered rows, in runs of neighbours that were drawn interleaved."""
    positions = [sorted(draw_order[cell] for cell in row) for row in rows]
    runs: list[list[int]] = []
    for index, current in enumerate(positions):
        if current[-1] - current[0] <= len(current):
            continue
        if runs and index - runs[-1][-1] <= _MAX_ROW_STEP:
            above = positions[runs[-1][-1]]
            if current[0] < above[-1] and above[0] < current[-1]:
                runs[-1].append(index)
                continue
        runs.append([index])
    return runs


def _is_table(rows: list[list[Line]]) -> bool:
    """Return whether these rows line up, and mostly hold figures, labels or terse entries."""
    if len(rows) < _MIN_ROWS or not _has_aligned_column(rows):
        return False
    with_figure = sum(any(_FIGURE_OR_LABEL.fullmatch(cell.text) for cell in row) for row in rows)
    if with_figure >= _MIN_FIGURE_SHARE * len(rows):
        return True
    return sum(map(_is_terse, rows)) >= max(_MIN_TERSE_ROWS, _MIN_TERSE_SHARE * len(rows))


def _is_terse(row: list[Line]) -> bool:
    """Return whether every cell begins as an entry does, and the cells are many or short."""
    if not all(cell.text[0].isalnum() and not cell.text[0].islower() for cell in row):
        return False
    return len(row) > 2 or all(cell.text.count(" ") < 3 for cell in row)


def _has_aligned_column(rows: list[list[Line]]) -> bool:
    """Return whether most rows have a later cell in one column, unlike the parts of formulas."""
    alignments = Counter[tuple[str, int]]()
    for row in rows:
        for before, cell in pairwise(sorted(row, key=lambda cell: cell.left)):
            if abs(cell.left - before.right) > cell.height / 4:
                alignments["left", round(cell.left)] += 1
                alignments["right", round(cell.right)] += 1
                alignments["centre", round(cell.left + cell.right)] += 1
    return max(alignments.values(), default=0) >= max(_MIN_ROWS, len(rows) / 2)
