"""Cut a page's lines into words and into the pieces between wide gaps, and put them in order."""

import math
import re
from collections.abc import Container, Mapping
from itertools import pairwise

from ragkit.loaders.pdf.layout import is_in_order, sort_by_column, sort_into_reading_order
from ragkit.loaders.pdf.lines import WIDE_GAP, Line, find_runs
from ragkit.loaders.pdf.overlays import place_overlays
from ragkit.loaders.pdf.text.glyphs import is_garbled, read_pieces, repeats_at_an_end
from ragkit.loaders.pdf.text.text_page import Span, TextPage

_PAGE_NUMBER = r"(?:(?:[A-Z]?-)?\d+(?:/\d+|-)?|[ivx]+)"
_FIRST_NUMBER = re.compile(rf"{_PAGE_NUMBER}( +)")
_LAST_NUMBER = re.compile(rf"( +){_PAGE_NUMBER}\Z")
_FINAL_FIGURES = re.compile(r"\d[\d\W]*\Z")
_FINAL_FIGURES_LENGTH = 12  # So many of a line's last characters are searched for figures.
_MIN_COLUMN_WIDTH = 7  # In line heights.
_MIN_TWO_COLUMN_LENGTH = 40  # Only a line of more characters is searched for a gutter.
_OUTER_LINES = 2  # So many at the top and at the bottom may be running lines.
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
    _mend_outer_lines(page, lines)
    if not added and is_in_order(lines):
        return lines
    spans = dict(zip(lines, page.spans, strict=True))

    def split_cells(line: Line) -> list[Line]:
        return _split_at_gaps(page, *spans[line]) if line in spans else [line]

    def split_words(line: Line) -> list[Line]:
        if page.is_mirrored:
            return split_cells(line)
        return [word for word, _ in _split_line(page, line, *spans[line])]

    return sort_into_reading_order(place_overlays(lines, added, split_words), split_cells)


def locate_words(
    page: TextPage, top: float = -math.inf, bottom: float = math.inf, whole: Container[Line] = ()
) -> list[tuple[Line, Span]]:
    """Return each word between two levels with its span.

    A garbled line gives its pieces, each with the span of the line. Those in `whole` are not cut.
    """
    return [
        (word, span)
        for (start, end), line in zip(page.spans, page.lines, strict=True)
        if line.bottom >= top and line.top <= bottom
        for word, span in (
            [(line, (start, end))] if line in whole else _split_line(page, line, start, end)
        )
        if word.text.strip() and word.bottom > word.top
    ]


def _split_line(page: TextPage, line: Line, start: int, end: int) -> list[tuple[Line, Span]]:
    if pieces := _read_if_garbled(page, line, start, end):
        return [(piece, (start, end)) for piece in pieces]
    if line.height > line.width and not page.is_upright(start):
        return [(line, (start, end))]  # Its words stand one over the other.
    spans = page.find_words(start, end)
    words = page.locate(spans)
    if page.is_mirrored:  # Its words stand in reverse, so only whole pieces can be sorted.
        spans = [(spans[run.start][0], spans[run.stop - 1][1]) for run in find_runs(words)]
        words = page.locate(spans)
    if ". ." in line.text:  # Its dots may be in a font with no height, and make a row of their own.
        _, _, top, _, bottom = line
        words = [
            it._replace(top=top, bottom=bottom)
            if it.text == "." and it.height < line.height / 2
            else it
            for it in words
        ]
    return list(zip(words, spans, strict=True))


def _split_at_gaps(page: TextPage, start: int, end: int) -> list[Line]:
    """Return the pieces of a line between its wide gaps."""
    words = page.find_words(start, end)
    line, *located = page.locate([(start, end), *words])
    if pieces := _read_if_garbled(page, line, start, end):
        return pieces
    runs = find_runs(located)
    return page.locate([(words[run.start][0], words[run.stop - 1][1]) for run in runs])


def _mend_outer_lines(page: TextPage, lines: list[Line]) -> None:
    """Undo fake bold in running lines, and mark their wide gaps, which tell a page's number."""
    downward = sorted(range(len(lines)), key=[line.top for line in lines].__getitem__)
    for index in {*downward[:_OUTER_LINES], *downward[-_OUTER_LINES:]}:
        line, span = lines[index], page.spans[index]
        if repeats_at_an_end(line.text):
            lines[index] = _join_with_gaps(_split_at_gaps(page, *span))
        elif index in (downward[0], downward[-1]) and not is_garbled(page, line):
            lines[index] = _set_page_number_apart(page, line, *span)


def _set_page_number_apart(page: TextPage, line: Line, start: int, end: int) -> Line:
    """Mark a wide gap after a number that begins a line, and before one that ends it."""
    text = line.text
    if (first := _FIRST_NUMBER.match(page.text, start, end)) and _is_wide(page, *first.span(1)):
        text = text.replace(" ", WIDE_GAP, 1)
    if (last := _LAST_NUMBER.search(page.text, start, end)) and _is_wide(page, *last.span(1)):
        text = WIDE_GAP.join(text.rsplit(" ", 1))
    return line._replace(text=text)


def _is_wide(page: TextPage, start: int, end: int) -> bool:
    """Tell whether a span of white space is a wide gap."""
    return len(find_runs(page.locate([(start - 1, start), (end, end + 1)]))) > 1


def _read_if_garbled(page: TextPage, line: Line, start: int, end: int) -> list[Line]:
    is_doubtful = is_garbled(page, line) or repeats_at_an_end(line.text)
    return read_pieces(page, start, end) if is_doubtful else []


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
