"""Take the headings of a PDF that has no outline from its type: what is larger, or bold."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ragkit.loaders.pdf.lines import Line, on_same_row
from ragkit.loaders.pdf.text.text_page import TextPage
from ragkit.loaders.tables.captions import CAPTION_LABEL, is_only_a_unit

_MIN_SIZE_RATIO = 1.15  # Type that is this much larger than the body's is a heading's.
_MAX_LENGTH = 160
_MAX_LINES = 3
_MAX_WORDS_BEFORE_A_STOP = 10  # A longer line that ends in a full stop is a sentence.
_MAX_LINE_GAP = 0.6  # In line heights. The lines of one heading are no further apart.
_MAX_LEVEL = 9
_COVER_PAGES = 2
_MAX_PAGES_WITHOUT_COVER = 5
_MAX_HEADING_SHARE = 0.5  # If more of the lines stand out, none does.
_WORD = re.compile(r"[^\W\d_]{3}|[\u3040-\ud7af]{2}")
_FIGURE_LABEL = re.compile(r"(fig(ure|\.)?|chart|source|notes?:)\s*(\d|:|$)", re.I)
_SECTION_NUMBER = re.compile(r"\d{1,2}((?:\.\d{1,2})*)\.?\s")


class Typeface(NamedTuple):
    """A typeface is what sets a whole line apart. Its size is in points."""

    size: float
    is_bold: bool


class Title(NamedTuple):
    """A title is the lines of one heading."""

    lines: Sequence[Line]
    level: int


def read_typefaces(page: TextPage) -> dict[Line, Typeface]:
    """Return the type of each line: the plainest that its start, middle and end have."""
    typefaces = {}
    for (start, end), line in zip(page.spans, page.lines, strict=True):
        middle = (start + end) // 2
        size, is_bold = page.font(middle if page.text[middle].strip() else start)
        if len(line.text) <= _MAX_LENGTH:
            (first_size, first_bold), (last_size, last_bold) = page.font(start), page.font(end - 1)
            size, is_bold = min(size, first_size, last_size), is_bold and first_bold and last_bold
        typefaces[line] = Typeface(round(2 * size) / 2, is_bold)
    return typefaces


def find_titles(
    pages: Sequence[Sequence[Line]], typefaces: Sequence[Mapping[Line, Typeface]]
) -> list[list[Title]]:
    """Return the headings of each page."""
    lengths = Counter[Typeface]()
    for faces in typefaces:
        for line, face in faces.items():
            lengths[face] += len(line.text)
    if not lengths:
        return [[] for _ in pages]
    body = max(lengths, key=lengths.__getitem__)
    found = [list(_find_runs(*page, body)) for page in zip(pages, typefaces, strict=True)]
    total = sum(map(len, pages))
    if sum(len(run) for runs in found for run, _ in runs) > _MAX_HEADING_SHARE * total:
        return [[] for _ in pages]
    ranks = sorted({_rank(*run) for runs in found for run in runs}, reverse=True)
    # A cover has several lines in a type of their own, such as an address, that head nothing.
    later = {_rank(*run) for runs in found[_COVER_PAGES:] for run in runs}
    if len(found) > _MAX_PAGES_WITHOUT_COVER and len(set(ranks) - later) > 1:
        ranks = [rank for rank in ranks if rank in later]
    levels = {rank: min(level, _MAX_LEVEL) for level, rank in enumerate(ranks, 1)}
    return [[Title(run[0], levels.get(_rank(*run), _MAX_LEVEL)) for run in runs] for runs in found]


def _find_runs(
    lines: Sequence[Line], faces: Mapping[Line, Typeface], body: Typeface
) -> Iterator[tuple[list[Line], Typeface]]:
    """Yield each run of lines that are set in one prominent type, and that read as a heading."""
    start = 0
    while start < len(lines):
        face, end = faces.get(lines[start]), start + 1
        if face and _stands_out(face, body):
            while end < len(lines) and faces.get(lines[end]) == face:
                if lines[end].top - lines[end - 1].bottom > _MAX_LINE_GAP * lines[end].height:
                    break
                end += 1
            run = [line for line in lines[start:end] if not is_only_a_unit(line.text)]
            neighbours = [*lines[max(start - 1, 0) : start], *lines[end : end + 1]]
            is_alone = not any(on_same_row(line, lines[start]) for line in neighbours)
            # Bold words that fill a line within a paragraph are followed by the rest of it.
            goes_on = face.size <= body.size and end < len(lines) and lines[end].text[:1].islower()
            if run and is_alone and not goes_on and _reads_as_heading(run):
                yield run, face
        start = end


def _stands_out(face: Typeface, body: Typeface) -> bool:
    is_bolder = face.is_bold and not body.is_bold and face.size >= body.size
    return is_bolder or face.size >= _MIN_SIZE_RATIO * body.size


def _reads_as_heading(run: Sequence[Line]) -> bool:
    text = " ".join(line.text for line in run)
    if len(run) > _MAX_LINES or len(text) > _MAX_LENGTH or not _WORD.search(text):
        return False
    if text[0].islower() or CAPTION_LABEL.match(text) or _FIGURE_LABEL.match(text):
        return False
    is_sentence = text.endswith(".") and text.count(" ") >= _MAX_WORDS_BEFORE_A_STOP
    return not (is_sentence or text.endswith((",", ";")))


def _rank(run: Sequence[Line], face: Typeface) -> tuple[float, bool, bool, int]:
    """Return a key by which an outer heading sorts above an inner one."""
    number = _SECTION_NUMBER.match(run[0].text)
    return face.size, face.is_bold, run[0].text.isupper(), -number[1].count(".") if number else 0
