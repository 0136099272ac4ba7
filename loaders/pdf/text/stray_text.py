"""Take out the text that is no part of a page's lines: watermarks, line numbers, and offcuts."""

import math
import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import median_low, mode

from ragkit.loaders.pdf.lines import (
    Line,
    bounding_box,
    contains,
    group_into_rows,
    horizontal_gap,
    is_mid_sentence,
)
from ragkit.loaders.pdf.objects import TEXT, Drawn, address_of
from ragkit.loaders.pdf.text.pieces import locate_words
from ragkit.loaders.pdf.text.text_page import Span, TextPage

_NUMBER_AT_START = re.compile(r"\d{1,4}(?!\S)")
_NUMBER_AT_END = re.compile(r"(?<!\S)\d{1,4}\Z")
_OUTER_NUMBER = re.compile(r"\A\d+\s+|\s+\d+\Z")
_NEXT_WORD = re.compile(r"\s+\S")
_ROW_END = re.compile(r"(?:\d|\. ?\.)\Z")
_MIN_NUMBERS = 3
_MAX_NUMBER_STEP = 10
_MIN_NUMBERED_SHARE = 0.6
_MIN_PROSE_SHARE = 0.2  # The rows of a numbered table or list do not begin in mid-sentence.
_MIN_PROSE_LINES = 3
_MIN_RISE = 0.25  # In the height of the number.
_MAX_MARGIN_WIDTH = 10  # In line heights. Lines that are further from the numbers are not theirs.

_MIN_WATERMARK_SIDE = 2  # In the heights of the page's usual line.
_MIN_WATERMARK_LETTERS = 3  # A formula has tall brackets and signs amid its lines.
_MIN_SLANT = 0.08  # In quarter turns. The text layer of a skewed scan is straighter.


def take_out_watermarks(page: TextPage, drawn: Sequence[Drawn]) -> list[Line]:
    """Remove and return the large or slanted text that lies across a page's other words."""
    heights = [bottom - top for _, _, top, _, bottom in page.lines]
    limit = _MIN_WATERMARK_SIDE * median_low(heights or [math.inf])
    large = {
        address_of(item): page.to_upright(*box)
        for kind, item, box, _ in drawn
        if box[3] - box[1] > limit and box[2] - box[0] > limit / 2 and kind == TEXT
    }
    if not large:
        return []

    def turns_if_large(offset: int) -> float | None:
        return round(page.turns_at(offset), 1) if page.object_at(offset) in large else None

    offsets = (at for span in page.spans for at in range(*span) if not page.text[at].isspace())
    marks: dict[Span, Line] = {}
    for run in (list(run) for turns, run in groupby(offsets, turns_if_large) if turns is not None):
        text = " ".join(page.text[run[0] : run[-1] + 1].split())
        box = bounding_box([large[page.object_at(at)] for at in run], text)
        if sum(map(str.isalpha, text)) >= _MIN_WATERMARK_LETTERS:
            near = locate_words(page, box.top, box.bottom)
            words = [word for word, (start, _) in near if page.object_at(start) not in large]
            if _lies_across(page, run, box, words, limit):
                marks[run[0], run[-1] + 1] = box
    if marks:
        page.remove(marks)
    return list(marks.values())


def _lies_across(
    page: TextPage, run: list[int], box: Line, words: list[Line], limit: float
) -> bool:
    """Tell whether letters are over other words, or are slanted and amid them."""
    turns = page.turns_at(run[0])
    if abs(turns - round(turns)) > _MIN_SLANT:
        # The slanted names of a table's columns have at most one row beside them.
        rows = group_into_rows([word for word in words if box.top < word.middle < box.bottom])
        return sum(horizontal_gap(bounding_box(row), box) < 0 for row in rows) > 1
    if min(box.width, box.height) < limit:
        return False
    inks = [page.to_upright(*page.ink_box(at)) for at in run]
    return any(contains(ink, word) for word in words for ink in inks)


def remove_text_outside(page: TextPage, box: Line) -> None:
    """Remove the words beyond a page's box, as when a spread was cut into two pages."""
    _, left, top, right, bottom = box
    if bounding_box([box, *page.lines]) == box:
        return
    outside = [
        span
        for word, span in locate_words(page)
        if word.right < left or word.left > right or word.bottom < top or word.top > bottom
    ]
    page.remove(outside)


def remove_line_numbers(page: TextPage) -> None:
    """Remove the numbers that count lines in a margin, as in a transcript, a bill or a draft."""
    spans = _outer_numbers(page)
    if len(spans) < _MIN_NUMBERS:
        return
    columns: list[list[tuple[Line, Span]]] = []
    for pair in sorted(zip(page.locate(spans), spans, strict=True), key=lambda it: it[0].right):
        if columns and pair[0].left < columns[-1][0][0].right:
            columns[-1].append(pair)
        else:
            columns.append([pair])
    if counting := [span for column in columns for span in _find_line_numbers(page, column)]:
        page.remove(counting)


def _find_line_numbers(page: TextPage, column: list[tuple[Line, Span]]) -> list[Span]:
    """Return the numbers of a column that rise evenly, if they stand clear of prose beside them."""
    if len(column) < _MIN_NUMBERS:
        return []
    column = sorted(column, key=lambda pair: pair[0].top)
    values = [int(page.text[start:end]) for _, (start, end) in column]
    step = mode(after - before for before, after in pairwise(values))
    # The count may begin again, and the page's own number may stand in the same column.
    rises = [index for index in range(len(values) - 1) if values[index + 1] - values[index] == step]
    numbers = {span: number for at in rises for number, span in column[at : at + 2]}
    if not 0 < step <= _MAX_NUMBER_STEP or len(numbers) < max(_MIN_NUMBERS, len(column) - 1):
        return []
    if all(_is_raised(page, span) for span in numbers):  # They number footnotes.
        return []
    box = bounding_box(list(numbers.values()))
    reach = _MAX_MARGIN_WIDTH * column[0][0].height
    sides: dict[bool, list[Line]] = {False: [], True: []}
    for line in page.lines:
        is_beside = box.top < line.middle < box.bottom and horizontal_gap(line, box) < reach
        if is_beside and not line.text.isdecimal():
            text = (
                _OUTER_NUMBER.sub("", line.text, 1) if horizontal_gap(line, box) < 0 else line.text
            )
            sides[line.centre > box.centre].append(line._replace(text=text))
    if not any(_are_counted(lines, list(numbers.values()), step) for lines in sides.values()):
        return []
    words = locate_words(page, box.top, box.bottom)
    is_clear = not any(contains(box, word) and span not in numbers for word, span in words)
    return list(numbers) if is_clear else []


def _is_raised(page: TextPage, number: Span) -> bool:
    """Tell whether a number stands above the baseline of the word that follows it."""
    start, end = number
    if not (word := _NEXT_WORD.match(page.text, end)):
        return False
    rise = page.baseline(word.end() - 1) - page.baseline(start)
    return _MIN_RISE < rise / (page.letter(start).height or 1) < 1


def _are_counted(lines: list[Line], numbers: list[Line], step: int) -> bool:
    """Tell whether lines are prose or a transcript, and about as many as the numbers count."""
    # Notes and clauses are numbered where they begin, so only their other lines are mid-sentence.
    mid_sentence = sum(
        is_mid_sentence(line.text)
        for line in lines
        if step > 1 or any(number.top < line.middle < number.bottom for number in numbers)
    )
    is_prose = mid_sentence >= max(_MIN_PROSE_LINES, _MIN_PROSE_SHARE * len(lines))
    is_transcript = sum(line.text.startswith(("Q. ", "A. ", "Q ", "A ")) for line in lines) > 3
    counted = step * len(numbers)
    is_as_many = counted >= _MIN_NUMBERED_SHARE * len(lines) >= counted / 4
    # A table's rows end in figures, and the entries of a table of contents in dots.
    has_figures = 2 * sum(bool(_ROW_END.search(line.text)) for line in lines) > len(lines)
    return (is_prose or is_transcript) and is_as_many and not has_figures


def _outer_numbers(page: TextPage) -> list[Span]:
    """Return the span of each number that begins a line, or that was drawn after one."""
    text, spans = page.text, []
    for start, end in page.spans:
        number = text[start].isdigit() and _NUMBER_AT_START.match(text, start, end)
        if not number and text[end - 1].isdigit():
            number = _NUMBER_AT_END.search(text, max(start, end - 4), end)
        if number:
            spans.append(number.span())
    return spans
