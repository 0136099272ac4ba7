"""Finds where a span of a page's text stands on the picture of that page.

The text is not in PDFium's order, and its words may occur twice, so they are not searched for.
The page is laid out again, as the loader did it. That ties each letter of the text to a line, and
the letters of a line to the glyphs within its box.
"""

import ctypes
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, NamedTuple

from ragkit.loaders.pdf.engines import opened_by_pdfium
from ragkit.loaders.pdf.layout import SPLIT, Line
from ragkit.loaders.pdf.text_page import Box, Characters, read_lines

_HYPHENS = f"-\xad{SPLIT}"  # the loader takes them out of words that it mends
_SHINGLE = 6  # letters that must agree in a row. Single ones would make the matching quadratic
_LEAST_PLACED = 0.9  # of a span's letters. With fewer, its rectangles would mislead
_LEVEL = 0.4  # of the lesser height: a footnote's mark shares more with its line, the next less
_GRID = 100_000  # PDFium gives places on a picture in whole pixels


@dataclass(frozen=True)
class Rectangle:
    """In fractions of the picture's width and height, from its top left corner."""

    left: float
    top: float
    width: float
    height: float


class _Glyph(NamedTuple):
    letter: str
    upright: Line  # as the lines are placed
    box: Box  # as the file has it


def find_rectangles(data: bytes, number: int, text: str, start: int, end: int) -> list[Rectangle]:
    """A rectangle for each line of `text[start:end]`, where `text` is all of page `number`.

    There are none if the words cannot be placed, as on a scan.
    """
    wanted = range(len(_letters(text[:start])), len(_letters(text[:end])))
    with opened_by_pdfium(data) as pdf, closing(pdf[number - 1]) as page:
        rotation = page.get_rotation()
        lines, _ = read_lines(page)
        glyphs = list(_glyphs(page))
        page.set_rotation(rotation)
        runs = list(_runs(_letters(text), wanted, lines, glyphs))
        shown = [(run, it) for run in runs if (it := _on_picture(page, run))]
    placed = sum(len(run) for run, _ in shown)
    return [rectangle for _, rectangle in shown] if placed >= _LEAST_PLACED * len(wanted) else []


def _letters(text: str) -> str:
    """What the loader's text and PDFium's have in common: no spaces, ligatures or marks."""
    return "".join(
        letter
        for letter in unicodedata.normalize("NFKD", text)
        if letter not in _HYPHENS and unicodedata.category(letter)[0] not in "CMZ"
    )


def _glyphs(page: Any) -> Iterator[_Glyph]:
    import pypdfium2.raw as pdfium

    with closing(page.get_textpage()) as text_page:
        place, half = Characters(text_page).place, ""
        for index in range(text_page.count_chars()):
            character = half + chr(pdfium.FPDFText_GetUnicode(text_page, index))
            half = character[-1] if "\ud800" <= character[-1] < "\udc00" else ""
            whole = character.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
            for letter in _letters(whole):
                box = text_page.get_charbox(index, loose=True)
                yield _Glyph(letter, place(*box), box)


def _runs(
    letters: str, wanted: range, lines: Sequence[Line], glyphs: Sequence[_Glyph]
) -> Iterator[list[_Glyph]]:
    """The glyphs of the wanted letters, a list for each baseline."""
    spelt = [_letters(line.text) for line in lines]
    places = [(row, at) for row, line in enumerate(spelt) for at in range(len(line))]
    matches = _matches(letters, "".join(spelt), _SHINGLE)
    found = [places[matches[at]] for at in wanted if at in matches]
    for row, group in groupby(found, lambda place: place[0]):
        own = _glyphs_of(lines[row], glyphs)
        run: list[_Glyph] = []
        for glyph in (own[at] for _, at in group if at in own):
            if run and not _level(run[-1].upright, glyph.upright):
                yield run
                run = []
            run.append(glyph)
        if run:
            yield run


def _glyphs_of(line: Line, glyphs: Sequence[_Glyph]) -> dict[int, _Glyph]:
    """The glyph of each of a line's letters, by the letter's index."""
    letters = _letters(line.text)
    drawn = [
        glyph
        for glyph in glyphs
        if line.left <= _centre(glyph.upright) <= line.right and _level(line, glyph.upright)
    ]
    orders = (drawn, sorted(drawn, key=lambda glyph: _centre(glyph.upright)))
    matches, order = max(
        ((_matches(letters, "".join(glyph.letter for glyph in it), 1), it) for it in orders),
        key=lambda attempt: len(attempt[0]),
    )
    # A number in Arabic runs against the rest of its line, so its digits are left over.
    spare = sorted(set(range(len(order))) - set(matches.values()))
    for at in sorted(set(range(len(letters))) - set(matches)):
        if alike := [index for index in spare if order[index].letter == letters[at]]:
            matches[at] = min(alike, key=lambda index: abs(index - matches.get(at - 1, 0)))
            spare.remove(matches[at])
    return {at: order[index] for at, index in matches.items()}


def _matches(ours: str, theirs: str, width: int) -> dict[int, int]:
    """For each letter of `ours` that `theirs` has in the same order, its index there."""
    if (at := theirs.rfind(ours)) >= 0:  # the last, since a running header may repeat a title
        return dict(enumerate(range(at, at + len(ours))))
    first, second = ([it[at : at + width] for at in range(len(it))] for it in (ours, theirs))
    return {
        block.a + step: block.b + step
        for block in SequenceMatcher(None, first, second).get_matching_blocks()[:-1]
        for step in range(min(block.size + width - 1, len(ours) - block.a))
    }


def _centre(line: Line) -> float:
    return (line.left + line.right) / 2


def _level(one: Line, other: Line) -> bool:
    shared = min(one.bottom, other.bottom) - max(one.top, other.top)
    return shared >= _LEVEL * min(one.height, other.height)


def _on_picture(page: Any, run: Sequence[_Glyph]) -> Rectangle | None:
    """None if the run is outside the part of the page that is shown."""
    import pypdfium2.raw as pdfium

    lefts, bottoms, rights, tops = zip(*(glyph.box for glyph in run), strict=True)
    x, y, corners = ctypes.c_int(), ctypes.c_int(), []
    for corner in ((min(lefts), min(bottoms)), (max(rights), max(tops))):
        pdfium.FPDF_PageToDevice(page, 0, 0, _GRID, _GRID, 0, *corner, x, y)
        corners.append([min(max(side.value, 0), _GRID) for side in (x, y)])
    (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
    if left == right or top == bottom:
        return None
    return Rectangle(*(side / _GRID for side in (left, top, right - left, bottom - top)))
