"""Build a chunk's context from the document's title, the headings above and a table's top."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from ragkit.core.cells import iter_rows, row_spans
from ragkit.core.documents import Document, Table, skip_headings, with_context
from ragkit.core.text import trim
from ragkit.loaders.splitters.packing import SizeLimit

_WORD = re.compile(r"[^\W\d_]{2}")
_SHORT_LINE = re.compile(r"(\w[^\n|]{2,79})\n+(?![a-z])")  # The next line does not continue it.
_MAX_PAGE_TITLE_LINES = 3
_SEARCHED_FRONT_MATTER = ("aliases", "alias", "author", "authors", "tags")
_MAX_CHARACTERS_PER_UNIT = 8  # A context is cut to this before it is measured, to bound the work.


class SectionContext:
    """The context of each chunk in one section is the heading path, and a table's description.

    That is a line with the table's caption and unit, and then its header rows. The path takes at
    most a quarter of a chunk's size, and the whole context half. The header has the first claim.
    """

    def __init__(
        self, document: Document, start: int, body_start: int, end: int, limit: SizeLimit
    ) -> None:
        self._document, self._limit = document, limit
        page_title = _find_page_title(document, start, end)
        self._path = _build_heading_path(document, min(body_start, end - 1), page_title, limit)
        # The key is the table's start, since a table is slow to hash.
        self._table_contexts: dict[int, tuple[int, str, str]] = {}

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
        header_end, in_header, below_header = self._table_contexts[table.start]
        return below_header if offset >= header_end else in_header

    def _build_table_context(self, table: Table) -> tuple[int, str, str]:
        """Return where a table's header ends, and the context for a chunk before and after that."""
        text, limit = self._document.text, self._limit
        budget = limit.size // 2 - limit.measure("\n\n\n")
        header = _fit_header(text, table, budget, limit)
        budget -= limit.measure(header)
        caption = table.caption if table.caption not in self._path else ""
        unit = f"({table.unit})" if table.unit not in caption + header else ""
        # The unit comes first, so that it outlasts a long caption.
        unit = _truncate(unit, budget, limit)
        caption = _truncate(caption, min(budget - limit.measure(unit), limit.size // 5), limit)
        title = f"{caption} {unit}".strip()
        path = _shorten_path(self._path.split(" > "), budget - limit.measure(title), limit)
        spans = islice(row_spans(text, table.start, table.end), table.header_rows)
        header_end = max((end for _, end in spans), default=table.start)
        in_header = "\n".join(filter(None, [path, title]))
        return header_end, in_header, "\n".join(filter(None, [in_header, header]))


def _fit_header(text: str, table: Table, budget: int, limit: SizeLimit) -> str:
    """Return a table's header rows. If they are too long, repeats go first and then their ends."""
    cells = islice(iter_rows(text, table.start, table.end), table.header_rows)
    rows = [[cell.text for cell in row] for row in cells]
    header = "\n".join(" | ".join(row).strip() for row in rows)
    if len(header) <= limit.size * _MAX_CHARACTERS_PER_UNIT and limit.measure(header) <= budget:
        return header
    lines: list[str] = []
    for left, row in reversed(list(enumerate(rows, 1))):
        once = ("" if [cell] == row[:n][-1:] else cell for n, cell in enumerate(row))
        lines.insert(0, _truncate(" | ".join(once), budget // left, limit).rstrip("| "))
        budget -= limit.measure(f"{lines[0]}\n")
    return "\n".join(filter(None, lines))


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
    path = [" ".join([*path, *_other_names(document)])]
    path = list(filter(None, dict.fromkeys([*path, *document.headings_at(offset), page_title])))
    return _shorten_path(path, limit.size // 4, limit)


def _other_names(document: Document) -> Iterator[str]:
    """Yield a note's aliases, tags and author, which stand only in its front matter."""
    for key in _SEARCHED_FRONT_MATTER if document.metadata.get("format") == "markdown" else ():
        value = document.metadata.get(key)
        values = value if isinstance(value, list) else [value]
        if names := [name for name in values if isinstance(name, str) and name]:
            yield f"({key}: {', '.join(names)})"


def _shorten_path(path: list[str], budget: int, limit: SizeLimit) -> str:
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
