"""Show a document's headings and tables, with their places."""

from collections.abc import Callable
from dataclasses import dataclass

from ragkit.core.documents import Document, Heading, Table
from ragkit.tools.documents.excerpts import document_warnings, section_end
from ragkit.tools.paging import NextCall, take_page

_MAX_TITLE_LENGTH = 100
_LINE_OVERHEAD = 20  # characters, for a line's level and page


@dataclass(frozen=True, kw_only=True)
class OutlineEntry:
    """A heading, whose span is its whole section, or a table.

    A heading has a `level`, of which 1 is the outermost. A table has its `number` for read_table,
    and its `sql_name` for query_tables.
    """

    title: str
    page: int | None
    start: int
    end: int
    level: int | None = None
    number: int | None = None
    sql_name: str | None = None


@dataclass(frozen=True, kw_only=True)
class Outline:
    """Some of a document's `total` entries. `next` has the arguments that give more, or is null."""

    source: str
    entries: list[OutlineEntry]
    total: int
    length: int
    page_count: int
    next: NextCall | None
    warnings: list[str]


def show_outline(
    document: Document, name_in_sql: Callable[[Table], str], depth: int, offset: int, limit: int
) -> Outline:
    """Outline a document in about `limit` characters. A `depth` keeps to its outer headings."""
    levels = sorted({heading.level for heading in document.headings})[: depth or None]
    spans: list[Heading | Table] = [it for it in document.headings if it.level in levels]
    spans += () if depth else document.tables
    spans.sort(key=lambda span: span.start)
    numbers = {table.start: number for number, table in enumerate(document.tables, 1)}

    def describe(span: Heading | Table) -> OutlineEntry:
        page, start = document.page_at(span.start), span.start
        if isinstance(span, Heading):
            title, end = span.title[:_MAX_TITLE_LENGTH], section_end(document, span)
            return OutlineEntry(title=title, page=page, start=start, end=end, level=span.level)
        return OutlineEntry(
            title=_title_of(document, span),
            page=page,
            start=start,
            end=span.end,
            number=numbers[start],
            sql_name=name_in_sql(span),
        )

    entries, has_more = take_page(map(describe, spans[offset:]), _size, limit)
    next_call: NextCall = {"source": document.source, "depth": depth}
    return Outline(
        source=document.source,
        entries=entries,
        total=len(spans),
        length=len(document.text),
        page_count=len(document.pages),
        next=next_call | {"offset": offset + len(entries)} if has_more else None,
        warnings=document_warnings(document),
    )


def _size(entry: OutlineEntry) -> int:
    return len(entry.title) + len(entry.sql_name or "") + _LINE_OVERHEAD


def _title_of(document: Document, table: Table) -> str:
    first_row = document.text[table.start : min(table.end, table.start + _MAX_TITLE_LENGTH)]
    return (table.caption or table.name or first_row.partition("\n")[0])[:_MAX_TITLE_LENGTH]
