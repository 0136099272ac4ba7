"""Takes running headers, footers and page numbers out of a PDF's pages.

The first copy of each wording stays, so that no words leave the document.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from statistics import median

from ragkit.loaders.pdf.layout import GAP, Line

_MARGIN = 0.13  # of the page's height
_CHAPTER = 8  # pages: so many under one header show that it runs, however long the document
_PAGE = r"(?:page|p\.|seite|página|pagina|strona|стр\.)"
_NUMERAL = r"(\d{1,6}|[ivx]{1,6})(?: ?(?:of|/|von|de|sur) ?\d+)?"
# It must stand apart or say what it is: `Invoice 1001` and `Question 3` count up as well.
_PAGE_NUMBER = re.compile(
    rf"(?:^|(?<=[{GAP}|•·]))[-– ]*(?:[A-Z]-)?{_NUMERAL}[-– ]*(?=$|[{GAP}|•·])"
    rf"|\b{_PAGE} ?{_NUMERAL}\b",
    re.IGNORECASE,
)
_OUTER_NUMBER = re.compile(r"\A\d{1,4}(?= )|(?<= )\d{1,4}\Z")  # enough, in a footer of some words


def in_margin(line: Line, edges: Line) -> bool:
    return min(line.middle - edges.top, edges.bottom - line.middle) < _MARGIN * edges.height


def without_running_lines(pages: Sequence[tuple[Sequence[Line], Line]]) -> list[list[Line]]:
    """A page is its lines and its edges."""
    outer = [
        (index, line, list(_numbers(line, index, edges)))
        for index, (lines, edges) in enumerate(pages)
        for line in set(_outer_lines(lines, edges))
    ]
    enough = max(2, min(3, len(pages)))
    counting = Counter(key for _, _, numbers in outer for key, _ in numbers)
    running: list[tuple[int, Line, str]] = []
    repeats: dict[tuple[str, int], list[tuple[int, Line]]] = defaultdict(list)
    for index, line, numbers in outer:
        rests = [rest for key, rest in numbers if counting[key] >= enough]
        if rests:
            running.append((index, line, rests[0]))
        else:
            repeats[line.text, _depth(line)].append((index, line))
    for (text, _), found in repeats.items():
        indexes = sorted({index for index, _ in found})
        # Odd and even pages often differ. What comes back less often is a title or a note.
        span = indexes[-1] - indexes[0]
        if len(indexes) >= max(3, span / 2, min(_CHAPTER, 0.4 * len(pages))):
            running += [(index, line, text) for index, line in found]
    seen: set[str] = set()
    bodies = [list(lines) for lines, _ in pages]
    for index, line, words in sorted(running):
        words = " ".join(words.strip(f"|•· {GAP}").split())
        if not words or words in seen:
            bodies[index].remove(line)
        seen.add(words)
    return bodies


def _outer_lines(lines: Sequence[Line], edges: Line) -> Iterator[Line]:
    """Those in the top and bottom margins that are set apart from the body, and are no larger."""
    if len(lines) < 2 or not edges.height:
        return
    downward = sorted(lines, key=attrgetter("top"))
    if downward[-1].text.isdecimal():  # a printed web page has its number where the text ends
        yield downward[-1]
    body_height = median(line.bottom - line.top for line in lines)
    steps = [b.top - a.top for a, b in pairwise(downward) if b.top - a.top > body_height / 2]
    # A table's header is as far from the first row as the rows are from each other.
    apart = 1.4 * min(median(steps or [0]), 3 * body_height)
    for inward in (downward[:6], downward[:-7:-1]):
        count = 0
        for index, (line, inner) in enumerate(pairwise(inward), 1):
            if not in_margin(line, edges):
                break
            if abs(inner.middle - line.middle) > apart:
                count = index
        heads_table = (
            count and inward[0] is downward[0] and _are_cells(inward[count - 1 : count + 1])
        )
        count -= bool(heads_table)
        yield from (line for line in inward[:count] if line.height < 1.25 * body_height)


def _are_cells(lines: Sequence[Line]) -> bool:
    """Whether a line and the next are both spread wider than their letters need, as a table's."""
    spread = all(line.right - line.left > 0.7 * line.height * len(line.text) for line in lines)
    return spread and not _PAGE_NUMBER.search(lines[0].text)


def _numbers(line: Line, index: int, edges: Line) -> Iterator[tuple[Hashable, str]]:
    """For what may be a page number: what it shares with those of other pages, and the rest."""
    candidates = list(_PAGE_NUMBER.finditer(line.text))
    if not candidates and line.top > edges.middle and line.text.count(" ") > 2:
        near = _OUTER_NUMBER.finditer(line.text)
        candidates = [found for found in near if abs(int(found[0]) - index) < 30]
    for found in candidates:
        numeral = found[found.lastindex or 0]
        rest = line.text[: found.start()] + line.text[found.end() :]
        if numeral.isdecimal():
            yield (int(numeral) - index, line.top > edges.middle, rest and _depth(line)), rest
        else:
            yield _depth(line), rest


def _depth(line: Line) -> int:
    return round(line.middle / 4)
