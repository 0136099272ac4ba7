"""Find the lines that may be a table's rows. Most pages have none, and need no measuring."""

import re
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter

from ragkit.loaders.pdf.lines import MIN_WIDE_GAP, Line, on_same_row
from ragkit.loaders.pdf.text.text_page import Span, TextPage

_INDEX_ENTRY_END = re.compile(r"\. ?\. ?(?:\d{1,4}|[ivx]{1,6})(?:[,–-] ?\d{1,4})*,?\r?$", re.M)
_MIN_INDEX_SHARE = 0.3
_CODE = re.compile(r"<-|[{};]|^[>#]|  ?##? |[a-z]\([a-z\"]")
_FIGURE = re.compile(r"(?<!\S)\W{0,2}\d")
_FINAL_FIGURES = re.compile(r"(?: \(?\d[\d.,]*\)?){3}\Z")
_MIN_ROWS_OF_WORDS = 3
_MIN_PROSE_SPACES = 9
_MIN_CODE_LENGTH = 8
_MAX_ROW_DISTANCE = 8  # In line heights.
_MAX_LETTER_WIDTH = 0.62  # In line heights. A line that is wider for each letter may have gaps,
_MAX_WIDTH_RATIO = 1.15  # and so may one that is this much wider than the page's narrower lines.


def is_index(page: TextPage) -> bool:
    """Tell whether a page is contents or an index, with dots that lead to page numbers."""
    return len(_INDEX_ENTRY_END.findall(page.text)) >= _MIN_INDEX_SHARE * len(page.spans)


def find_rows_with_gaps(page: TextPage, *, has_rules: bool) -> list[Line]:
    """Return the lines that have a wide gap or a neighbour, and are near others that do."""
    if not (lines := page.lines):
        return []
    widths = [
        (right - left) / (len(it) * (bottom - top) or 1) for it, left, top, right, bottom in lines
    ]
    limit = min(_MAX_LETTER_WIDTH, _MAX_WIDTH_RATIO * sorted(widths)[len(widths) // 4])
    downward = sorted(lines, key=attrgetter("top"))
    has_header = len(lines) > 1 and downward[1].top - downward[0].bottom > downward[0].height
    wide = {
        span: line
        for line, span, width in zip(lines, page.spans, widths, strict=True)
        if width > limit and " " in line.text and not _CODE.search(line.text)
        if not (has_header and line is downward[0])
    }
    typed = _find_typed_words(
        page, [span for span, it in wide.items() if _is_long_without_figures(it)]
    )
    rows = [line for span, line in wide.items() if span not in typed and _has_wide_gap(page, *span)]
    if has_rules:  # Between rules, columns of figures may stand as close as words.
        rows += (line for line in lines if _FINAL_FIGURES.search(line.text))
    rows += (b for a, b in pairwise(downward) if b.top < a.bottom and on_same_row(a, b))
    runs: list[list[Line]] = []
    for row in sorted(rows, key=attrgetter("top")):
        if not runs or row.top - runs[-1][-1].top > _MAX_ROW_DISTANCE * runs[-1][-1].height:
            runs.append([])
        runs[-1].append(row)
    return [line for run in runs if _may_be_table(run) for line in run]


def find_prose(page: TextPage, signs: Sequence[Line]) -> set[Line]:
    """Return the long lines of words that are level with no sign of a table, and are no row."""
    return {
        line
        for line in page.lines
        if line.text.count(" ") >= _MIN_PROSE_SPACES
        and not _FIGURE.search(line.text)
        and not any(sign.top < line.bottom and line.top < sign.bottom for sign in signs)
        and line.width < _MAX_LETTER_WIDTH * line.height * len(line.text)
    }


def _is_long_without_figures(line: Line) -> bool:
    is_latin = line.text.isascii()  # Chinese letters all have one width too.
    return is_latin and len(line.text) >= _MIN_CODE_LENGTH and not _FIGURE.search(line.text)


def _find_typed_words(page: TextPage, spans: list[Span]) -> set[Span]:
    """Return the lines whose outer letters have one width. Without figures, those are code."""
    offsets = [at for start, end in spans for at in (start, start + 1, end - 2, end - 1)]
    widths = [round(right - left, 1) for left, _, right, _ in page.boxes(offsets)]
    return {span for n, span in enumerate(spans) if len({*widths[4 * n : 4 * n + 4]} - {0}) == 1}


def _may_be_table(run: list[Line]) -> bool:
    rows = 1 + sum(lower.top - upper.top > upper.height / 2 for upper, lower in pairwise(run))
    return rows >= _MIN_ROWS_OF_WORDS or (rows > 1 and any(_FIGURE.search(it.text) for it in run))


def _has_wide_gap(page: TextPage, start: int, end: int) -> bool:
    words = page.find_words(start, end)
    lasts = page.boxes([last - 1 for _, last in words[:-1]])
    firsts = page.boxes([first for first, _ in words[1:]])
    return any(
        left - right > MIN_WIDE_GAP * max(bottom - top, next_bottom - next_top)
        for (_, top, right, bottom), (left, next_top, _, next_bottom) in zip(
            lasts, firsts, strict=True
        )
    )
