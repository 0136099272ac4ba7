"""Read one page with PDFium: its lines in reading order, its tables and its pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from ragkit.loaders.pdf.annotations import read_annotations
from ragkit.loaders.pdf.entries import Entry
from ragkit.loaders.pdf.graphics import Graphics, read_graphics
from ragkit.loaders.pdf.layout import drop_overprints, insert_block
from ragkit.loaders.pdf.lines import Line, bounding_box, contains, horizontal_gap
from ragkit.loaders.pdf.objects import lift_text_out_of_forms, list_objects
from ragkit.loaders.pdf.structure.headings import Typeface, read_typefaces
from ragkit.loaders.pdf.structure.margins import is_in_margin
from ragkit.loaders.pdf.tables.finder import find_tables
from ragkit.loaders.pdf.tables.model import PageTable
from ragkit.loaders.pdf.tables.side_lists import read_as_lists, split_lists_at_rules
from ragkit.loaders.pdf.tables.signs import find_prose, find_rows_with_gaps, is_index
from ragkit.loaders.pdf.text import breaks, links, marks, pieces, stray_text
from ragkit.loaders.pdf.text.hidden import HiddenText
from ragkit.loaders.pdf.text.text_page import TextPage, open_text_page

_SEARCH_MARGIN = 80  # In points. A table's header and wrapped lines are within this of its rows.
_MAX_LABEL_SHIFT = 0.8  # In line heights. An entry is set on a line that is this near.


@dataclass(frozen=True)
class PageContent:
    """This is what stands on a page.

    Attributes:
        lines: Its lines in reading order, with one for each row of a table.
        box: Its edges, in the coordinates of the lines.
        tables: Its tables.
        pictures: The boxes of its images.
        typefaces: The type of each line, if that was asked for.
        watermarks: The text that lies across its lines.
        has_body: Whether it has text of its own beyond a stamp in the margin.
        has_hidden_text: Whether text was left out because nobody sees it.
    """

    lines: Sequence[Line]
    box: Line
    tables: Sequence[PageTable]
    pictures: Sequence[Line]
    typefaces: dict[Line, Typeface]
    watermarks: Sequence[Line]
    has_body: bool
    has_hidden_text: bool


def read_page(
    page: Any, get_entries: Callable[[], Sequence[Entry]] = tuple, *, with_typefaces: bool = False
) -> PageContent:
    """Read a PDFium page, which is changed in memory. `get_entries` is called if it has any."""
    drawn, annotations = list_objects(page), read_annotations(page)
    entries = get_entries() if annotations.has_entries else ()
    hidden = HiddenText()
    hidden.remove_objects(page, drawn, annotations.covers)
    lift_text_out_of_forms(drawn)
    with open_text_page(page) as text:
        box, graphics = text.to_upright(*page.get_bbox()), read_graphics(drawn, text.to_upright)
        hidden.remove_letters(text)
        has_body = not all(is_in_margin(line, box) for line in text.lines)
        watermarks = stray_text.take_out_watermarks(text, drawn)
        breaks.split_stacked_letters(text)
        breaks.split_lines_with_blanks(text)
        stray_text.remove_text_outside(text, box)
        if has_prose := not is_index(text):
            stray_text.remove_line_numbers(text)
        breaks.join_broken_lines(text)
        breaks.join_spaced_letters(text)
        if has_prose:
            breaks.split_tight_words(text)
        marks.mark_raised_digits(text)
        marks.mark_struck_words(text, graphics.horizontals)
        added = _find_added_words(text, graphics, entries)
        addresses = list(links.find_addresses(text, annotations.links))
        tables, lists = list[PageTable](), list[list[Line]]()
        has_rules = len(graphics.horizontals) > 1
        rows = find_rows_with_gaps(text, has_rules=has_rules) if has_prose else []
        if signs := [*graphics.verticals, *added, *rows]:
            tables, lists, added = _take_out_blocks(text, graphics, added, signs)
        if addresses:
            links.add_to_text(text, addresses)
            lists = [links.add_to_cells(lines, addresses) for lines in lists]
            tables = [
                replace(it, rows=[links.add_to_cells(row, addresses) for row in it.rows])
                for it in tables
            ]
        typefaces = read_typefaces(text) if with_typefaces else {}
        lines = pieces.extract_lines(text, added)
    for block in sorted([*lists, *(it.lines for it in tables)], key=lambda block: block[0].top):
        lines = insert_block(lines, block)
    return PageContent(
        lines, box, tables, graphics.pictures, typefaces, watermarks, has_body, hidden.was_found
    )


def _find_added_words(
    text: TextPage, graphics: Graphics, entries: Sequence[Entry]
) -> dict[Line, str]:
    """Return the entries and the drawn tick boxes as words, each with its text for when alone."""
    shown = [(entry, text.to_upright(*entry.box)) for entry in entries if not entry.is_hidden]
    added = {
        _to_word(box._replace(text=entry.shown), text.lines): entry.named for entry, box in shown
    }
    ticks = marks.find_tick_boxes(text, graphics)
    return added | {it: "" for it in ticks if not any(contains(box, it) for _, box in shown)}


def _to_word(box: Line, lines: Sequence[Line]) -> Line:
    """Narrow an entry's box to its first line of text, level with the nearest printed one."""
    height = min(median([line.height for line in lines] or [box.height]), box.height)
    middle = min(box.middle, box.top + height)
    inset = min(height / 2, box.width / 4)  # The cells of a form's table touch each other.
    level = [line for line in lines if abs(line.middle - middle) < _MAX_LABEL_SHIFT * height]
    distances = {it: max(horizontal_gap(it, box), 0) + abs(it.middle - middle) for it in level}
    top = min((distance, it.middle) for it, distance in distances.items())[1] if level else middle
    top -= height / 2
    return Line(box.text, box.left + inset, top, box.right - inset, top + height)


def _take_out_blocks(
    text: TextPage, graphics: Graphics, added: dict[Line, str], signs: list[Line]
) -> tuple[list[PageTable], list[list[Line]], dict[Line, str]]:
    """Take the tables and side-by-side lists out of a page's text.

    Returns:
        The tables, the lines of each set of lists, and what is left of `added`.
    """
    _, _, top, _, bottom = bounding_box(signs)
    prose = find_prose(text, signs)
    words = pieces.locate_words(text, top - _SEARCH_MARGIN, bottom + _SEARCH_MARGIN, prose)
    originals = drop_overprints([word for word, _ in words])
    lists, free = split_lists_at_rules([*originals, *added], graphics)
    tables = find_tables(free, graphics)
    kept = set(free).difference(*(table.words for table in tables))
    if gone := [span for word, span in words if word not in kept]:
        text.remove(gone)
    left = {word: alone for word, alone in added.items() if word in kept}
    as_lists = [read_as_lists(table, graphics) for table in tables]
    tables = [table for table, lines in zip(tables, as_lists, strict=True) if not lines]
    return tables, [*lists, *filter(None, as_lists)], left
