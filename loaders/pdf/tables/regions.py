"""Divide a page into the regions that are searched for tables, so that none runs over a gutter."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from ragkit.loaders.pdf.lines import is_mid_sentence
from ragkit.loaders.pdf.tables.phrases import Row, find_rows, row_box

_MIN_PROSE_LINES = 3
_COLUMN_WIDTHS = (0.25, 0.52)  # A column of prose takes this share of the text's width.
_MIN_BLANK_BAND = 1.5  # In line heights. So much blank space across the page ends its columns.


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
