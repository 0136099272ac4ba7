"""Locate the lines, words and letters of PDFium's text on the upright page.

To ask for every character's box would take several times as long as the text does. So a line is
located by its two ends, and its words or glyphs are measured only where something calls for that.
"""

import ctypes
import math
import re
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import accumulate
from typing import Any

from ragkit.core.text import trim
from ragkit.loaders.pdf.lines import LINE_END_HYPHEN, Line
from ragkit.loaders.pdf.native import read_records, unchecked
from ragkit.loaders.pdf.objects import Box, Point, address_of
from ragkit.loaders.pdf.text import bidi

Span = tuple[int, int]

_LINE = re.compile(rf"[^\s{LINE_END_HYPHEN}][^\r\n{LINE_END_HYPHEN}]*(?:{LINE_END_HYPHEN}|(?<=\S))")
_BEYOND_CYRILLIC = re.compile("[^\0-\u058f]")  # As a complement, it compiles much faster.
_WESTERN_BLOCKS = b"\0\1\2\3\4\x20\x21\x22\xff"  # Latin to Cyrillic, signs, and PDFium's hyphen
_EAST_ASIAN = re.compile("[\u3000-\ud7af]{1,2}")
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|cmbx|-medi?\b|-bd|,b", re.I)
_MAX_FONT_NAME = 256
_WORD = re.compile(r"\S+")

_make_line = partial(tuple.__new__, Line)  # This is twice as fast as `Line._make`.

MAX_BASELINE_SHIFT = 0.75  # In line heights. This is further up or down than an exponent goes.
_MIN_INK_WIDTH = 0.01  # In points. Narrower text has no ink.
_MIN_LEADING = 0.3  # In points. A font with heights gives a letter more room than this.
_ASCENT, _DESCENT = 0.85, 0.25  # In ems. These are those of a usual font.

# A page is judged by a sample of about this many lines, or pairs of letters.
_LINE_SAMPLE = 5
_VERTICAL_SAMPLE = 20

# For each number of clockwise quarter turns, this maps PDFium's box to left, top, right and bottom.
_TO_UPRIGHT: list[Callable[[float, float, float, float], Box]] = [
    lambda left, bottom, right, top: (left, -top, right, -bottom),
    lambda left, bottom, right, top: (-top, -right, -bottom, -left),
    lambda left, bottom, right, top: (-right, bottom, -left, top),
    lambda left, bottom, right, top: (bottom, left, top, right),
]


@contextmanager
def open_text_page(page: Any) -> Iterator["TextPage"]:
    """Open the text of a PDFium page, turned upright. The page in memory is changed."""
    page.set_rotation(0)  # PDFium orders text as it is shown, which is right only if it is upright.
    with closing(page.get_textpage()) as handle:
        text_page = TextPage(handle)
        widened = text_page.may_lack_glyphs and _widen_inkless_text(page)
        if not (text_page.quarter_turns or widened):
            yield text_page
            return
    page.set_rotation(-90 * text_page.quarter_turns % 360)
    with closing(page.get_textpage()) as handle:
        yield TextPage(handle)


def _widen_inkless_text(page: Any) -> bool:
    """Give an outline, and so a width, to text with no ink. Return whether there was any.

    PDFium skips such text, as when no East Asian font is in the file or installed.
    """
    import pypdfium2.raw as pdfium

    widened = False
    for text in page.get_objects([pdfium.FPDF_PAGEOBJ_TEXT]):
        left, _, right, _ = text.get_bounds()
        if right - left < _MIN_INK_WIDTH:
            widened = True
            pdfium.FPDFTextObj_SetTextRenderMode(text, pdfium.FPDF_TEXTRENDERMODE_STROKE)
            pdfium.FPDFPageObj_SetStrokeWidth(text, 1)
            pdfium.FPDFPageObj_Transform(text, 1, 0, 0, 1, 0, 0)  # This has it measured again.
    return widened


def _has_other_scripts(text: str) -> bool:
    """Tell by each character's high byte, ten times as fast as a search, whether one is needed."""
    return bool(text.encode("utf-16-le", "replace")[1::2].translate(None, _WESTERN_BLOCKS))


class TextPage:
    """A text page holds PDFium's characters of one page, and locates them on the upright page.

    Attributes:
        text: PDFium's text, which every span points into.
        spans: The span of each line, in drawing order.
        quarter_turns: How far most of the text is rotated, clockwise.
        has_rtl: Whether any of the text runs from right to left.
        is_mirrored: Whether most does, so that `left` is the page's right.
        may_lack_glyphs: Whether PDFium may have skipped text for want of a font.
    """

    def __init__(self, handle: Any) -> None:
        import pypdfium2.raw

        self._pdfium, self._page = pypdfium2.raw, handle.raw
        self.text: str = handle.get_text_range(errors="replace")
        self._replacements: dict[int, tuple[int, str]] = {}  # by start: the end and the new text
        self._replaced: list[int] = []  # their starts, in order
        self._located: tuple[list[Span], list[Line]] = [], []
        self._changed: list[int] = []  # the offsets that were replaced since
        self._indexes = self._map_offsets_to_indexes(handle.count_chars())
        self.spans = [match.span() for match in _LINE.finditer(self.text)]
        rare = "".join(_BEYOND_CYRILLIC.findall(self.text)) if _has_other_scripts(self.text) else ""
        rtl_count = len(bidi.RIGHT_TO_LEFT.findall(rare))
        self.has_rtl = rtl_count > 0
        self.is_mirrored = self.has_rtl and 2 * rtl_count > sum(map(str.isalpha, self.text))
        has_east_asian = bool(_EAST_ASIAN.search(rare))
        self.may_lack_glyphs = has_east_asian or not self.spans
        self.quarter_turns = self._find_commonest_rotation()
        self._measure = partial(unchecked("FPDFText_GetLooseCharBox"), self._page)
        self._lacks_heights = self._lacks_font_heights()
        self._upright = _TO_UPRIGHT[self.quarter_turns]
        if not self.quarter_turns and has_east_asian and self._is_vertical():
            self._upright = _TO_UPRIGHT[1]

    @property
    def lines(self) -> list[Line]:
        """These are the lines of `spans`. Each is measured again only after it has changed."""
        if self._changed or self._located[0] != self.spans:
            known = dict(zip(*self._located, strict=True))
            for at in self._changed:
                if index := bisect_right(self._located[0], (at, math.inf)):
                    known.pop(self._located[0][index - 1], None)
            self._changed = []
            missing = [span for span in self.spans if span not in known]
            known.update(zip(missing, self.locate(missing), strict=True))
            self._located = list(self.spans), [known[span] for span in self.spans]
        return self._located[1]

    def letter(self, offset: int) -> Line:
        return self.locate([(offset, offset + 1)])[0]

    def letters(self, start: int, end: int) -> dict[int, Line]:
        """Return the characters of a span by their offsets, without white space."""
        offsets = [at for at in range(start, end) if not self.text[at].isspace()]
        return dict(zip(offsets, self.locate([(at, at + 1) for at in offsets]), strict=True))

    def boxes(self, offsets: list[int]) -> list[Box]:
        """Return the left, top, right and bottom of characters, quickly and never mirrored."""
        is_same = isinstance(self._indexes, range)
        indexes = offsets if is_same else [self._indexes[offset] for offset in offsets]
        boxes = read_records(self._measure, indexes, pointers=1)
        if self._lacks_heights:
            boxes = list(map(self._with_usual_height, indexes, boxes))
        if self._upright is _TO_UPRIGHT[0]:
            return [(left, -top, right, -bottom) for left, top, right, bottom in boxes]
        return [self._upright(left, bottom, right, top) for left, top, right, bottom in boxes]

    def ink_box(self, offset: int) -> Box:
        """Return the box around a character's ink, in the file's coordinates."""
        sides = left, right, bottom, top = [ctypes.c_double() for _ in range(4)]
        unchecked("FPDFText_GetCharBox")(
            self._page, self._indexes[offset], *map(ctypes.byref, sides)
        )
        return left.value, bottom.value, right.value, top.value

    def object_at(self, offset: int) -> int:
        """Return the address of the object that draws a character, or 0 if none does."""
        item = unchecked("FPDFText_GetTextObject")(self._page, self._indexes[offset])
        return address_of(item) if item else 0

    def is_drawn(self, offset: int) -> bool:
        """Tell whether a character is in the file, and is no space that PDFium put in a gap."""
        return not unchecked("FPDFText_IsGenerated")(self._page, self._indexes[offset])

    def runs(self, start: int, end: int) -> list[Line]:
        """Return the box of each part of a span that was drawn in one go, never mirrored."""
        first, last = self._indexes[start], self._indexes[end - 1]
        sides = left, top, right, bottom = [ctypes.c_double() for _ in range(4)]
        addresses, runs = list(map(ctypes.byref, sides)), []
        for index in range(unchecked("FPDFText_CountRects")(self._page, first, last - first + 1)):
            unchecked("FPDFText_GetRect")(self._page, index, *addresses)
            runs.append(Line("", *self._upright(left.value, bottom.value, right.value, top.value)))
        return runs

    def origin(self, offset: int) -> Point:
        return self._origin_of(self._indexes[offset])

    def baseline(self, offset: int) -> float:
        x, y = self.origin(offset)
        return self._upright(x, y, x, y)[1]

    def turns_at(self, offset: int) -> float:
        """Return by how many quarter turns a character is rotated, clockwise."""
        angle: float = unchecked("FPDFText_GetCharAngle")(self._page, self._indexes[offset])
        return angle / (math.pi / 2)

    def is_upright(self, offset: int) -> bool:
        return round(self.turns_at(offset)) % 4 == self.quarter_turns

    def font(self, offset: int) -> tuple[float, bool]:
        """Return the size in points at which a character is shown, and whether it is bold."""
        index, matrix = self._indexes[offset], self._pdfium.FS_MATRIX()
        name = ctypes.create_string_buffer(_MAX_FONT_NAME)
        self._pdfium.FPDFText_GetFontInfo(self._page, index, name, _MAX_FONT_NAME, None)
        self._pdfium.FPDFText_GetMatrix(self._page, index, matrix)
        size = self._pdfium.FPDFText_GetFontSize(self._page, index) * math.hypot(matrix.c, matrix.d)
        return size, bool(_BOLD_FONT.search(name.value))

    def advance(self, offset: int) -> float:
        """Return how far a character moves the pen, in points, or 0 if its font does not tell."""
        item = self._pdfium.FPDFText_GetTextObject(self._page, self._indexes[offset])
        font, width = self._pdfium.FPDFTextObj_GetFont(item), ctypes.c_float()
        self._pdfium.FPDFFont_GetGlyphWidth(
            font, ord(self.text[offset]), self.font(offset)[0], width
        )
        return width.value

    def replace(self, start: int, end: int, text: str) -> None:
        """Have other text stand for a span, in every line and word that is located from now on."""
        if start not in self._replacements:
            insort(self._replaced, start)
        self._replacements[start] = end, text
        self._changed.append(start)

    def remove(self, removed: Iterable[Span]) -> None:
        """Take these spans out of the lines. What is left on either side stays a line."""
        gone, spans, index = sorted(set(removed)), [], 0
        for start, end in self.spans:
            while index < len(gone) and gone[index][0] < end:
                spans.append(trim(self.text, start, max(start, gone[index][0])))
                start = max(start, gone[index][1])
                index += 1
            spans.append(trim(self.text, start, max(start, end)))
        self.spans = [(start, end) for start, end in spans if start < end]
        letters = list(self.text)  # They are blanked, since two lines may be joined across them.
        for start, end in gone:
            letters[start:end] = " " * (end - start)
        self.text = "".join(letters)

    def find_words(self, start: int, end: int) -> list[Span]:
        """Return the spans of a line's words. White space that was replaced by none parts none."""
        if not self._replacements:
            return [word.span() for word in _WORD.finditer(self.text, start, end)]
        spans: list[Span] = []
        for word in _WORD.finditer(self.text, start, end):
            if spans and not self._replacements.get(spans[-1][1], (0, " "))[1].endswith(" "):
                spans[-1] = spans[-1][0], word.end()
            else:
                spans.append(word.span())
        return spans

    def _show(self, start: int, end: int) -> str:
        """Return the text of a span, with its replacements."""
        parts: list[str] = []
        for at in self._replaced[
            bisect_left(self._replaced, start) : bisect_left(self._replaced, end)
        ]:
            if at >= start:
                parts += self.text[start:at], self._replacements[at][1]
                start = self._replacements[at][0]
        return "".join(parts) + self.text[start:end]

    def to_upright(self, left: float, bottom: float, right: float, top: float) -> Line:
        """Convert a box from the file's coordinates to those of the lines."""
        left, top, right, bottom = self._upright(left, bottom, right, top)
        if self.is_mirrored:
            left, right = -right, -left
        return Line("", left, top, right, bottom)

    def _map_offsets_to_indexes(self, count: int) -> Sequence[int]:
        """Return PDFium's index for each offset in the text.

        PDFium counts characters that it leaves out of the text, and an emoji as two.
        """
        if count == len(self.text):
            return range(count)
        offsets = accumulate((2 if letter > "\uffff" else 1 for letter in self.text), initial=0)
        to_index = unchecked("FPDFText_GetCharIndexFromTextIndex")
        return [to_index(self._page, offset) for offset in offsets]

    def _origin_of(self, index: int) -> Point:
        x, y = ctypes.c_double(), ctypes.c_double()
        unchecked("FPDFText_GetCharOrigin")(self._page, index, ctypes.byref(x), ctypes.byref(y))
        return x.value, y.value

    def _lacks_font_heights(self) -> bool:
        """Tell whether a font gives no ascent and descent, as some of LibreOffice's do not.

        PDFium then makes each letter's box only as tall as its ink.
        """
        starts = [start for start, _ in self.spans[:: 1 + len(self.spans) // _LINE_SAMPLE]]
        boxes = read_records(self._measure, [self._indexes[at] for at in starts], pointers=1)
        by_height = {
            round(top - bottom, 1): start
            for start, (_, top, _, bottom) in zip(starts, boxes, strict=True)
            if self.text[start].isalnum()
        }
        inks = {height: self.ink_box(start) for height, start in by_height.items()}
        return any(height < ink[3] - ink[1] + _MIN_LEADING for height, ink in inks.items())

    def _with_usual_height(self, index: int, box: Box) -> Box:
        """Give a letter's box the height of a usual font, if it is less than an em."""
        (left, top, right, bottom), matrix = box, self._pdfium.FS_MATRIX()
        unchecked("FPDFText_GetMatrix")(self._page, index, ctypes.byref(matrix))
        size = unchecked("FPDFText_GetFontSize")(self._page, index) * matrix.d
        if top - bottom >= size or matrix.b:
            return box
        baseline = self._origin_of(index)[1]
        top, bottom = max(top, baseline + _ASCENT * size), min(bottom, baseline - _DESCENT * size)
        return left, top, right, bottom

    def _find_commonest_rotation(self) -> int:
        lengths = Counter[int]()
        for start, end in self.spans[:: 1 + len(self.spans) // _LINE_SAMPLE]:
            lengths[round(self.turns_at(start)) % 4] += end - start
        return max(lengths, key=lengths.__getitem__, default=0)

    def _is_vertical(self) -> bool:
        """Return whether Chinese or Japanese runs down the page, in letters that are upright."""
        starts = [match.start() for match in _EAST_ASIAN.finditer(self.text) if len(match[0]) == 2]
        pairs = [
            self.locate([(start, start + 1), (start + 1, start + 2)])
            for start in starts[:: 1 + len(starts) // _VERTICAL_SAMPLE]
        ]
        return sum(b.top - a.top > abs(b.left - a.left) for a, b in pairs) > len(pairs) / 2

    def locate(self, spans: list[Span]) -> list[Line]:
        """Return each span's text, with the box between its first and last letters."""
        boxes = self.boxes([start for start, _ in spans] + [end - 1 for _, end in spans])
        if self._replaced:
            texts = [self._show(start, end) for start, end in spans]
        else:
            texts = [self.text[start:end] for start, end in spans]
        located = []
        for text, (left, top, right, bottom), (end_left, end_top, end_right, end_bottom) in zip(
            texts, boxes, boxes[len(spans) :], strict=False
        ):
            if end_top <= top and end_bottom >= bottom:  # It may begin with a bullet or a footnote.
                top, bottom = end_top, end_bottom
            elif abs(end_top - top) > MAX_BASELINE_SHIFT * (bottom - top):
                top, bottom = min(top, end_top), max(bottom, end_bottom)
            if end_left < left:
                left = end_left
            if end_right > right:
                right = end_right
            located.append((text, left, top, right, bottom))
        if self.is_mirrored:
            located = [(it, -right, top, -left, bottom) for it, left, top, right, bottom in located]
        return list(map(_make_line, located))
