"""Read a line glyph by glyph, where PDFium garbles it: right-to-left text, and fake bold."""

import re
import unicodedata
from itertools import groupby, pairwise
from statistics import mode

from ragkit.loaders.pdf.lines import Line, find_runs
from ragkit.loaders.pdf.text import bidi
from ragkit.loaders.pdf.text.text_page import TextPage

_DOUBLED_LETTERS = re.compile(r"(\S)\1+(\S)\2")
_REPEATED_WORDS = re.compile(r"(\S.{1,120}?) ?\1")
_PROBE_LENGTH = 4  # A line is searched for repeats only if so many letters at one end recur.
_MIN_LETTER_WIDTH = 0.3  # In line heights. A letter is about 0.4 wide, and half that if doubled.
_SPACES_PER_HEIGHT = 9  # A gap of over a ninth of the line's height is a space.
_MIN_SPACE_SHARE = 0.7  # A gap that is narrower than this share of a drawn space is none.
_MAX_DISTINCT_SHARE = 0.7  # A piece is overprinted if less of it is left without the copies.


def is_garbled(page: TextPage, line: Line) -> bool:
    """Tell whether a line runs right to left, or seems to hold its letters several times."""
    text, left, top, right, bottom = line
    if right - left < _MIN_LETTER_WIDTH * (bottom - top) * len(text) and _repeats(text):
        return True
    return page.has_rtl and bool(bidi.RIGHT_TO_LEFT.search(text))


def repeats_at_an_end(text: str) -> bool:
    """Tell whether a line may begin or end in fake bold. With a gap, it does not look crowded."""
    head, tail = text[:_PROBE_LENGTH], text[-_PROBE_LENGTH:]
    if head[:1].isalpha() and (text.count(head) > 1 or head[1:2] == head[:1]) and _repeats(text):
        return True
    return tail[-1:].isalpha() and text.count(tail) > 1 and _repeats(text[::-1])


def read_pieces(page: TextPage, start: int, end: int) -> list[Line]:
    """Return the pieces of a line between its wide gaps, or none if PDFium's text can be trusted.

    PDFium misplaces the spaces, vowel marks and ligatures of right-to-left text.
    """
    visible = _locate_glyphs(page, start, end)
    marks = [glyph for glyph in visible if unicodedata.combining(glyph.text[0])]
    letters = [glyph for glyph in visible if not unicodedata.combining(glyph.text[0])]
    glyphs = [
        glyph
        for run in find_runs(letters)
        for glyph in _drop_overprinted_glyphs(letters[run.start : run.stop])
    ]
    if len(glyphs) == len(letters) and not bidi.RIGHT_TO_LEFT.search(page.text, start, end):
        return []
    glyphs = _attach_marks(glyphs, marks)
    spaces = page.locate([(at, at + 1) for at in range(start, end) if page.text[at] == " "])
    space = min((it.width for it in spaces if it.width > 0), default=0)
    return [_join(glyphs[it.start : it.stop], space, page.is_mirrored) for it in find_runs(glyphs)]


def _repeats(text: str) -> bool:
    return bool(_DOUBLED_LETTERS.match(text) or _REPEATED_WORDS.match(text))


def _locate_glyphs(page: TextPage, start: int, end: int) -> list[Line]:
    """Return a line's glyphs by position.

    The letters of a ligature have one origin. A mark may have it too, but is its own glyph.
    """
    groups = groupby(range(start, end), lambda at: (page.origin(at), page.text[at].isalpha()))
    spans = [(run[0], run[-1] + 1) for run in (list(run) for _, run in groups)]
    glyphs = []
    for (first, last), glyph in zip(spans, page.locate(spans), strict=True):
        if (drawn := page.text[first:last].strip()) and glyph.text.strip():
            text = glyph.text.strip().replace(drawn, bidi.reorder_ligature(drawn), 1)
            glyphs.append(glyph._replace(text=text))
    return sorted(glyphs, key=lambda glyph: glyph.left + glyph.right)


def _join(glyphs: list[Line], space: float, is_mirrored: bool) -> Line:
    """Join glyphs into a line in logical order, with a space wherever they stand apart.

    `space` is the width of the spaces that were drawn, if any were.
    """
    letters = [glyphs[0].text]
    for before, glyph in pairwise(glyphs):
        height = max(before.height, glyph.height)
        if glyph.left - before.right > max(height / _SPACES_PER_HEIGHT, _MIN_SPACE_SHARE * space):
            letters.append(" ")
        letters.append(glyph.text)
    if is_mirrored:
        letters.reverse()
    text = bidi.to_logical_order(letters, is_mirrored)
    tallest = max(glyphs, key=lambda glyph: glyph.height)
    return Line(text, glyphs[0].left, tallest.top, glyphs[-1].right, tallest.bottom)


def _drop_overprinted_glyphs(glyphs: list[Line]) -> list[Line]:
    """Undo fake bold, which prints every letter equally often, each copy a hair further on."""
    runs = [list(run) for _, run in groupby(glyphs, lambda glyph: glyph.text)]
    counts = [sum(glyph.left < (run[0].left + run[0].right) / 2 for glyph in run) for run in runs]
    copies = max(mode(counts or [1]), 1)
    distinct = [glyph for run in runs for glyph in run[::copies]]
    return distinct if len(distinct) < _MAX_DISTINCT_SHARE * len(glyphs) else glyphs


def _attach_marks(glyphs: list[Line], marks: list[Line]) -> list[Line]:
    """Put each combining mark after the letter that it stands over."""
    if not glyphs:
        return glyphs
    for mark in marks:
        distances = [abs(glyph.left + glyph.right - mark.left - mark.right) for glyph in glyphs]
        base = distances.index(min(distances))
        glyphs[base] = glyphs[base]._replace(text=glyphs[base].text + mark.text)
    return glyphs
