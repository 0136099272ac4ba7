"""Read one page with PDFium: its lines in reading order, its tables and its pictures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ragkit.loaders.pdf import marks, stray_text
from ragkit.loaders.pdf.graphics import Graphics, read_graphics
from ragkit.loaders.pdf.headings import Typeface, read_typefaces
from ragkit.loaders.pdf.layout import insert_block
from ragkit.loaders.pdf.lines import Line, on_same_row
from ragkit.loaders.pdf.tables.finder import find_tables
from ragkit.loaders.pdf.tables.model import PageTable
from ragkit.loaders.pdf.tables.regions import split_lists_at_rules
from ragkit.loaders.pdf.text_page import TextPage, open_text_page

_MIN_ROWS_WITH_GAPS = 2
_MAX_LETTER_WIDTH = 0.62  # In line heights. A line that is wider for each letter may have gaps,
_MAX_WIDTH_RATIO = 1.15  # and so may one that is this much wider than the page's narrower lines.


@dataclass(frozen=True)
class PageContent:
    """This is what stands on a page.

    Attributes:
        lines: Its lines in reading order, with one for each row of a table.
        box: Its edges, in the coordinates of the lines.
        tables: Its tables.
        pictures: The boxes of its images.
        typefaces: The type of each line, if that was asked for.
    """

    lines: Sequence[Line]
    box: Line
    tables: Sequence[PageTable]
    pictures: Sequence[Line]
    typefaces: dict[Line, Typeface]


def read_page(page: Any, *, with_typefaces: bool = False) -> PageContent:
    """Read a PDFium page. The page in memory is changed."""
    with open_text_page(page) as text:
        box, graphics = text.to_upright(*page.get_bbox()), read_graphics(page, text.to_upright)
        text.split_stacked_letters()
        stray_text.remove_text_outside(text, box)
        stray_text.remove_line_numbers(text, box)
        marks.join_broken_lines(text)
        marks.mark_raised_digits(text)
        marks.mark_struck_words(text, graphics.horizontals)
        tick_boxes = marks.mark_tick_boxes(text, graphics)
        tables, blocks = [], []
        if graphics.verticals or tick_boxes or _has_rows_with_gaps(text):
            tables, blocks = _take_out_blocks(text, graphics, tick_boxes)
        typefaces = read_typefaces(text) if with_typefaces else {}
        lines = text.extract_lines()
    for block in sorted(blocks, key=lambda block: block[0].top):
        lines = insert_block(lines, block)
    return PageContent(lines, box, tables, graphics.pictures, typefaces)


def _take_out_blocks(
    text: TextPage, graphics: Graphics, tick_boxes: list[Line]
) -> tuple[list[PageTable], list[list[Line]]]:
    """Remove the tables and side-by-side lists from a page's text. Return the tables, and all lines."""
    words = text.words()
    lists, free = split_lists_at_rules([*(word for word, _ in words), *tick_boxes], graphics)
    tables = find_tables(free, graphics)
    kept = set(free).difference(*(table.words for table in tables))
    text.remove([span for word, span in words if word not in kept])
    for box in kept.intersection(tick_boxes):
        marks.attach_tick_box(text, box, [pair for pair in words if pair[0] in kept], math.inf)
    return tables, [*lists, *(table.lines for table in tables)]


def _has_rows_with_gaps(text: TextPage) -> bool:
    """Tell whether a page may hold a table. Most have none, and their words need no measuring."""
    lines = text.lines
    widths = [
        (right - left) / (len(it) * (bottom - top) or 1) for it, left, top, right, bottom in lines
    ]
    if not widths:
        return False
    limit = min(_MAX_LETTER_WIDTH, _MAX_WIDTH_RATIO * sorted(widths)[len(widths) // 4])
    downward = sorted(lines, key=lambda line: line.top)
    count = sum(
        lower.top < upper.bottom and on_same_row(upper, lower)
        for upper, lower in zip(downward, downward[1:], strict=False)
    )
    for span, width in zip(text.spans, widths, strict=True):
        if count >= _MIN_ROWS_WITH_GAPS:
            break
        if width > limit and text.has_wide_gap(*span):
            count += 1
    return count >= _MIN_ROWS_WITH_GAPS
