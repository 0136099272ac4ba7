"""Turn a PDF's bookmarks into headings, by finding their titles in the text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.core.documents import Heading, Page

_LINE = re.compile(r".+")
# This matches `2.1 ` and `Appendix B `.
_SECTION_NUMBER = re.compile(r"(?:[A-Z][a-z]+ )?(?:\d+|[A-Z]|[IVX]+)(?:\.\d+)*[.:)]? ")
_MAX_TITLE_LINES = 3  # A long title wraps.
_MAX_EXTRA_CHARACTERS = 30  # On the page, a title may have a number and other punctuation.


@dataclass(frozen=True)
class Bookmark:
    """A bookmark is an entry of the outline. `page` counts from 0."""

    title: str
    level: int
    page: int


def find_headings(text: str, pages: Sequence[Page], outline: Sequence[Bookmark]) -> list[Heading]:
    """Return a heading for each bookmark: the line that spells its title, or its page's top."""
    headings: list[Heading] = []
    position = 0
    for bookmark in sorted(outline, key=lambda bookmark: bookmark.page):
        title = " ".join(bookmark.title.split())
        if not title or not 0 <= bookmark.page < len(pages):
            continue
        page = pages[bookmark.page]
        start = max(position, page.start)
        span = _find_title(text, start, page.end, title) or (start, start)
        headings.append(Heading(title, bookmark.level, *span))
        position = span[1]
    return headings


def _find_title(text: str, start: int, end: int, title: str) -> tuple[int, int] | None:
    """Return the span of the first whole lines that spell a title, with or without a number."""
    wanted = _normalize(title)
    lines = list(_LINE.finditer(text, start, end))
    for index, first in enumerate(lines):
        number = _SECTION_NUMBER.match(first[0])
        number_length = number.end() if number else 0
        for last in lines[index : index + _MAX_TITLE_LINES]:
            candidate = text[first.start() : last.end()]
            if len(candidate) > len(title) + _MAX_EXTRA_CHARACTERS:
                break
            if wanted in map(_normalize, {candidate, candidate[number_length:]}):
                return first.start(), last.end()
    return None


def _normalize(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
