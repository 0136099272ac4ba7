"""Divide a page into the regions that are searched for tables, so that none runs over a gutter."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ragkit.loaders.pdf.graphics import Graphics
from ragkit.loaders.pdf.layout import sort_by_position
from ragkit.loaders.pdf.lines import Line, is_mid_sentence
from ragkit.loaders.pdf.tables.phrases import Row, find_rows, row_box

_MIN_PROSE_LINES = 3
_COLUMN_WIDTHS = (0.25, 0.52)  # A column of prose takes this share of the text's width.
_MIN_BLANK_BAND = 1.5  # In line heights. So much blank space across the page ends its columns.
_TOLERANCE = 3  # In points.
_MIN_LIST_ROWS = 3
_MIN_ENTRY_SHARE = 0.8
_MIN_ONE_SIDED_SHARE = 0.25


def split_at_gutters(rows: list[Row]) -> list[list[Row]]:
    """Return the columns of a page, where one of them holds prose, and the bands between them."""
    gutter = _find_gutter(rows)
    if gutter is None:
        return [rows]
    regions: list[list[Row]] = [[]]
    for band in _bands_clear_of(gutter, rows):
        sides = [
            [[phrase for phrase in row if (phrase.box.left < gutter) == is_left] for row in band]
            for is_left in (True, False)
        ]
        has_prose = any(sum(map(_is_prose_line, side)) >= _MIN_PROSE_LINES for side in sides)
        if has_prose and all(map(any, sides)):
            for side in sides:
                words = [word for row in side for phrase in row for word in phrase.words]
                regions += split_at_gutters(find_rows(words))
            regions.append([])
        else:
            regions[-1] += band
    return [region for region in regions if region]


def _is_prose_line(row: Row) -> bool:
    return len(row) == 1 and is_mid_sentence(row[0].box.text)


def _find_gutter(rows: list[Row]) -> float | None:
    """Return where a gutter runs beside a column of prose, if one does."""
    boxes = [phrase.box for row in rows for phrase in row]
    if not boxes:
        return None
    left, right = min(box.left for box in boxes), max(box.right for box in boxes)
    narrowest, widest = (share * (right - left) for share in _COLUMN_WIDTHS)
    prose = [it for it in boxes if narrowest < it.width < widest and is_mid_sentence(it.text)]
    starts = Counter(round(it.left) for it in prose if it.left > left + narrowest)
    for start, count in starts.most_common(1):
        if count >= _MIN_PROSE_LINES:
            return start - 2.0
    # The labels of a statement are also long, but few in a row begin in mid-sentence.
    ends = [
        lower.right
        for upper, lower in pairwise(prose)
        if lower.right < left + widest and lower.top - upper.bottom < lower.height / 2
    ]
    return max(ends) + 2 if len(ends) > _MIN_PROSE_LINES else None


def _bands_clear_of(gutter: float, rows: list[Row]) -> Iterator[list[Row]]:
    """Yield runs of rows. A row that crosses the gutter is a run of its own."""
    band: list[Row] = []
    for row in rows:
        crosses = any(phrase.box.left < gutter < phrase.box.right for phrase in row)
        box = row_box(row)
        if band and (crosses or box.top - row_box(band[-1]).bottom > _MIN_BLANK_BAND * box.height):
            yield band
            band = []
        if crosses:
            yield [row]
        else:
            band.append(row)
    yield band


def split_lists_at_rules(
    words: list[Line], graphics: Graphics
) -> tuple[list[list[Line]], list[Line]]:
    """Return the lines of lists that a lone upright rule parts, one list after the other.

    The words that are left come second.
    """
    blocks = []
    for rule in graphics.verticals:
        if sum(_touches(rule, level) for level in graphics.horizontals) > 1:
            continue
        beside = [word for word in words if rule.top < word.middle < rule.bottom]
        rows = find_rows(beside, [rule])
        left = [[it for it in row if it.box.centre < rule.centre] for row in rows]
        right = [[it for it in row if it.box.centre > rule.centre] for row in rows]
        if _are_separate_lists(left, right):
            sides = ([phrase.box for row in side for phrase in row] for side in (left, right))
            blocks.append([line for side in sides for line in sort_by_position(side)])
            words = [word for word in words if not rule.top < word.middle < rule.bottom]
    return blocks, words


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
