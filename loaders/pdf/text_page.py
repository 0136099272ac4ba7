"""Finds the lines of a page among PDFium's characters, and where each stands.

To ask for every character's place would take several times as long as the text does. So a line
is placed by its two ends, and is looked into only where something calls for that.
"""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from itertools import accumulate, groupby, pairwise
from statistics import median_low, mode
from typing import Any

from ragkit.loaders.pdf import bidi as pdf_bidi
from ragkit.loaders.pdf.layout import GAP, SPLIT, Line, in_columns, in_reading_order

Box = tuple[float, float, float, float]
Span = tuple[int, int]

_LINE = re.compile(rf"[^\s{SPLIT}][^\r\n{SPLIT}]*(?:{SPLIT}|(?<=\S))")
_BEYOND_CYRILLIC = re.compile("[^\0-\u058f]")  # as a complement, it compiles much faster
_EAST_ASIAN = re.compile("[\u3000-\ud7af]{1,2}")
_WORD = re.compile(r"\S+")
_NUMERAL = re.compile(r"(?:[A-Z]?-)?\d+(?:/\d+|-)?|[ivx]+")
_FIGURES = re.compile(r"\d[\d\W]*\Z")
_STUTTER = re.compile(r"(\S)\1+(\S)\2|(\S.{1,80}?) ?\3")
_CROWDED = 0.3  # width of a letter to the line's height: about 0.4 in print, half that if doubled
_NEXT_LINE = 0.75  # of the line's height: further up or down than an exponent goes
_WIDE = 0.8  # of the line's height: less than a gutter, more than nearly any space between words
_UPRIGHT: list[Callable[[float, float, float, float], Box]] = [  # by quarter turns, clockwise
    lambda left, bottom, right, top: (left, -top, right, -bottom),
    lambda left, bottom, right, top: (-top, -right, -bottom, -left),
    lambda left, bottom, right, top: (-right, bottom, -left, top),
    lambda left, bottom, right, top: (bottom, left, top, right),
]


def read_lines(page: Any) -> tuple[list[Line], Line]:
    """A page's lines in reading order, and its own edges. The page in memory is changed."""
    page.set_rotation(0)  # PDFium orders text as it is shown, which is right only if it is upright
    with closing(page.get_textpage()) as text_page:
        characters = Characters(text_page)
        widened = characters.may_lack_glyphs and _widen_empty_text(page)
        if not (characters.turns or widened):
            return characters.lines(), characters.place(*page.get_bbox())
    page.set_rotation(-90 * characters.turns % 360)
    with closing(page.get_textpage()) as text_page:
        characters = Characters(text_page)
        return characters.lines(), characters.place(*page.get_bbox())


def _widen_empty_text(page: Any) -> bool:
    """PDFium skips text with no ink, as when no East Asian font is in the file or installed.

    An outline gives it a width. Returns whether there was any.
    """
    import pypdfium2.raw as pdfium

    found = False
    for text in page.get_objects([pdfium.FPDF_PAGEOBJ_TEXT]):
        left, _, right, _ = text.get_bounds()
        if right - left < 0.01:
            found = True
            pdfium.FPDFTextObj_SetTextRenderMode(text, pdfium.FPDF_TEXTRENDERMODE_STROKE)
            pdfium.FPDFPageObj_SetStrokeWidth(text, 1)
            pdfium.FPDFPageObj_Transform(text, 1, 0, 0, 1, 0, 0)  # so that it is measured again
    return found


class Characters:
    def __init__(self, text_page: Any) -> None:
        import pypdfium2.raw

        self._pdfium, self._page = pypdfium2.raw, text_page.raw
        self._text: str = text_page.get_text_range(errors="replace")
        self._indexes = self._character_indexes(text_page.count_chars())
        self._spans = [found.span() for found in _LINE.finditer(self._text)]
        foreign = "" if self._text.isascii() else "".join(_BEYOND_CYRILLIC.findall(self._text))
        backward = len(pdf_bidi.RIGHT_TO_LEFT.findall(foreign))
        self._mixed = backward > 0
        self._mirrored = self._mixed and 2 * backward > sum(map(str.isalpha, self._text))
        self._upright = _UPRIGHT[0]
        self.turns = self._commonest_turn()
        east_asian = bool(_EAST_ASIAN.search(foreign))
        self.may_lack_glyphs = east_asian or not self._spans
        self._upright = _UPRIGHT[self.turns or (east_asian and self._is_vertical())]

    def lines(self) -> list[Line]:
        if self._has_gutter():
            pieces = [piece for span in self._spans for piece in self._pieces(*span)]
            if columns := in_columns(pieces):
                return columns
        drawn = self._placed(self._spans)
        if len(spans := self._unstacked(drawn)) > len(drawn):
            self._spans, drawn = spans, self._placed(spans)
        for index, line in enumerate(drawn):
            if self._is_tangled(line):
                drawn[index] = _with_gaps(self._pieces(*self._spans[index]))
        tops = [line.top for line in drawn]
        for index in {tops.index(min(tops)), tops.index(max(tops))} if tops else ():
            words = drawn[index].text.split()
            # A page number is told by the gap that sets it apart.
            if len(words) > 1 and (_NUMERAL.fullmatch(words[0]) or _NUMERAL.fullmatch(words[-1])):
                drawn[index] = _with_gaps(self._pieces(*self._spans[index]))
        return in_reading_order(drawn, lambda line: self._pieces(*self._spans[drawn.index(line)]))

    def place(self, left: float, bottom: float, right: float, top: float, text: str = "") -> Line:
        left, top, right, bottom = self._upright(left, bottom, right, top)
        if self._mirrored:
            left, right = -right, -left
        return Line(text, left, top, right, bottom)

    def _character_indexes(self, count: int) -> "range | list[int]":
        """PDFium counts characters that it leaves out of the text, and an emoji as two."""
        if count == len(self._text):
            return range(count)
        offsets = accumulate((1 + (letter > "\uffff") for letter in self._text), initial=0)
        return [self._pdfium.FPDFText_GetCharIndexFromTextIndex(self._page, at) for at in offsets]

    def _turn(self, offset: int) -> int:
        angle: float = self._pdfium.FPDFText_GetCharAngle(self._page, self._indexes[offset])
        return round(angle / (math.pi / 2)) % 4

    def _commonest_turn(self) -> int:
        turns = Counter[int]()
        for start, end in self._spans[:: len(self._spans) // 5 + 1]:
            turns[self._turn(start)] += end - start
        return max(turns, key=turns.__getitem__, default=0)

    def _is_vertical(self) -> bool:
        """Chinese and Japanese can run down the page, in letters that are not turned."""
        starts = [pair.start() for pair in _EAST_ASIAN.finditer(self._text) if pair[0][1:]]
        pairs = [
            self._placed([(at, at + 1), (at + 1, at + 2)])
            for at in starts[:: 1 + len(starts) // 20]
        ]
        return sum(b.top - a.top > abs(b.left - a.left) for a, b in pairs) > len(pairs) / 2

    def _placed(self, spans: list[Span]) -> list[Line]:
        """Each span's text, with the box between its first and last letters."""
        measure, page, indexes = self._pdfium.FPDFText_GetLooseCharBox, self._page, self._indexes
        box, placed = self._pdfium.FS_RECTF(), []
        address, upright, text = ctypes.byref(box), self._upright, self._text
        for start, end in spans:
            measure(page, indexes[start], address)
            left, top, right, bottom = upright(box.left, box.bottom, box.right, box.top)
            measure(page, indexes[end - 1], address)
            last = upright(box.left, box.bottom, box.right, box.top)
            if last[1] <= top and last[3] >= bottom:  # it may begin with a bullet or a footnote
                top, bottom = last[1], last[3]
            elif abs(last[1] - top) > _NEXT_LINE * (bottom - top):
                top, bottom = min(top, last[1]), max(bottom, last[3])
            if last[0] < left:
                left = last[0]
            if last[2] > right:
                right = last[2]
            if self._mirrored:
                left, right = -right, -left
            placed.append((text[start:end], left, top, right, bottom))
        return list(map(Line._make, placed))

    def _unstacked(self, drawn: list[Line]) -> list[Span]:
        """PDFium takes a column of single letters for one line: cells 1, 2 and 3 would be 123."""
        heights = [bottom - top for _, _, top, _, bottom in drawn]
        letter = self._placed([(start, start + 1) for start, _ in self._spans[:1]])
        tall = (1 + _NEXT_LINE) * min([median_low(heights or [0]), *(it.height for it in letter)])
        spans = []
        for (start, end), height in zip(self._spans, heights, strict=True):
            if height > tall and self._turn(start) == self.turns:
                offsets = [at for at in range(start, end) if not self._text[at].isspace()]
                letters = self._placed([(at, at + 1) for at in offsets])
                for index, (upper, lower) in enumerate(pairwise(letters)):
                    if abs(lower.top - upper.top) > _NEXT_LINE * max(upper.height, lower.height):
                        spans.append((start, offsets[index] + 1))
                        start = offsets[index + 1]
            spans.append((start, end))
        return spans

    def _is_tangled(self, line: Line) -> bool:
        """Whether it runs right to left, or seems to hold its letters several times over."""
        text, left, top, right, bottom = line
        if right - left < _CROWDED * (bottom - top) * len(text) and _STUTTER.match(text):
            return True
        return self._mixed and bool(pdf_bidi.RIGHT_TO_LEFT.search(text))

    def _has_gutter(self) -> bool:
        """Whether two lines in a sample run across columns."""
        long = [(start, end) for start, end in self._spans if end - start > 40]
        return sum(self._crosses_gutter(*span) for span in long[:: 1 + len(long) // 6]) >= 2

    def _crosses_gutter(self, start: int, end: int) -> bool:
        if _FIGURES.search(self._text, end - 12, end):  # a table's row, with gaps of its own
            return False
        first, last = self._indexes[start], self._indexes[end - 1]
        count = self._pdfium.FPDFText_CountRects(self._page, first, last - first + 1)
        if count < 2:
            return False
        left, top, right, bottom = sides = [ctypes.c_double() for _ in range(4)]
        runs = []
        for index in range(count):
            self._pdfium.FPDFText_GetRect(self._page, index, *sides)
            runs.append(self._upright(left.value, bottom.value, right.value, top.value))
        runs.sort()
        height = max(run[3] - run[1] for run in runs)
        begin, finish = runs[0][0] + 7 * height, runs[-1][2] - 7 * height
        return any(
            after[0] - before[2] > height and begin < before[2] and after[0] < finish
            for before, after in pairwise(runs)
        )

    def _pieces(self, start: int, end: int) -> list[Line]:
        """A line, cut at its wide gaps."""
        if self._is_tangled(*self._placed([(start, end)])) and (glyphs := self._glyphs(start, end)):
            return [self._spelt(glyphs[run.start : run.stop]) for run in _runs(glyphs)]
        words = [word.span() for word in _WORD.finditer(self._text, start, end)]
        runs = _runs(self._placed(words))
        return self._placed([(words[run.start][0], words[run.stop - 1][1]) for run in runs])

    def _glyphs(self, start: int, end: int) -> list[Line]:
        """In the order in which they stand, or none if PDFium's text of them can be trusted.

        It misplaces the spaces, vowel marks and ligatures of right-to-left text.
        """
        runs = [list(run) for _, run in groupby(range(start, end), self._origin)]
        placed = self._placed([(run[0], run[-1] + 1) for run in runs])
        visible = [
            glyph._replace(text=pdf_bidi.ligature(glyph.text.strip()))
            for glyph in sorted(placed, key=lambda glyph: glyph.left + glyph.right)
            if glyph.text.strip()
        ]
        marks = [glyph for glyph in visible if unicodedata.combining(glyph.text[0])]
        letters = [glyph for glyph in visible if not unicodedata.combining(glyph.text[0])]
        glyphs = _without_copies(letters)
        if pdf_bidi.RIGHT_TO_LEFT.search(self._text, start, end):
            return _with_marks(glyphs, marks)
        return _with_marks(glyphs, marks) if len(glyphs) < 0.7 * len(letters) else []

    def _spelt(self, glyphs: list[Line]) -> Line:
        letters = [glyphs[0].text]
        for before, glyph in pairwise(glyphs):
            letters += [" "] * (glyph.left - before.right > glyph.height / 9) + [glyph.text]
        text = pdf_bidi.as_typed(letters[::-1] if self._mirrored else letters, self._mirrored)
        return glyphs[0]._replace(text=text, right=glyphs[-1].right)

    def _origin(self, offset: int) -> tuple[float, float, bool]:
        """The letters of a ligature share one. A mark may too, but is a glyph of its own."""
        x, y = ctypes.c_double(), ctypes.c_double()
        self._pdfium.FPDFText_GetCharOrigin(self._page, self._indexes[offset], x, y)
        return x.value, y.value, self._text[offset].isalpha()


def _without_copies(glyphs: list[Line]) -> list[Line]:
    """Fake bold prints every letter again, a hair further on, and as often as the others."""
    runs = [list(run) for _, run in groupby(glyphs, lambda glyph: glyph.text)]
    piles = [sum(glyph.left < (run[0].left + run[0].right) / 2 for glyph in run) for run in runs]
    copies = max(mode(piles or [1]), 1)
    return [glyph for run in runs for glyph in run[::copies]]


def _with_marks(glyphs: list[Line], marks: list[Line]) -> list[Line]:
    """Each mark after the letter that it stands over."""
    for mark in marks if glyphs else ():
        distances = [abs(glyph.left + glyph.right - mark.left - mark.right) for glyph in glyphs]
        under = distances.index(min(distances))
        glyphs[under] = glyphs[under]._replace(text=glyphs[under].text + mark.text)
    return glyphs


def _with_gaps(pieces: list[Line]) -> Line:
    return pieces[0]._replace(
        text=GAP.join(piece.text for piece in pieces),
        left=min(piece.left for piece in pieces),
        right=max(piece.right for piece in pieces),
    )


def _runs(parts: list[Line]) -> list[range]:
    """The indexes of words or glyphs with no wide gap between them."""
    cuts = [
        index
        for index, (before, after) in enumerate(pairwise(parts), 1)
        if max(after.left - before.right, before.left - after.right) > _WIDE * before.height
    ]
    return [range(*ends) for ends in pairwise([0, *cuts, len(parts)])]
