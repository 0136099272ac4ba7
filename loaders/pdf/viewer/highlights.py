"""Find the rectangles that highlight a span of a page's text on the picture of that page.

The text is not in PDFium's order, and its words may occur twice, so they are not searched for.
The page is laid out again, as the loader did it. That ties each letter of the text to a line, and
the letters of a line to the glyphs within its box.
"""

import ctypes
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, NamedTuple

from ragkit.loaders.pdf.engines import open_with_pdfium
from ragkit.loaders.pdf.lines import LINE_END_HYPHEN, Line
from ragkit.loaders.pdf.objects import Box
from ragkit.loaders.pdf.page import PageContent, read_page
from ragkit.loaders.pdf.text.text_page import TextPage

# The loader takes hyphens out of the words that it joins, and adds the other signs.
_IGNORED = f"-\xad{LINE_END_HYPHEN}|\\^~☐☒"
_ADDRESS = re.compile(r" \((?:\w+://|\S+@)\S+\)")  # It adds these too, after the words of a link.
_SHINGLE_SIZE = 6  # So many letters must agree in a row. Single ones make matching quadratic.
_MIN_LOCATED_SHARE = 0.9  # With fewer of a span's letters found, its rectangles would mislead.
# Boxes on one line share this much of the lesser height. A footnote's mark shares more with its
# line, and the next line less.
_MIN_OVERLAP = 0.4
_GRID_SIZE = 100_000  # PDFium gives positions on a picture in whole pixels.


@dataclass(frozen=True)
class Rectangle:
    """A rectangle is given in fractions of the picture's size, from its top left corner."""

    left: float
    top: float
    width: float
    height: float


class _Glyph(NamedTuple):
    """A glyph has its box twice: `upright` as the lines have it, and `box` as the file does."""

    letter: str
    upright: Line
    box: Box


def find_rectangles(data: bytes, number: int, text: str, start: int, end: int) -> list[Rectangle]:
    """Return a rectangle for each line of `text[start:end]`. `text` is all of page `number`.

    There are none if the words cannot be located, as on a scan.
    """
    text = _blank_addresses(text)
    wanted = range(len(_normalize(text[:start])), len(_normalize(text[:end])))
    with open_with_pdfium(data) as pdf, closing(pdf[number - 1]) as page:
        rotation = page.get_rotation()
        lines = list(_lines_and_cells(read_page(page)))
        glyphs = list(_read_glyphs(page))
        page.set_rotation(rotation)
        runs = list(_find_runs(_normalize(text), wanted, lines, glyphs))
        rectangles, located = [], 0
        for run in runs:
            if rectangle := _to_rectangle(page, run):
                rectangles.append(rectangle)
                located += len(run)
    return rectangles if located >= _MIN_LOCATED_SHARE * len(wanted) else []


def _lines_and_cells(content: PageContent) -> Iterator[Line]:
    """Yield a page's lines, with a table's cells in place of its rows, since some are wrapped."""
    rows = {line: row for it in content.tables for line, row in zip(it.lines, it.rows, strict=True)}
    for line in content.lines:
        yield from (it._replace(text=_blank_addresses(it.text)) for it in rows.get(line, [line]))


def _blank_addresses(text: str) -> str:
    return _ADDRESS.sub(lambda address: " " * len(address[0]), text)


def _normalize(text: str) -> str:
    """Return what the loader's text and PDFium's have in common: no spaces, ligatures or marks."""
    return "".join(
        letter
        for letter in unicodedata.normalize("NFKD", text)
        if letter not in _IGNORED and unicodedata.category(letter)[0] not in "CMZ"
    )


def _read_glyphs(page: Any) -> Iterator[_Glyph]:
    """Yield a glyph for each letter on a page, in PDFium's order."""
    import pypdfium2.raw as pdfium

    with closing(page.get_textpage()) as handle:
        to_upright, high_surrogate = TextPage(handle).to_upright, ""
        for index in range(handle.count_chars()):
            character = high_surrogate + chr(pdfium.FPDFText_GetUnicode(handle, index))
            high_surrogate = character[-1] if "\ud800" <= character[-1] < "\udc00" else ""
            whole = character.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
            for letter in _normalize(whole):
                box = handle.get_charbox(index, loose=True)
                yield _Glyph(letter, to_upright(*box), box)


def _find_runs(
    letters: str, wanted: range, lines: Sequence[Line], glyphs: Sequence[_Glyph]
) -> Iterator[list[_Glyph]]:
    """Yield the glyphs of the wanted letters, in a list for each baseline."""
    line_letters = [_normalize(line.text) for line in lines]
    positions = [(row, at) for row, line in enumerate(line_letters) for at in range(len(line))]
    matches = _align(letters, "".join(line_letters), _SHINGLE_SIZE)
    found = [positions[matches[at]] for at in wanted if at in matches]
    for row, group in groupby(found, lambda position: position[0]):
        line_glyphs = _match_glyphs(lines[row], glyphs)
        run: list[_Glyph] = []
        for glyph in (line_glyphs[at] for _, at in group if at in line_glyphs):
            if run and not _overlap_vertically(run[-1].upright, glyph.upright):
                yield run
                run = []
            run.append(glyph)
        if run:
            yield run


def _match_glyphs(line: Line, glyphs: Sequence[_Glyph]) -> dict[int, _Glyph]:
    """Return the glyph of each of a line's letters, by the letter's index."""
    letters = _normalize(line.text)
    inside = [
        glyph
        for glyph in glyphs
        if line.left <= _centre(glyph.upright) <= line.right
        and _overlap_vertically(line, glyph.upright)
    ]
    from_left = sorted(inside, key=lambda glyph: _centre(glyph.upright))
    attempts = [
        (_align(letters, "".join(glyph.letter for glyph in order), 1), order)
        for order in (inside, from_left)
    ]
    matches, order = max(attempts, key=lambda attempt: len(attempt[0]))
    # A number in Arabic runs against the rest of its line, so its digits are left over.
    unmatched = sorted(set(range(len(order))) - set(matches.values()))
    for at in sorted(set(range(len(letters))) - set(matches)):
        if candidates := [index for index in unmatched if order[index].letter == letters[at]]:
            matches[at] = min(candidates, key=lambda index: abs(index - matches.get(at - 1, 0)))
            unmatched.remove(matches[at])
    return {at: order[index] for at, index in matches.items()}


def _align(source: str, target: str, width: int) -> dict[int, int]:
    """Map the index of each letter of `source` that `target` has in the same order to its own.

    Letters count as the same only where `width` of them agree in a row.
    """
    if (at := target.rfind(source)) >= 0:  # The last, as a running header may repeat a title.
        return dict(enumerate(range(at, at + len(source))))
    first, second = (
        [text[at : at + width] for at in range(len(text))] for text in (source, target)
    )
    return {
        block.a + step: block.b + step
        for block in SequenceMatcher(None, first, second).get_matching_blocks()[:-1]
        for step in range(min(block.size + width - 1, len(source) - block.a))
    }


def _centre(line: Line) -> float:
    return (line.left + line.right) / 2


def _overlap_vertically(one: Line, other: Line) -> bool:
    shared = min(one.bottom, other.bottom) - max(one.top, other.top)
    return shared >= _MIN_OVERLAP * min(one.height, other.height)


def _to_rectangle(page: Any, run: Sequence[_Glyph]) -> Rectangle | None:
    """Return the rectangle around a run of glyphs, or None if it is cropped off the page."""
    import pypdfium2.raw as pdfium

    lefts, bottoms, rights, tops = zip(*(glyph.box for glyph in run), strict=True)
    x, y, corners = ctypes.c_int(), ctypes.c_int(), []
    for corner in ((min(lefts), min(bottoms)), (max(rights), max(tops))):
        pdfium.FPDF_PageToDevice(page, 0, 0, _GRID_SIZE, _GRID_SIZE, 0, *corner, x, y)
        corners.append([min(max(side.value, 0), _GRID_SIZE) for side in (x, y)])
    (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
    if left == right or top == bottom:
        return None
    return Rectangle(*(side / _GRID_SIZE for side in (left, top, right - left, bottom - top)))
