"""Leave out the text that is no part of a page's words: that beyond its edges, and line numbers."""

import re
from itertools import pairwise

from ragkit.loaders.pdf.lines import Line, is_mid_sentence
from ragkit.loaders.pdf.text.text_page import Span, TextPage

_NUMBER_AT_START = re.compile(r"\d{1,4}(?!\S)")
_NUMBER_AT_END = re.compile(r"(?<!\S)\d{1,4}\Z")
_MIN_NUMBERS = {1: 8, 5: 3, 10: 3}  # by the step from each line number to the next
_MIN_NUMBERED_SHARE = 0.6
_MIN_PROSE_SHARE = 0.2  # The rows of a numbered table or list do not begin in mid-sentence.
_MAX_MARGIN_SHARE = 0.25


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
        for word, span in page.words()
        if word.right < left or word.left > right or word.bottom < top or word.top > bottom
    ]
    page.remove(outside)


def remove_line_numbers(page: TextPage, box: Line) -> None:
    """Remove the numbers that count a page's lines in its margin, as in a transcript or a bill."""
    spans = _outer_numbers(page)
    if len(spans) < min(_MIN_NUMBERS.values()):
        return
    margin = box.left + _MAX_MARGIN_SHARE * box.width
    located = [
        pair for pair in zip(page.locate(spans), spans, strict=True) if pair[0].right < margin
    ]
    edge = min((number.right for number, _ in located), default=0)
    column = sorted((it for it in located if it[0].left < edge), key=lambda it: it[0].top)
    values = [int(page.text[start:end]) for _, (start, end) in column]
    steps = {after - before for before, after in pairwise(values)}
    if len(steps) != 1 or len(values) < _MIN_NUMBERS.get(step := steps.pop(), len(values) + 1):
        return
    top, bottom = column[0][0].top, column[-1][0].bottom
    beside = [it for it in page.lines if top < it.middle < bottom and not it.text.isdecimal()]
    texts = [line.text.lstrip("0123456789 ") for line in beside]
    is_prose = sum(map(is_mid_sentence, texts)) >= _MIN_PROSE_SHARE * len(texts) > 0
    is_transcript = sum(text.startswith(("Q. ", "A. ", "Q ", "A ")) for text in texts) > 3
    counts_lines = step * len(values) >= _MIN_NUMBERED_SHARE * len(beside) >= step * len(values) / 4
    # A table's numbers have a header above them, and its rows end in figures.
    has_figures = 2 * sum(text[-1:].isdigit() for text in texts) > len(texts)
    if (is_prose or is_transcript) and counts_lines and not has_figures:
        page.remove([span for _, span in column])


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
