"""Take out the text that is no part of a page's lines: watermarks, line numbers, and offcuts."""

import re
from itertools import pairwise
from statistics import median_low

from ragkit.loaders.pdf.lines import (
    Line,
    bounding_box,
    contains,
    group_into_rows,
    horizontal_gap,
    is_mid_sentence,
)
from ragkit.loaders.pdf.text.pieces import locate_words
from ragkit.loaders.pdf.text.text_page import Span, TextPage

_NUMBER_AT_START = re.compile(r"\d{1,4}(?!\S)")
_NUMBER_AT_END = re.compile(r"(?<!\S)\d{1,4}\Z")
_MIN_NUMBERS = 3
_MIN_NUMBERED_LINES = 5
_MAX_NUMBER_STEP = 10
_MIN_NUMBERED_SHARE = 0.6
_MIN_PROSE_SHARE = 0.2  # The rows of a numbered table or list do not begin in mid-sentence.
_MAX_MARGIN_WIDTH = 10  # In line heights. Lines that are further from the numbers are not theirs.

_MIN_WATERMARK_HEIGHT = 2  # In the heights of the page's usual line.
_MIN_WATERMARK_LETTERS = 3  # A formula has tall brackets and signs amid its lines.
_MIN_SLANT = 0.08  # In quarter turns. The text layer of a skewed scan is straighter.


def take_out_watermarks(page: TextPage) -> list[Line]:
    """Remove and return the large or slanted text that lies across a page's other words."""
    usual = median_low([bottom - top for _, _, top, _, bottom in page.lines] or [0])
    pairs = zip(page.spans, page.lines, strict=True)
    tall = {span: it for span, it in pairs if it.bottom - it.top > _MIN_WATERMARK_HEIGHT * usual}
    marks: dict[Span, Line] = {}
    for run in _group_by_angle(page, list(tall)):
        box = bounding_box([tall[span] for span in run], _join_run(page, run))
        if sum(map(str.isalpha, box.text)) < _MIN_WATERMARK_LETTERS:
            continue
        turns, first = page.turns_at(run[0][0]), page.letter(run[0][0])
        is_slanted = abs(turns - round(turns)) > _MIN_SLANT
        is_large = min(first.height, 2 * first.width) > _MIN_WATERMARK_HEIGHT * usual
        if not (is_slanted or is_large):
            continue
        words = [
            word
            for word, _ in locate_words(page, box.top, box.bottom)
            if word.height <= _MIN_WATERMARK_HEIGHT * usual
        ]
        rows = group_into_rows([word for word in words if is_slanted or contains(box, word)])
        # Slanted names of columns have at most the names of other columns beside them.
        if sum(horizontal_gap(bounding_box(row), box) < 0 for row in rows) > 1:
            marks |= dict.fromkeys(run, box)
    if marks:
        page.remove(marks)
    return list(dict.fromkeys(marks.values()))


def _group_by_angle(page: TextPage, spans: list[Span]) -> list[list[Span]]:
    """Group the lines that follow each other at one slant, as PDFium may cut them anywhere."""
    runs: list[list[Span]] = []
    for span in spans:
        turns = page.turns_at(span[0])
        is_next = runs and not page.text[runs[-1][-1][1] : span[0]].strip()
        is_slanted = abs(turns - round(turns)) > _MIN_SLANT
        if is_next and is_slanted and abs(page.turns_at(runs[-1][0][0]) - turns) < _MIN_SLANT:
            runs[-1].append(span)
        else:
            runs.append([span])
    return runs


def _join_run(page: TextPage, run: list[Span]) -> str:
    texts = [page.text[start:end] for start, end in run]
    return ("" if max(map(len, texts)) == 1 else " ").join(texts)


def remove_text_outside(page: TextPage, box: Line) -> None:
    """Remove the words beyond a page's box, as when a spread was cut into two pages."""
    _, left, top, right, bottom = box
    if all(
        left <= line.left and line.right <= right and top <= line.top and line.bottom <= bottom
        for line in page.lines
    ):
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
    counting = [
        span
        for column in columns
        if len(column) >= _MIN_NUMBERS
        and _count_lines(page, sorted(column, key=lambda it: it[0].top))
        for _, span in column
    ]
    if counting:
        page.remove(counting)


def _count_lines(page: TextPage, column: list[tuple[Line, Span]]) -> bool:
    """Tell whether a column of numbers rises evenly, clear of the prose that it stands beside."""
    values = [int(page.text[start:end]) for _, (start, end) in column]
    # The count may begin again, as with each section.
    steps = {after - before for before, after in pairwise(values) if after > min(values)}
    if len(steps) != 1 or not 0 < (step := steps.pop()) <= _MAX_NUMBER_STEP:
        return False
    box, numbers = bounding_box([it for it, _ in column]), {span for _, span in column}
    words = [
        word
        for word, span in locate_words(page, box.top, box.bottom)
        if span not in numbers and box.top < word.middle < box.bottom
    ]
    if step * len(values) < _MIN_NUMBERED_LINES or any(contains(box, word) for word in words):
        return False
    reach = _MAX_MARGIN_WIDTH * column[0][0].height
    beside = [
        text
        for line in page.lines
        if box.top < line.middle < box.bottom and horizontal_gap(line, box) < reach
        if (text := _without_numbers(line.text, values))
    ]
    is_prose = sum(map(is_mid_sentence, beside)) >= _MIN_PROSE_SHARE * len(beside) > 0
    is_transcript = sum(text.startswith(("Q. ", "A. ", "Q ", "A ")) for text in beside) > 3
    counts_lines = step * len(values) >= _MIN_NUMBERED_SHARE * len(beside) >= step * len(values) / 4
    # A table's rows end in figures, and so do the entries of a table of contents.
    has_figures = 2 * sum(text[-1].isdigit() or text.endswith(". .") for text in beside) > len(
        beside
    )
    return (is_prose or is_transcript) and counts_lines and not has_figures


def _without_numbers(text: str, values: list[int]) -> str:
    words = text.split()
    for end in (0, -1):
        if words and words[end].isdecimal() and words[end] in map(str, values):
            del words[end]
            break
    return " ".join(words)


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
