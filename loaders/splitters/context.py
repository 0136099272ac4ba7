"""Lets a splitter cut a table between its rows, and tell a later chunk the header."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from ragkit.core.documents import Document, Table, with_context
from ragkit.core.sentences import Break, sentence_breaks
from ragkit.core.text import trim
from ragkit.loaders.splitters.packing import SizeLimit
from ragkit.loaders.splitters.sections import shortened

_ROW = re.compile(r"\S(?:.*\S)?")
_BETWEEN_ROWS = Break.BLOCK


def breaks_around_tables(
    document: Document, start: int, end: int, limit: SizeLimit
) -> Iterator[tuple[int, int]]:
    """The breaks of prose, and in a table those between rows."""
    text, tables = document.text, document.tables
    for index in range(bisect_right(tables, start, key=lambda table: table.end), len(tables)):
        if (table := tables[index]).start >= end:
            break
        before, prose_end = trim(text, start, max(start, table.start))
        if before < prose_end:
            yield from sentence_breaks(text, before, prose_end)
            yield prose_end, Break.PARAGRAPH
        rows_start, start = max(start, table.start), min(end, table.end)
        for row in _ROW.finditer(text, rows_start, start):
            if len(row[0]) > limit.size and limit.measure(row[0]) > limit.size:
                yield from sentence_breaks(text, *row.span())
            if row.end() == table.end:
                yield row.end(), Break.PARAGRAPH
            else:  # a header belongs with the row below it
                yield row.end(), Break.LINE if row.start() == table.start else _BETWEEN_ROWS
    yield from sentence_breaks(text, start, end)


class TableContexts:
    """The context of each chunk of a section: `above`, and within a table its header too."""

    def __init__(self, document: Document, above: str, limit: SizeLimit) -> None:
        self._document, self._above, self._limit = document, above, limit
        self._known: dict[int, tuple[int, str]] = {}  # by start: a table is slow to hash

    def at(self, offset: int) -> str:
        """Return the fullest context that leaves room for the character at `offset`.

        One character can take four tokens, which is more than a context leaves of a tiny chunk.
        """
        character, limit = self._document.text[offset], self._limit
        for context in (self._fullest_at(offset), self._above):
            if not context or limit.measure(with_context(context, character)) <= limit.size:
                return context
        return ""

    def _fullest_at(self, offset: int) -> str:
        if (table := self._document.table_at(offset)) is None:
            return self._above
        if table.start not in self._known:
            self._known[table.start] = self._with_header(table)
        header_end, context = self._known[table.start]
        return context if offset >= header_end else self._above

    def _with_header(self, table: Table) -> tuple[int, str]:
        if not (row := _ROW.search(self._document.text, table.start, table.end)):
            return table.end, self._above
        limit = self._limit
        room = min(limit.size // 3, limit.size // 2 - limit.measure(f"{self._above}\n\n"))
        header = shortened(row[0].removesuffix("|"), room, limit).rstrip("| ")
        header = header.removeprefix("| ") if row[0].endswith("|") else header
        return row.end(), "\n".join(filter(None, [self._above, header]))
