"""Build a chunk's context from the document's title, the headings above and a table's header."""

import re
from bisect import bisect_left

from ragkit.core.documents import Document, Table, skip_headings, with_context
from ragkit.core.text import trim
from ragkit.loaders.splitters.packing import SizeLimit

TABLE_ROW = re.compile(r"\S(?:.*\S)?")

_WORD = re.compile(r"[^\W\d_]{2}")
_SHORT_LINE = re.compile(r"(\w[^\n|]{2,79})\n+(?![a-z])")  # The next line does not continue it.
_MAX_PAGE_TITLE_LINES = 3
_MAX_CHARACTERS_PER_UNIT = 8  # A context is cut to this before it is measured, to bound the work.


class SectionContext:
    """The context of each chunk in one section: the heading path, and in a table its header.

    The path takes at most a quarter of a chunk's size, the header a third, and both together half.
    """

    def __init__(
        self, document: Document, start: int, body_start: int, end: int, limit: SizeLimit
    ) -> None:
        self._document, self._limit = document, limit
        page_title = _find_page_title(document, start, end)
        self._path = _build_heading_path(document, min(body_start, end - 1), page_title, limit)
        # The key is the table's start, since a table is slow to hash.
        self._table_contexts: dict[int, tuple[int, str]] = {}

    def at(self, offset: int) -> str:
        """Return the fullest context that leaves room for the character at `offset`.

        One character can take four tokens, which is more than a context leaves of a tiny chunk.
        """
        character, limit = self._document.text[offset], self._limit
        for context in (self._fullest_at(offset), self._path):
            if not context or limit.measure(with_context(context, character)) <= limit.size:
                return context
        return ""

    def _fullest_at(self, offset: int) -> str:
        table = self._document.table_at(offset)
        if table is None:
            return self._path
        if table.start not in self._table_contexts:
            self._table_contexts[table.start] = self._build_table_context(table)
        header_end, context = self._table_contexts[table.start]
        return context if offset >= header_end else self._path

    def _build_table_context(self, table: Table) -> tuple[int, str]:
        """Return where a table's header ends, and the context of the chunks that start below it."""
        row = TABLE_ROW.search(self._document.text, table.start, table.end)
        if not row:
            return table.end, self._path
        limit = self._limit
        budget = min(limit.size // 3, limit.size // 2 - limit.measure(f"{self._path}\n\n"))
        header = _truncate(row[0].removesuffix("|"), budget, limit).rstrip("| ")
        if row[0].endswith("|"):  # A Markdown row has a bar at each end.
            header = header.removeprefix("| ")
        return row.end(), "\n".join(filter(None, [self._path, header]))


def _find_page_title(document: Document, start: int, end: int) -> str:
    """Return the lines that head a page with no heading of its own, as above a statement."""
    index = bisect_left(document.pages, start, key=lambda page: page.start)
    if index == len(document.pages) or document.pages[index].start != start:
        return ""
    start, end = trim(document.text, start, end)
    if skip_headings(document, start) > start:
        return ""
    lines: list[str] = []
    while len(lines) < _MAX_PAGE_TITLE_LINES:
        match = _SHORT_LINE.match(document.text, start, end)
        if not match or not _looks_like_title(match[1]):
            break
        lines.append(match[1])
        start = match.end()
    return " ".join(lines)


def _looks_like_title(line: str) -> bool:
    """Return whether a line is mostly words, and neither begins nor ends as part of a sentence."""
    words = line.split()
    if line[0].islower() or 2 * sum(bool(_WORD.search(word)) for word in words) < len(words):
        return False
    return line.isupper() or line[-1] not in ".,;:!?。，；：！？"


def _build_heading_path(document: Document, offset: int, page_title: str, limit: SizeLimit) -> str:
    """Return the title and the headings above an offset, in a quarter of a chunk's size at most."""
    title = document.metadata.get("title")
    # Many a PDF has a serial number for its title.
    path = [title.strip()] if isinstance(title, str) and _WORD.search(title) else []
    path = list(filter(None, dict.fromkeys([*path, *document.headings_at(offset), page_title])))
    budget = limit.size // 4
    while len(path) > 1 and limit.measure(" > ".join(path)) > budget:
        del path[1 if len(path) > 2 else 0]  # The title and the nearest heading say the most.
    return _truncate(" > ".join(path), budget, limit)


def _truncate(text: str, budget: int, limit: SizeLimit) -> str:
    """Return as many of a text's first words as fit in `budget`."""
    words = text[: limit.size * _MAX_CHARACTERS_PER_UNIT].split()

    def overflows(count: int) -> bool:
        return limit.measure(" ".join(words[:count])) > budget

    if not overflows(len(words)):
        return " ".join(words)
    return " ".join(words[: bisect_left(range(1, len(words)), True, key=overflows)])
