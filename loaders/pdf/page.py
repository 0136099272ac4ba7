"""Read one page with PDFium: its lines in reading order, its tables and its pictures."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import Any

from ragkit.loaders.pdf.graphics import Graphics, read_graphics
from ragkit.loaders.pdf.layout import drop_overprints, insert_block
from ragkit.loaders.pdf.lines import Line, bounding_box, on_same_row
from ragkit.loaders.pdf.structure.headings import Typeface, read_typefaces
from ragkit.loaders.pdf.tables.finder import find_tables
from ragkit.loaders.pdf.tables.model import PageTable
from ragkit.loaders.pdf.tables.regions import split_lists_at_rules
from ragkit.loaders.pdf.text import marks, stray_text
from ragkit.loaders.pdf.text.text_page import TextPage, open_text_page

_INDEX_ENTRY_END = re.compile(r"\. ?\. ?(?:\d{1,4}|[ivx]{1,6})(?:[,–-] ?\d{1,4})*,?\r?$", re.M)
_MIN_INDEX_SHARE = 0.3
_CODE = re.compile(r"<-|[{};]|^[>#]|  ?##? |[a-z]\([a-z\"]")
_SEARCH_MARGIN = 80  # In points. A table's header and wrapped lines are within this of its rows.
_MAX_ROW_DISTANCE = 8  # In line heights.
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
        tables, blocks = list[PageTable](), list[list[Line]]()
        if signs := [*graphics.verticals, *tick_boxes, *_find_rows_with_gaps(text)]:
            tables, blocks = _take_out_blocks(text, graphics, tick_boxes, bounding_box(signs))
        typefaces = read_typefaces(text) if with_typefaces else {}
        lines = text.extract_lines()
    for block in sorted(blocks, key=lambda block: block[0].top):
        lines = insert_block(lines, block)
    return PageContent(lines, box, tables, graphics.pictures, typefaces)


def _take_out_blocks(
    text: TextPage, graphics: Graphics, tick_boxes: list[Line], near: Line
) -> tuple[list[PageTable], list[list[Line]]]:
    """Take the tables and side-by-side lists out of a page's text, and return their lines too."""
    words = text.words(near.top - _SEARCH_MARGIN, near.bottom + _SEARCH_MARGIN)
    originals = drop_overprints([word for word, _ in words])
    lists, free = split_lists_at_rules([*originals, *tick_boxes], graphics)
    tables = find_tables(free, graphics)
    kept = set(free).difference(*(table.words for table in tables))
    text.remove([span for word, span in words if word not in kept])
    for box in kept.intersection(tick_boxes):
        marks.attach_tick_box(text, box, [pair for pair in words if pair[0] in kept], math.inf)
    return tables, [*lists, *(table.lines for table in tables)]


def _is_index(text: TextPage) -> bool:
    """Tell whether a page is contents or an index, with dots that lead to page numbers."""
    return len(_INDEX_ENTRY_END.findall(text.text)) >= _MIN_INDEX_SHARE * len(text.spans)


def _find_rows_with_gaps(text: TextPage) -> list[Line]:
    """Return the lines that may be a table's. Most pages have none, and need no measuring."""
    lines = text.lines
    if not lines or _is_index(text):
        return []
    widths = [
        (right - left) / (len(it) * (bottom - top) or 1) for it, left, top, right, bottom in lines
    ]
    limit = min(_MAX_LETTER_WIDTH, _MAX_WIDTH_RATIO * sorted(widths)[len(widths) // 4])
    rows = [
        line
        for line, span, width in zip(lines, text.spans, widths, strict=True)
        if width > limit and not _CODE.search(line.text) and text.has_wide_gap(*span)
    ]
    downward = sorted(lines, key=attrgetter("top"))
    rows += (b for a, b in pairwise(downward) if b.top < a.bottom and on_same_row(a, b))
    pairs = pairwise(sorted(rows, key=attrgetter("top")))
    close = (pair for pair in pairs if _is_next_row(*pair))
    return [line for pair in close for line in pair]


def _is_next_row(upper: Line, lower: Line) -> bool:
    return upper.height / 2 < lower.top - upper.top < _MAX_ROW_DISTANCE * upper.height
