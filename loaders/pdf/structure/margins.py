"""Remove running headers, footers and page numbers from a PDF's pages.

The first copy of each wording stays, so that no words leave the document.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from statistics import median

from ragkit.loaders.pdf.lines import WIDE_GAP, Line

_MARGIN_SHARE = 0.13  # The top and bottom margins each take this share of the page's height.
_MAX_MARGIN_LINES = 5
_MAX_RELATIVE_HEIGHT = 1.25  # A line that is this much taller than the body's is a title.
# A table's header is as far from the first row as the rows are from each other, so a running
# line must stand this many line spacings from the body.
_MIN_SEPARATION = 1.4
_MAX_LINE_SPACING = 3  # In line heights.
_MAX_LETTER_WIDTH = 0.7  # In line heights. A line that is wider for each letter has gaps in it.
_POSITION_STEP = 4  # In points. Vertical positions are compared after rounding to this.

_MIN_REPEATS = 3
_MIN_PAGE_SHARE = 0.4  # A header runs if it is on this share of the pages,
_CHAPTER_PAGES = 8  # or on this many, however long the document is.
_MAX_NUMBER_OFFSET = 30  # A bare number in a footer is this close to the index of its page.

_PAGE_WORD = r"(?:page|p\.|seite|página|pagina|strona|стр\.)"
_NUMERAL = r"(\d{1,6}|[ivx]{1,6})(?: ?(?:of|/|von|de|sur) ?\d+)?"
# It must stand apart or say what it is, since `Invoice 1001` and `Question 3` count up as well.
_PAGE_NUMBER = re.compile(
    rf"(?:^|(?<=[{WIDE_GAP}|•·]))[-– ]*(?:[A-Z]-)?{_NUMERAL}[-– ]*(?=$|[{WIDE_GAP}|•·])"
    rf"|\b{_PAGE_WORD} ?{_NUMERAL}\b",
    re.IGNORECASE,
)
# In a footer of several words, a number at either end is enough.
_OUTER_NUMBER = re.compile(r"\A\d{1,4}(?= )|(?<= )\d{1,4}\Z")

_Pages = Sequence[tuple[Sequence[Line], Line]]  # Each page is its lines and its box.


def is_in_margin(line: Line, page_box: Line) -> bool:
    """Return whether a line stands in the top or the bottom margin."""
    distance = min(line.middle - page_box.top, page_box.bottom - line.middle)
    return distance < _MARGIN_SHARE * page_box.height


def remove_running_lines(pages: _Pages, protected: set[Line]) -> tuple[list[list[Line]], set[Line]]:
    """Return each page's lines without page numbers, or the repeats of headers and footers.

    The running lines that stay come second. None of the `protected` lines is taken for one.
    """
    seen: set[str] = set()
    bodies, kept = [list(lines) for lines, _ in pages], set()
    for index, line, wording in sorted(_find_running_lines(pages)):
        if line in protected:
            continue
        wording = " ".join(wording.strip(f"|•· {WIDE_GAP}").split())
        if not wording or wording in seen:
            bodies[index].remove(line)
        else:
            kept.add(line)
        seen.add(wording)
    return bodies, kept


def _find_running_lines(pages: _Pages) -> Iterator[tuple[int, Line, str]]:
    """Yield each running line with its page's index, and its text without the page number."""
    candidates = [
        (index, line, list(_find_page_numbers(line, index, page_box)))
        for index, (lines, page_box) in enumerate(pages)
        for line in set(_find_margin_lines(lines, page_box))
    ]
    min_count = max(2, min(_MIN_REPEATS, len(pages)))
    counts = Counter(series for _, _, numbers in candidates for series, _ in numbers)
    repeats: dict[tuple[str, int], list[tuple[int, Line]]] = defaultdict(list)
    for index, line, numbers in candidates:
        wordings = [wording for series, wording in numbers if counts[series] >= min_count]
        if wordings:
            yield index, line, wordings[0]
        else:
            repeats[line.text, _round_position(line)].append((index, line))
    min_pages = max(_MIN_REPEATS, min(_CHAPTER_PAGES, _MIN_PAGE_SHARE * len(pages)))
    for (text, _), copies in repeats.items():
        indexes = sorted({index for index, _ in copies})
        # Odd and even pages often differ. What comes back less often is a title or a note.
        if len(indexes) >= max(min_pages, (indexes[-1] - indexes[0]) / 2):
            yield from ((index, line, text) for index, line in copies)


def _find_margin_lines(lines: Sequence[Line], page_box: Line) -> Iterator[Line]:
    """Yield the lines in the margins that are set apart from the body, and are no larger."""
    if len(lines) < 2 or not page_box.height:
        return
    downward = sorted(lines, key=attrgetter("top"))
    if downward[-1].text.isdecimal():  # A printed web page has its number where the text ends.
        yield downward[-1]
    body_height = median(line.bottom - line.top for line in lines)
    steps = [b.top - a.top for a, b in pairwise(downward) if b.top - a.top > body_height / 2]
    min_gap = _MIN_SEPARATION * min(median(steps or [0]), _MAX_LINE_SPACING * body_height)
    for inward in (downward, downward[::-1]):
        count = 0
        for index, (line, inner) in enumerate(pairwise(inward[: _MAX_MARGIN_LINES + 1]), 1):
            if not is_in_margin(line, page_box):
                break
            if abs(inner.middle - line.middle) > min_gap:
                count = index
        if count and inward is downward and _is_table_header(inward[count - 1], inward[count]):
            count -= 1
        max_height = _MAX_RELATIVE_HEIGHT * body_height
        yield from (line for line in inward[:count] if line.height < max_height)


def _is_table_header(line: Line, below: Line) -> bool:
    """Return whether a line and the next are both spread wider than their letters need."""
    are_spread = all(
        row.right - row.left > _MAX_LETTER_WIDTH * row.height * len(row.text)
        for row in (line, below)
    )
    return are_spread and not _PAGE_NUMBER.search(line.text)


def _find_page_numbers(line: Line, index: int, page_box: Line) -> Iterator[tuple[Hashable, str]]:
    """Yield a series and the rest of the line, for each number that may be its page's.

    The series is a key that the numbers of other pages share, if they count along with this one.
    """
    is_footer = line.top > page_box.middle
    matches = list(_PAGE_NUMBER.finditer(line.text))
    if not matches and is_footer and line.text.count(" ") > 2:
        outer = _OUTER_NUMBER.finditer(line.text)
        matches = [match for match in outer if abs(int(match[0]) - index) < _MAX_NUMBER_OFFSET]
    for match in matches:
        numeral = match[match.lastindex or 0]
        wording = line.text[: match.start()] + line.text[match.end() :]
        if numeral.isdecimal():
            position = _round_position(line) if wording else None
            yield (int(numeral) - index, is_footer, position), wording
        else:
            yield _round_position(line), wording


def _round_position(line: Line) -> int:
    return round(line.middle / _POSITION_STEP)
