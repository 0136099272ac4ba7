"""Divides a document at its pages and headings, and tells what each part stands under."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ragkit.core.documents import Document, Heading, skip_headings
from ragkit.core.text import trim
from ragkit.loaders.splitters.packing import SizeLimit

_WORD = re.compile(r"[^\W\d_]{2}")
_SHORT_LINE = re.compile(r"(\w[^\n|]{2,79})\n+(?![a-z])")  # and the next does not carry it on
_MOST_HEAD_LINES = 3


def sections(document: Document, headings: Iterable[Heading] = ()) -> Iterator[tuple[int, int]]:
    """Spans that cross no page and none of `headings`. A run of headings stays with its text."""
    cuts = {0, len(document.text), *(page.start for page in document.pages)}
    run_end = -1
    for heading in headings:
        if heading.start > run_end:
            cuts.add(heading.start)
            run_end = skip_headings(document, heading.start)
    return pairwise(sorted(cuts))


def page_head(document: Document, start: int, end: int) -> str:
    """The lines that head a page with no heading of its own, as above a statement or a table."""
    at = bisect_left(document.pages, start, key=lambda page: page.start)
    if at == len(document.pages) or document.pages[at].start != start:
        return ""
    start, end = trim(document.text, start, end)
    if skip_headings(document, start) > start:
        return ""
    lines: list[str] = []
    while len(lines) < _MOST_HEAD_LINES:
        found = _SHORT_LINE.match(document.text, start, end)
        if not found or not _is_like_a_title(found[1]):
            break
        lines.append(found[1])
        start = found.end()
    return " ".join(lines)


def _is_like_a_title(line: str) -> bool:
    words = line.split()
    if line[0].islower() or 2 * sum(bool(_WORD.search(word)) for word in words) < len(words):
        return False
    return line.isupper() or line[-1] not in ".,;:!?。，；：！？"


def context(document: Document, offset: int, limit: SizeLimit, head: str = "") -> str:
    """The title and the headings above an offset, in a quarter of a chunk's size at most."""
    title = document.metadata.get("title")
    # Many a PDF has a serial number for its title.
    path = [title.strip()] if isinstance(title, str) and _WORD.search(title) else []
    path = list(filter(None, dict.fromkeys([*path, *document.headings_at(offset), head])))
    while len(path) > 1 and limit.measure(" > ".join(path)) > limit.size // 4:
        del path[len(path) > 2]  # the title and the nearest heading say the most
    return shortened(" > ".join(path), limit.size // 4, limit)


def shortened(text: str, room: int, limit: SizeLimit) -> str:
    """As many of its first words as fit in `room`."""
    words = text[: limit.size * 8].split()

    def overflows(count: int) -> bool:
        return limit.measure(" ".join(words[:count])) > room

    if not overflows(len(words)):
        return " ".join(words)
    return " ".join(words[: bisect_left(range(1, len(words)), True, key=overflows)])
