"""Extract the lines of a page, with their boxes, from PDFium's characters.

To ask for every character's box would take several times as long as the text does. So a line is
located by its two ends, and its words or glyphs are measured only where something calls for that.
"""

import ctypes
import math
import re
import unicodedata
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import accumulate, groupby, pairwise
from statistics import median_low, mode
from typing import Any

from ragkit.core.text import trim
from ragkit.loaders.pdf.layout import sort_by_column, sort_into_reading_order
from ragkit.loaders.pdf.lines import LINE_END_HYPHEN, WIDE_GAP, Line
from ragkit.loaders.pdf.text import bidi

Box = tuple[float, float, float, float]
Span = tuple[int, int]

_LINE = re.compile(rf"[^\s{LINE_END_HYPHEN}][^\r\n{LINE_END_HYPHEN}]*(?:{LINE_END_HYPHEN}|(?<=\S))")
_BEYOND_CYRILLIC = re.compile("[^\0-\u058f]")  # As a complement, it compiles much faster.
_EAST_ASIAN = re.compile("[\u3000-\ud7af]{1,2}")
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|cmbx|-medi?\b|-bd|,b", re.I)
_MAX_FONT_NAME = 256
_WORD = re.compile(r"\S+")
_PAGE_NUMBER = re.compile(r"(?:[A-Z]?-)?\d+(?:/\d+|-)?|[ivx]+")
_FINAL_FIGURES = re.compile(r"\d[\d\W]*\Z")
_REPEATED_LETTERS = re.compile(r"(\S)\1+(\S)\2|(\S.{1,80}?) ?\3")

# These distances are in line heights.
_MIN_LETTER_WIDTH = 0.3  # A letter is about 0.4 wide in print, and half that if it is doubled.
_MAX_BASELINE_SHIFT = 0.75  # This is further up or down than an exponent goes.
_MIN_WIDE_GAP = 0.8  # This is less than a gutter, and more than nearly any space between words.
_MIN_COLUMN_WIDTH = 7

_SPACES_PER_HEIGHT = 9  # A gap of over a ninth of the line's height is a space.
_MIN_INK_WIDTH = 0.01  # In points. Narrower text has no ink.
_MIN_TWO_COLUMN_LENGTH = 40  # Only a line of more characters is searched for a gutter.
_FINAL_FIGURES_LENGTH = 12  # So many of a line's last characters are searched for figures.
_MAX_DISTINCT_SHARE = 0.7  # A line is overprinted if less of it is left without the copies.

# A page is judged by a sample of about this many lines, or pairs of letters.
_ROTATION_SAMPLE = 5
_GUTTER_SAMPLE = 6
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


class TextPage:
    """A text page holds PDFium's characters of one page, and locates them on the upright page.

    Attributes:
        text: PDFium's text, which every span points into.
        spans: The span of each line, in drawing order.
        quarter_turns: How far most of the text is rotated, clockwise.
        may_lack_glyphs: Whether PDFium may have skipped text for want of a font.
    """

    def __init__(self, handle: Any) -> None:
        import pypdfium2.raw

        self._pdfium, self._page = pypdfium2.raw, handle.raw
        self.text: str = handle.get_text_range(errors="replace")
        self._replacements: dict[int, tuple[int, str]] = {}  # by start: the end and the new text
        self._replaced: list[int] = []  # their starts, in order
        self._located: tuple[list[Span], list[Line]] = [], []
        self._indexes = self._map_offsets_to_indexes(handle.count_chars())
        self.spans = [match.span() for match in _LINE.finditer(self.text)]
        rare = "" if self.text.isascii() else "".join(_BEYOND_CYRILLIC.findall(self.text))
        rtl_count = len(bidi.RIGHT_TO_LEFT.findall(rare))
        self._has_rtl = rtl_count > 0
        self._mirrored = self._has_rtl and 2 * rtl_count > sum(map(str.isalpha, self.text))
        has_east_asian = bool(_EAST_ASIAN.search(rare))
        self.may_lack_glyphs = has_east_asian or not self.spans
        self.quarter_turns = self._find_commonest_rotation()
        self._upright = _TO_UPRIGHT[self.quarter_turns]
        if not self.quarter_turns and has_east_asian and self._is_vertical():
            self._upright = _TO_UPRIGHT[1]

    def extract_lines(self) -> list[Line]:
        """Return the page's lines in reading order."""
        if self._has_gutter():
            pieces = [piece for span in self.spans for piece in self._split_at_gaps(*span)]
            if columns := sort_by_column(pieces):
                return columns
        lines, spans = list(self.lines), self.spans
        for index, line in enumerate(lines):
            if self._is_garbled(line):
                lines[index] = _join_with_gaps(self._split_at_gaps(*spans[index]))
        self._set_page_numbers_apart(lines)
        return sort_into_reading_order(
            lines, lambda line: self._split_at_gaps(*spans[lines.index(line)])
        )

    @property
    def lines(self) -> list[Line]:
        """These are the lines of `spans`. Each is measured again only after it has changed."""
        if self._located[0] != self.spans:
            known = dict(zip(*self._located, strict=True))
            missing = [span for span in self.spans if span not in known]
            known.update(zip(missing, self.locate(missing), strict=True))
            self._located = list(self.spans), [known[span] for span in self.spans]
        return self._located[1]

    def words(self, top: float = -math.inf, bottom: float = math.inf) -> list[tuple[Line, Span]]:
        """Return each word between two levels with its span.

        A garbled line gives its pieces, each with the span of the whole line.
        """
        words: list[tuple[Line, Span]] = []
        for (start, end), line in zip(self.spans, self.lines, strict=True):
            if line.bottom < top or line.top > bottom:
                continue
            if self._is_garbled(line):
                words += ((piece, (start, end)) for piece in self._split_at_gaps(start, end))
            else:
                spans = self._find_words(start, end)
                words += zip(self.locate(spans), spans, strict=True)
        return [(word, span) for word, span in words if word.text.strip() and word.height > 0]

    def letter(self, offset: int) -> Line:
        return self.locate([(offset, offset + 1)])[0]

    def bottoms(self, offsets: Iterable[int]) -> Iterator[float]:
        """Yield the bottom of each of these characters, which is quicker than `letter`."""
        measure, box = self._pdfium.FPDFText_GetLooseCharBox, self._pdfium.FS_RECTF()
        for offset in offsets:
            measure(self._page, self._indexes[offset], box)
            yield self._upright(box.left, box.bottom, box.right, box.top)[3]

    def baseline(self, offset: int) -> float:
        x, y, _ = self._identify_glyph(offset)
        return self._upright(x, y, x, y)[1]

    def font(self, offset: int) -> tuple[float, bool]:
        """Return the size in points at which a character is shown, and whether it is bold."""
        index, matrix = self._indexes[offset], self._pdfium.FS_MATRIX()
        name = ctypes.create_string_buffer(_MAX_FONT_NAME)
        self._pdfium.FPDFText_GetFontInfo(self._page, index, name, _MAX_FONT_NAME, None)
        self._pdfium.FPDFText_GetMatrix(self._page, index, matrix)
        size = self._pdfium.FPDFText_GetFontSize(self._page, index) * math.hypot(matrix.c, matrix.d)
        return size, bool(_BOLD_FONT.search(name.value))

    def has_wide_gap(self, start: int, end: int) -> bool:
        words = self.locate(self._find_words(start, end))
        return any(
            after.left - before.right > _MIN_WIDE_GAP * max(before.height, after.height)
            for before, after in pairwise(words)
        )

    def replace(self, start: int, end: int, text: str) -> None:
        """Have other text stand for a span, in every line and word that is located from now on."""
        if start not in self._replacements:
            insort(self._replaced, start)
        self._replacements[start] = end, text
        kept = [it for it in zip(*self._located, strict=True) if not it[0][0] <= start < it[0][1]]
        self._located = [span for span, _ in kept], [line for _, line in kept]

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

    def _find_words(self, start: int, end: int) -> list[Span]:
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
        if self._mirrored:
            left, right = -right, -left
        return Line("", left, top, right, bottom)

    def _map_offsets_to_indexes(self, count: int) -> Sequence[int]:
        """Return PDFium's index for each offset in the text.

        PDFium counts characters that it leaves out of the text, and an emoji as two.
        """
        if count == len(self.text):
            return range(count)
        offsets = accumulate((2 if letter > "\uffff" else 1 for letter in self.text), initial=0)
        to_index = self._pdfium.FPDFText_GetCharIndexFromTextIndex
        return [to_index(self._page, offset) for offset in offsets]

    def _rotation_at(self, offset: int) -> int:
        angle: float = self._pdfium.FPDFText_GetCharAngle(self._page, self._indexes[offset])
        return round(angle / (math.pi / 2)) % 4

    def _find_commonest_rotation(self) -> int:
        lengths = Counter[int]()
        for start, end in self.spans[:: 1 + len(self.spans) // _ROTATION_SAMPLE]:
            lengths[self._rotation_at(start)] += end - start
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
        measure, page, indexes = self._pdfium.FPDFText_GetLooseCharBox, self._page, self._indexes
        box, located = self._pdfium.FS_RECTF(), []
        address, upright, text = ctypes.byref(box), self._upright, self.text
        for start, end in spans:
            measure(page, indexes[start], address)
            left, top, right, bottom = upright(box.left, box.bottom, box.right, box.top)
            measure(page, indexes[end - 1], address)
            end_left, end_top, end_right, end_bottom = upright(
                box.left, box.bottom, box.right, box.top
            )
            if end_top <= top and end_bottom >= bottom:  # It may begin with a bullet or a footnote.
                top, bottom = end_top, end_bottom
            elif abs(end_top - top) > _MAX_BASELINE_SHIFT * (bottom - top):
                top, bottom = min(top, end_top), max(bottom, end_bottom)
            if end_left < left:
                left = end_left
            if end_right > right:
                right = end_right
            if self._mirrored:
                left, right = -right, -left
            shown = self._show(start, end) if self._replaced else text[start:end]
            located.append((shown, left, top, right, bottom))
        return list(map(Line._make, located))

    def split_stacked_letters(self) -> None:
        """Cut the lines wherever a letter stands under the one before.

        PDFium takes a column of single letters for one line, so cells 1, 2 and 3 would be 123.
        """
        heights = [bottom - top for _, _, top, _, bottom in self.lines]
        first_letter = self.locate([(start, start + 1) for start, _ in self.spans[:1]])
        usual = min([median_low(heights or [0]), *(letter.height for letter in first_letter)])
        max_height = (1 + _MAX_BASELINE_SHIFT) * usual
        spans = []
        for (start, end), height in zip(self.spans, heights, strict=True):
            if height > max_height and self._rotation_at(start) == self.quarter_turns:
                offsets = [at for at in range(start, end) if not self.text[at].isspace()]
                letters = self.locate([(offset, offset + 1) for offset in offsets])
                for index, (upper, lower) in enumerate(pairwise(letters)):
                    max_shift = _MAX_BASELINE_SHIFT * max(upper.height, lower.height)
                    if abs(lower.top - upper.top) > max_shift:
                        spans.append((start, offsets[index] + 1))
                        start = offsets[index + 1]
            spans.append((start, end))
        self.spans = spans

    def _set_page_numbers_apart(self, lines: list[Line]) -> None:
        """Mark the wide gaps of the top and bottom lines, since a page number is told by one."""
        if not lines:
            return
        tops = [line.top for line in lines]
        for index in {tops.index(min(tops)), tops.index(max(tops))}:
            words = lines[index].text.split()
            if len(words) > 1 and any(map(_PAGE_NUMBER.fullmatch, (words[0], words[-1]))):
                lines[index] = _join_with_gaps(self._split_at_gaps(*self.spans[index]))

    def _is_garbled(self, line: Line) -> bool:
        """Return whether a line runs right to left, or seems to hold its letters several times."""
        text, left, top, right, bottom = line
        is_crowded = right - left < _MIN_LETTER_WIDTH * (bottom - top) * len(text)
        if is_crowded and _REPEATED_LETTERS.match(text):
            return True
        return self._has_rtl and bool(bidi.RIGHT_TO_LEFT.search(text))

    def _has_gutter(self) -> bool:
        """Return whether two lines in a sample run across columns."""
        long = [(start, end) for start, end in self.spans if end - start > _MIN_TWO_COLUMN_LENGTH]
        sample = long[:: 1 + len(long) // _GUTTER_SAMPLE]
        return sum(self._crosses_gutter(*span) for span in sample) >= 2

    def _crosses_gutter(self, start: int, end: int) -> bool:
        """Return whether a line has a wide gap with room for a column on each side."""
        if _FINAL_FIGURES.search(self.text, end - _FINAL_FIGURES_LENGTH, end):
            return False  # It is a table's row, which has gaps of its own.
        first, last = self._indexes[start], self._indexes[end - 1]
        count = self._pdfium.FPDFText_CountRects(self._page, first, last - first + 1)
        if count < 2:
            return False
        left, top, right, bottom = (ctypes.c_double() for _ in range(4))
        runs = []
        for index in range(count):
            self._pdfium.FPDFText_GetRect(self._page, index, left, top, right, bottom)
            runs.append(Line("", *self._upright(left.value, bottom.value, right.value, top.value)))
        runs.sort()
        height = max(run.height for run in runs)
        min_x = runs[0].left + _MIN_COLUMN_WIDTH * height
        max_x = runs[-1].right - _MIN_COLUMN_WIDTH * height
        return any(
            after.left - before.right > height and min_x < before.right and after.left < max_x
            for before, after in pairwise(runs)
        )

    def _split_at_gaps(self, start: int, end: int) -> list[Line]:
        """Return the pieces of a line between its wide gaps."""
        (line,) = self.locate([(start, end)])
        if self._is_garbled(line) and (glyphs := self._read_glyphs(start, end)):
            return [self._join_glyphs(glyphs[run.start : run.stop]) for run in _find_runs(glyphs)]
        words = self._find_words(start, end)
        runs = _find_runs(self.locate(words))
        return self.locate([(words[run.start][0], words[run.stop - 1][1]) for run in runs])

    def _read_glyphs(self, start: int, end: int) -> list[Line]:
        """Return a line's glyphs by position, or none if PDFium's text of them can be trusted.

        PDFium misplaces the spaces, vowel marks and ligatures of right-to-left text.
        """
        runs = [list(run) for _, run in groupby(range(start, end), self._identify_glyph)]
        located = self.locate([(run[0], run[-1] + 1) for run in runs])
        visible = [
            glyph._replace(text=bidi.reorder_ligature(glyph.text.strip()))
            for glyph in sorted(located, key=lambda glyph: glyph.left + glyph.right)
            if glyph.text.strip()
        ]
        marks = [glyph for glyph in visible if unicodedata.combining(glyph.text[0])]
        letters = [glyph for glyph in visible if not unicodedata.combining(glyph.text[0])]
        glyphs = _drop_overprinted_glyphs(letters)
        is_overprinted = len(glyphs) < _MAX_DISTINCT_SHARE * len(letters)
        if is_overprinted or bidi.RIGHT_TO_LEFT.search(self.text, start, end):
            return _attach_marks(glyphs, marks)
        return []

    def _join_glyphs(self, glyphs: list[Line]) -> Line:
        """Join glyphs into a line in logical order, with a space wherever they stand apart."""
        letters = [glyphs[0].text]
        for before, glyph in pairwise(glyphs):
            if glyph.left - before.right > glyph.height / _SPACES_PER_HEIGHT:
                letters.append(" ")
            letters.append(glyph.text)
        if self._mirrored:
            letters.reverse()
        text = bidi.to_logical_order(letters, self._mirrored)
        return glyphs[0]._replace(text=text, right=glyphs[-1].right)

    def _identify_glyph(self, offset: int) -> tuple[float, float, bool]:
        """Return a key that the characters of one glyph share.

        The letters of a ligature have one origin. A mark may have it too, but is its own glyph.
        """
        x, y = ctypes.c_double(), ctypes.c_double()
        self._pdfium.FPDFText_GetCharOrigin(self._page, self._indexes[offset], x, y)
        return x.value, y.value, self.text[offset].isalpha()


def _drop_overprinted_glyphs(glyphs: list[Line]) -> list[Line]:
    """Undo fake bold, which prints every letter equally often, each copy a hair further on."""
    runs = [list(run) for _, run in groupby(glyphs, lambda glyph: glyph.text)]
    counts = [sum(glyph.left < (run[0].left + run[0].right) / 2 for glyph in run) for run in runs]
    copies = max(mode(counts or [1]), 1)
    return [glyph for run in runs for glyph in run[::copies]]


def _attach_marks(glyphs: list[Line], marks: list[Line]) -> list[Line]:
    """Put each combining mark after the letter that it stands over."""
    if not glyphs:
        return glyphs
    for mark in marks:
        distances = [abs(glyph.left + glyph.right - mark.left - mark.right) for glyph in glyphs]
        base = distances.index(min(distances))
        glyphs[base] = glyphs[base]._replace(text=glyphs[base].text + mark.text)
    return glyphs


def _join_with_gaps(pieces: list[Line]) -> Line:
    return pieces[0]._replace(
        text=WIDE_GAP.join(piece.text for piece in pieces),
        left=min(piece.left for piece in pieces),
        right=max(piece.right for piece in pieces),
    )


def _find_runs(parts: list[Line]) -> list[range]:
    """Return the ranges of words or glyphs that have no wide gap between them."""
    cuts = [
        index
        for index, (before, after) in enumerate(pairwise(parts), 1)
        if max(after.left - before.right, before.left - after.right) > _MIN_WIDE_GAP * before.height
    ]
    return [range(*ends) for ends in pairwise([0, *cuts, len(parts)])]
