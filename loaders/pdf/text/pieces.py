"""Cut a page's lines into words and into the pieces between wide gaps, and put them in order."""

import math
import re
from collections.abc import Mapping
from itertools import pairwise

from ragkit.loaders.pdf.layout import sort_by_column, sort_into_reading_order
from ragkit.loaders.pdf.lines import MIN_WIDE_GAP, WIDE_GAP, Line, find_runs
from ragkit.loaders.pdf.overlays import place_overlays
from ragkit.loaders.pdf.text.glyphs import is_garbled, read_pieces
from ragkit.loaders.pdf.text.text_page import Span, TextPage

_PAGE_NUMBER = re.compile(r"(?:[A-Z]?-)?\d+(?:/\d+|-)?|[ivx]+")
_FINAL_FIGURES = re.compile(r"\d[\d\W]*\Z")
_FINAL_FIGURES_LENGTH = 12  # So many of a line's last characters are searched for figures.
_MIN_COLUMN_WIDTH = 7  # In line heights.
_MIN_TWO_COLUMN_LENGTH = 40  # Only a line of more characters is searched for a gutter.
_MAX_FLAT_SHARE = 0.5
_GUTTER_SAMPLE = 6  # A page is judged by about this many lines.


def extract_lines(page: TextPage, added: Mapping[Line, str]) -> list[Line]:
    """Return a page's lines in reading order, with the words `added` as `place_overlays` does."""
    if _has_gutter(page):
        pieces = [piece for span in page.spans for piece in _split_at_gaps(page, *span)]
        if columns := sort_by_column([*pieces, *added]):
            return columns
    lines = list(page.lines)
    for index, line in enumerate(lines):
        if is_garbled(page, line) and (pieces := read_pieces(page, *page.spans[index])):
            lines[index] = _join_with_gaps(pieces)
    _set_page_numbers_apart(page, lines)
    spans = dict(zip(lines, page.spans, strict=True))

    def split_cells(line: Line) -> list[Line]:
        return _split_at_gaps(page, *spans[line]) if line in spans else [line]

    def split_words(line: Line) -> list[Line]:
        if page.is_mirrored:
            return split_cells(line)
        return [word for word, _ in _split_line(page, line, *spans[line])]

    return sort_into_reading_order(place_overlays(lines, added, split_words), split_cells)


def locate_words(
    page: TextPage, top: float = -math.inf, bottom: float = math.inf
) -> list[tuple[Line, Span]]:
    """Return each word between two levels with its span.

    A garbled line gives its pieces, each with the span of the whole line.
    """
    return [
        (word, span)
        for (start, end), line in zip(page.spans, page.lines, strict=True)
        if line.bottom >= top and line.top <= bottom
        for word, span in _split_line(page, line, start, end)
        if word.text.strip() and word.bottom > word.top
    ]


def has_wide_gap(page: TextPage, start: int, end: int) -> bool:
    ends = (at for first, last in page.find_words(start, end) for at in (first, last - 1))
    boxes = list(page.boxes(ends))
    return any(
        left - right > MIN_WIDE_GAP * max(bottom - top, next_bottom - next_top)
        for (_, top, right, bottom), (left, next_top, _, next_bottom) in zip(
            boxes[1::2], boxes[2::2], strict=False
        )
    )


def _split_line(page: TextPage, line: Line, start: int, end: int) -> list[tuple[Line, Span]]:
    if is_garbled(page, line) and (pieces := read_pieces(page, start, end)):
        return [(piece, (start, end)) for piece in pieces]
    if line.height > line.width and not page.is_upright(start):
        return [(line, (start, end))]  # Its words stand one over the other.
    spans = page.find_words(start, end)
    words = page.locate(spans)
    if page.is_mirrored:  # Its words stand in reverse, so only whole pieces can be sorted.
        spans = [(spans[run.start][0], spans[run.stop - 1][1]) for run in find_runs(words)]
        words = page.locate(spans)
    # The dots of a leader may be in a font with no height, and would make a row of their own.
    flat = line.height * _MAX_FLAT_SHARE
    return [
        (
            word._replace(top=line.top, bottom=line.bottom)
            if word.text == "." and word.height < flat
            else word,
            span,
        )
        for word, span in zip(words, spans, strict=True)
    ]


def _split_at_gaps(page: TextPage, start: int, end: int) -> list[Line]:
    """Return the pieces of a line between its wide gaps."""
    (line,) = page.locate([(start, end)])
    if is_garbled(page, line) and (pieces := read_pieces(page, start, end)):
        return pieces
    words = page.find_words(start, end)
    runs = find_runs(page.locate(words))
    return page.locate([(words[run.start][0], words[run.stop - 1][1]) for run in runs])


def _set_page_numbers_apart(page: TextPage, lines: list[Line]) -> None:
    """Mark the wide gaps of the top and bottom lines, since a page number is told by one."""
    if not lines:
        return
    tops = [line.top for line in lines]
    for index in {tops.index(min(tops)), tops.index(max(tops))}:
        words = lines[index].text.split()
        if len(words) > 1 and any(map(_PAGE_NUMBER.fullmatch, (words[0], words[-1]))):
            lines[index] = _join_with_gaps(_split_at_gaps(page, *page.spans[index]))


def _has_gutter(page: TextPage) -> bool:
    """Return whether two lines in a sample run across columns."""
    long = [(start, end) for start, end in page.spans if end - start > _MIN_TWO_COLUMN_LENGTH]
    sample = long[:: 1 + len(long) // _GUTTER_SAMPLE]
    return sum(_crosses_gutter(page, *span) for span in sample) >= 2


def _crosses_gutter(page: TextPage, start: int, end: int) -> bool:
    """Return whether a line has a wide gap with room for a column on each side."""
    if _FINAL_FIGURES.search(page.text, end - _FINAL_FIGURES_LENGTH, end):
        return False  # It is a table's row, which has gaps of its own.
    runs = sorted(page.runs(start, end))
    if len(runs) < 2:
        return False
    height = max(run.height for run in runs)
    min_x = runs[0].left + _MIN_COLUMN_WIDTH * height
    max_x = runs[-1].right - _MIN_COLUMN_WIDTH * height
    return any(
        after.left - before.right > height and min_x < before.right and after.left < max_x
        for before, after in pairwise(runs)
    )


def _join_with_gaps(pieces: list[Line]) -> Line:
    return pieces[0]._replace(
        text=WIDE_GAP.join(piece.text for piece in pieces),
        left=min(piece.left for piece in pieces),
        right=max(piece.right for piece in pieces),
    )
