"""Write into a page's text what only its type or its drawing shows, as the office formats do.

That is `$450^2` for a raised mark, `1 1/2` for a fraction, `~~60~~` for struck words, and `☐` or
`☒` for a tick box.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from ragkit.loaders.pdf.graphics import Graphics
from ragkit.loaders.pdf.lines import Line, contains, horizontal_gap
from ragkit.loaders.pdf.text.pieces import locate_words
from ragkit.loaders.pdf.text.text_page import TextPage

_DIGITS = re.compile("[0-9٠-٩۰-۹][0-9٠-٩۰-۹]*")  # A search for `\d+` takes several times as long.
_DENOMINATOR = re.compile(r"\s*[/\u2044\u2215]\s*(\d)")
_EXPONENT = re.compile(r"[-−+(]?\d")
_CROSSES = frozenset("xX✓✔✗✘×")

# These distances are in line heights.
_MIN_RISE = 0.15
_MAX_MARK_GAP = 3
_MAX_SMALL_HEIGHT = 0.9
_STRIKE_BAND = (0.38, 0.68)  # A strike is this far below a line's top, and an underline further.
_MAX_STRIKE_OVERHANG = 0.6  # A rule that runs on past the words belongs to a chart or a table.


def mark_raised_digits(page: TextPage) -> None:
    """Put a caret before raised digits, or a space if they are the numerator of a fraction."""
    spans, lines, index = page.spans, page.lines, 0
    offsets = [digits.end() - 1 for digits in _DIGITS.finditer(page.text)]
    for offset, (_, _, _, bottom) in zip(offsets, page.boxes(offsets), strict=True):
        while index < len(spans) and spans[index][1] <= offset:
            index += 1
        if index < len(spans) and spans[index][0] <= offset:
            line = lines[index]
            if line.bottom - bottom > _MIN_RISE * (line.bottom - line.top):
                _mark_if_raised(page, spans[index][0], offset)


def _mark_if_raised(page: TextPage, line_start: int, last: int) -> None:
    text, digit, start = page.text, page.letter(last), last
    while start > line_start and not text[start - 1].isspace():
        if abs(page.baseline(start - 1) - page.baseline(last)) > _MIN_RISE * digit.height:
            break
        start -= 1
    before = line_start + len(text[line_start:start].rstrip()) - 1
    if before < line_start or not _EXPONENT.match(text, start):
        return
    base = page.letter(before)
    height = base.height
    first = page.letter(start)
    is_astray = page.has_rtl and horizontal_gap(base, first) > height
    if is_astray or first.left - base.right > _MAX_MARK_GAP * height:
        return  # PDFium has put it after a letter that stands elsewhere.
    rise = page.baseline(before) - page.baseline(last)
    if not (_MIN_RISE * height < rise < height and digit.height < _MAX_SMALL_HEIGHT * height):
        return
    below = _DENOMINATOR.match(text, last + 1)
    if below and page.baseline(below.start(1)) - page.baseline(last) > _MIN_RISE * digit.height:
        page.replace(start, start + 1, f" {text[start]}" if before == start - 1 else text[start])
        page.replace(last + 1, below.start(1), "/")
    else:
        page.replace(start, start + 1, f"^{text[start]}")


def mark_struck_words(page: TextPage, rules: Sequence[Line]) -> None:
    """Put `~~` around the letters that a rule runs through. `rules` are sorted downward."""
    levels = [rule.middle for rule in rules]
    upper, lower = _STRIKE_BAND
    for (start, end), line in zip(page.spans, page.lines, strict=True) if rules else ():
        top, bottom = line.top + upper * line.height, line.top + lower * line.height
        for rule in rules[bisect_left(levels, top) : bisect_right(levels, bottom)]:
            if rule.right < line.left or rule.left > line.right:
                continue
            letters = page.letters(start, end)
            struck = [at for at, it in letters.items() if rule.left < it.centre < rule.right]
            if not any(page.text[at].isalnum() for at in struck):
                continue
            first, last = letters[struck[0]], letters[struck[-1]]
            overhang = max(first.left - rule.left, rule.right - last.right)
            is_through = all(
                upper < (rule.middle - it.top) / (it.height or 1) < lower for it in (first, last)
            )
            if (
                is_through
                and overhang < _MAX_STRIKE_OVERHANG * line.height
                and "~" not in first.text
            ):
                page.replace(struck[0], struck[0] + 1, f"~~{first.text}")
                page.replace(struck[-1], struck[-1] + 1, f"{page.letter(struck[-1]).text}~~")


def find_tick_boxes(page: TextPage, graphics: Graphics) -> list[Line]:
    """Return each drawn tick box as a word. One with a typed cross takes that letter's place."""
    if not graphics.squares:
        return []
    words, boxes = locate_words(page), []
    for square in sorted({_snap(square) for square in graphics.squares}):
        if any(_stands_on(square, rule) for rule in graphics.horizontals):
            continue  # It is a bar of a chart, or a box for one letter.
        inside = [(word, span) for word, span in words if contains(square, word)]
        if any(word.text not in _CROSSES for word, _ in inside):
            continue  # It is a cell, or frames a number.
        marks = (it for it in (*graphics.strokes, *graphics.fills) if it.width < 2 * square.width)
        is_ticked = bool(inside) or any(contains(square, mark) for mark in marks)
        box = square._replace(text="☒" if is_ticked else "☐")
        if inside:
            page.replace(*inside[0][1], box.text)
        else:
            boxes.append(box)
    return boxes


def _stands_on(square: Line, rule: Line) -> bool:
    is_along = rule.left < square.centre < rule.right and rule.width > 2 * square.width
    return is_along and abs(rule.middle - square.bottom) < 1


def _snap(box: Line) -> Line:
    """Round a box, so that one that is drawn twice counts once."""
    return Line("", *(round(side) for side in box[1:]))
