"""Define a line of text with its box on the page, and the operations that layout code shares."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

LINE_END_HYPHEN = "\ufffe"  # This is PDFium's mark for a hyphen that ended a line.
WIDE_GAP = "\t"  # This stands for a space much wider than those between words.
MIN_WIDE_GAP = 0.8  # In line heights. This is less than a gutter, and more than nearly any space.

_IDEOGRAPHS = re.compile("[\u3040-\u9fff]{8}")
_MIN_PROSE_SPACES = 3
_MAX_WRAP_DISTANCE = 2.5  # A word's second half is at most this many line heights further down.


class Line(NamedTuple):
    """A line is text on one baseline. It reads from `left` to `right`, and `top` grows downward.

    A rotated or right-to-left page is rotated or mirrored to make that so. With no text, a line
    serves as a plain box. It is a tuple because a manual has tens of thousands.
    """

    text: str
    left: float = 0
    top: float = 0
    right: float = 0
    bottom: float = 0

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


def on_same_row(first: Line, second: Line) -> bool:
    _, _, top, _, bottom = first
    _, _, other_top, _, other_bottom = second
    distance = abs(top + bottom - other_top - other_bottom)
    return distance < bottom - top and distance < other_bottom - other_top


def contains(box: Line, line: Line) -> bool:
    """Tell whether the centre of a line is within a box."""
    return box.left < line.centre < box.right and box.top < line.middle < box.bottom


def horizontal_gap(first: Line, second: Line) -> float:
    """Return the space between two lines, which is negative if one reaches over the other."""
    return max(second.left - first.right, first.left - second.right)


def find_runs(parts: Sequence[Line]) -> list[range]:
    """Return the ranges of words or glyphs that have no wide gap between them."""
    cuts = [
        index
        for index, (before, after) in enumerate(pairwise(parts), 1)
        if horizontal_gap(before, after) > MIN_WIDE_GAP * max(before.height, after.height)
    ]
    return [range(*ends) for ends in pairwise([0, *cuts, len(parts)])] if parts else []


def bounding_box(lines: Sequence[Line], text: str = "") -> Line:
    """Return a line with this text whose box encloses all of `lines`."""
    _, lefts, tops, rights, bottoms = zip(*lines, strict=True)
    return Line(text, min(lefts), min(tops), max(rights), max(bottoms))


def group_into_rows(lines: Sequence[Line]) -> list[list[Line]]:
    """Group the lines that stand side by side, and return the groups from the top down."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.top + line.bottom):
        if rows and on_same_row(rows[-1][0], line):
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def join_row(row: Sequence[Line]) -> Line:
    """Join the cells of a row into one line, from the left, with a wide gap between each two."""
    *cells, last = sorted(row, key=lambda line: line.left)
    texts = [cell.text.replace(LINE_END_HYPHEN, "-") for cell in cells]
    return bounding_box(row, WIDE_GAP.join([*texts, last.text]))


def join_lines(lines: Sequence[Line]) -> str:
    """Return the text of these lines. One that ends in half a word runs on into the next."""
    parts = [f"{line.text}\n" for line in lines]
    for index, line in enumerate(lines):
        if line.text.endswith(LINE_END_HYPHEN):
            following = lines[index + 1] if index + 1 < len(lines) else Line("")
            is_just_below = 0 < following.middle - line.middle < _MAX_WRAP_DISTANCE * line.height
            if is_just_below or following.text[:1].islower():
                parts[index] = line.text
            else:
                parts[index] = f"{line.text[:-1]}-\n"
    return "".join(parts)


def is_mid_sentence(text: str) -> bool:
    """Return whether a line seems to be from the middle of a sentence, which a cell seldom is."""
    if _IDEOGRAPHS.search(text):
        return True
    return text[:1].isalpha() and not text[0].isupper() and text.count(" ") >= _MIN_PROSE_SPACES
