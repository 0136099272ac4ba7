"""Mend where PDFium breaks a page's text into lines and words."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median, median_low

from ragkit.loaders.pdf.lines import MIN_WIDE_GAP, horizontal_gap
from ragkit.loaders.pdf.text.text_page import MAX_BASELINE_SHIFT, Span, TextPage

_RUN_OF_LETTERS = re.compile("[a-z]{16}")
_LONE_LETTER = re.compile(r" (?![aAI] [^\W\d]{2})[^\W\d](?!\S)")
_BLANK = re.compile("___+")
_SPACE_BETWEEN_LETTERS = re.compile(r" (?<=[^\W_f] )[^\W_j]")  # These two letters overhang.

# These distances are in line heights.
_MIN_SPACE = 0.15
_MAX_CONTINUATION_GAP = 0.6
_MAX_TIGHT_SPACE = 0.19  # PDFium misses spaces of up to 0.15 em, and a usual one is 0.25 or more.
_MIN_TIGHT_SPACE = 0.07  # Kerning parts two letters by less.
_MAX_OVERHANG = 0.2
_MAX_LETTER_SPACING = 0.55
_ROUNDING = 0.02

_MIN_JOINTS = 3  # Letters with fewer gaps between them may be initials.
_MIN_SPACE_SHARE = 0.7  # A gap that is this share of a line's usual space is a space too.
_MIN_FULL_LENGTH = 30
_MAX_LETTER_GAP_SHARE = 0.4  # Where more letters than this stand apart, the type is letter-spaced.


def split_stacked_letters(page: TextPage) -> None:
    """Cut the lines wherever a letter stands under the one before.

    PDFium takes a column of single letters for one line, so cells 1, 2 and 3 would be 123.
    """
    heights = [bottom - top for _, _, top, _, bottom in page.lines]
    first_letter = page.locate([(start, start + 1) for start, _ in page.spans[:1]])
    usual = min([median_low(heights or [0]), *(letter.height for letter in first_letter)])
    max_height = (1 + MAX_BASELINE_SHIFT) * usual
    spans = []
    for (start, end), height in zip(page.spans, heights, strict=True):
        if height > max_height and page.is_upright(start):
            for (last, upper), (first, lower) in pairwise(page.letters(start, end).items()):
                if abs(lower.top - upper.top) > MAX_BASELINE_SHIFT * max(
                    upper.height, lower.height
                ):
                    spans.append((start, last + 1))
                    start = first
        spans.append((start, end))
    page.spans = spans


def split_lines_with_blanks(page: TextPage) -> None:
    """Part the lines that have a blank to write on from what is written there."""
    split_where_going_back(page, [blank.start() for blank in _BLANK.finditer(page.text)])


def split_where_going_back(page: TextPage, offsets: Sequence[int]) -> None:
    """Cut the lines that hold these offsets wherever a letter stands well before the last one.

    PDFium appends to a line what was drawn next on its level, as a value over its blank may be.
    """
    if not offsets or page.has_rtl:
        return
    spans = []
    for start, end in page.spans:
        if any(start <= at < end for at in offsets):
            for (last, before), (first, after) in pairwise(page.letters(start, end).items()):
                if before.left - after.left > MIN_WIDE_GAP * after.height:
                    spans.append((start, last + 1))
                    start = first
        spans.append((start, end))
    page.spans = spans


def join_broken_lines(page: TextPage) -> None:
    """Join the lines that PDFium breaks after a raised character, or amid right-to-left text."""
    lines, spans = page.lines, page.spans[:1]
    for index in range(1, len(lines)):
        before, after = lines[index - 1], lines[index]
        if after.top >= before.bottom or before.top >= after.bottom:
            spans.append(page.spans[index])
            continue
        height, (start, end) = max(before.height, after.height), page.spans[index]
        gap = horizontal_gap(before, after) if page.is_mirrored else after.left - before.right
        is_level = abs(after.middle - before.middle) < height / 2
        goes_on = page.is_mirrored or gap > -_MIN_SPACE * height
        if is_level and goes_on and gap < _MAX_CONTINUATION_GAP * height:
            page.replace(spans[-1][1], start, " " if gap > _MIN_SPACE * height else "")
            spans[-1] = spans[-1][0], end
        else:
            spans.append((start, end))
    page.spans = spans


def join_spaced_letters(page: TextPage) -> None:
    """Remove the spaces that PDFium adds to a letter-spaced line, whose gaps are mostly equal.

    It adds them where each letter is drawn on its own, as by Chromium.
    """
    for start, end in () if page.is_mirrored else page.spans:
        lone = _LONE_LETTER.search(page.text, start, end)
        if not lone or page.is_drawn(at := lone.start()):
            continue
        if page.object_at(at - 1) == page.object_at(at + 1):
            continue
        gaps = {
            (last + 1, first): (after.left - before.right) / (before.height or 1)
            for (last, before), (first, after) in pairwise(page.letters(start, end).items())
        }
        usual = median_low(gaps.values())
        equal = [at for (_, at), gap in gaps.items() if abs(gap - usual) < _ROUNDING]
        has_word = sum(page.text[at].isalpha() for at in equal) >= max(_MIN_JOINTS, len(gaps) / 3)
        if has_word and min(gaps.values()) > _ROUNDING and usual < _MAX_LETTER_SPACING:
            for (at, following), gap in gaps.items():
                if at < following and gap < usual + _MIN_TIGHT_SPACE and not page.is_drawn(at):
                    page.replace(at, following, "")


def split_tight_words(page: TextPage) -> None:
    """Add the spaces that PDFium misses in a line whose words were set close together."""
    if page.has_rtl:
        return
    # One space tells a line's spacing. A line that is not full is tight only if a full one is.
    full = [span for span in page.spans if span[1] - span[0] >= _MIN_FULL_LENGTH]
    if not full or _find_tight_lines(page, full):
        for span in _find_tight_lines(page, page.spans):
            _add_spaces(page, *span)


def _find_tight_lines(page: TextPage, spans: list[Span]) -> list[Span]:
    found = {span: _SPACE_BETWEEN_LETTERS.search(page.text, *span) for span in spans}
    probes = {span: space.start() for span, space in found.items() if space}
    lasts, firsts = (page.boxes([at + side for at in probes.values()]) for side in (-1, 1))
    unspaced = [it for it in spans if it not in probes and _RUN_OF_LETTERS.search(page.text, *it)]
    return unspaced + [
        span
        for span, last, first in zip(probes, lasts, firsts, strict=True)
        if first[0] - last[2] < _MAX_TIGHT_SPACE * (last[3] - last[1])
    ]


def _add_spaces(page: TextPage, start: int, end: int) -> None:
    letters = page.letters(start, end)
    spaces, joints = [], {}
    for (at, before), (following, after) in pairwise(letters.items()):
        right = before.right
        if before.text == "f":  # Its box holds its hook, which in italics hangs over a space.
            pen = page.origin(at)[0] + page.advance(at)
            right = pen if 0 < right - pen < _MAX_OVERHANG * before.height else right
        gap = (after.left - right) / (max(before.height, after.height) or 1)
        if following > at + 1:
            spaces.append(gap)
        elif after.text.isalnum() and before.text[-1:] not in "-/(":
            joints[at] = gap
    if (usual := median(spaces or [0])) > _MAX_TIGHT_SPACE:
        return
    min_gap = max(_MIN_TIGHT_SPACE, _MIN_SPACE_SHARE * usual)
    missed = [at for at, gap in joints.items() if gap > min_gap]
    if len(missed) < _MAX_LETTER_GAP_SHARE * len(joints):
        for at in missed:
            page.replace(at, at + 1, f"{letters[at].text} ")
