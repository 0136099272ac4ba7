"""Cite the rows that a query used. However many they are, the citations stay few and short."""

from collections.abc import Iterator, Sequence

from ragkit.core.answers import Citation
from ragkit.core.documents import Document
from ragkit.core.text import pluralize
from ragkit.tables.typed import RowSpans, TypedTable

MAX_ROWS_CITED = 50

_MAX_ROWS_IN_A_CITATION = 10
_MAX_CHARACTERS_CITED = 4000
_MAX_SOURCES_NAMED = 3


def cite_rows(table: TypedTable, rows: Sequence[int]) -> list[Citation]:
    """Cite the first of these rows, which count from 0. Neighbours share a citation."""
    citations, length = list[Citation](), 0
    for part, first, last in _runs(table, rows[:MAX_ROWS_CITED]):
        start = int(part.starts[first])
        end = min(int(part.ends[last]), start + _MAX_CHARACTERS_CITED)
        length += end - start
        if citations and length > _MAX_CHARACTERS_CITED:
            break
        citations.append(cite_span(part.document, start, end))
    return list(dict.fromkeys(citations))


def cite_header(table: TypedTable) -> list[Citation]:
    """Cite a table's first line, for an answer that rests on no row."""
    document, span = table.parts[0].document, table.parts[0].table
    first_line = document.text[span.start : min(span.end, span.start + 1000)].partition("\n")[0]
    return [cite_span(document, span.start, span.start + len(first_line))]


def cite_span(document: Document, start: int, end: int) -> Citation:
    return Citation(
        source=document.source,
        page=document.page_at(start),
        location=document.location_at(start, end),
        start=start,
        end=end,
        quote=document.text[start:end],
        status="quoted",
        content_hash=document.content_hash,
    )


def describe_use(table: TypedTable, used: int) -> str:
    """Say how many rows a query used, as in `12 of 150 rows of orders.csv`."""
    whole = pluralize(table.row_count, "figure" if table.is_unpivoted else "row")
    share = f"all {whole}" if used == table.row_count > 1 else f"{used:,} of {whole}"
    totals = f", without {pluralize(len(table.totals), 'row')} of totals" if table.totals else ""
    return f"{share} of {describe_source(table)}{totals}"


def describe_source(table: TypedTable) -> str:
    sources, sheet = table.sources, table.parts[0].table.name
    if len(sources) > _MAX_SOURCES_NAMED:
        return f"{len(sources):,} files, {sources[0]} to {sources[-1]}"
    if len(sources) == 1 < len(table.parts):
        return f"{len(table.parts)} tables in {sources[0]}"
    has_sheets = sheet and len(table.parts[0].document.tables) > 1 == len(table.parts)
    return f"{sources[0]}, {sheet}" if has_sheets else ", ".join(sources)


def _locate(table: TypedTable, row: int) -> tuple[RowSpans, int]:
    """Return the part of a table that has a row, and the row's number there."""
    for part in table.parts:
        if row < len(part):
            break
        row -= len(part)
    return part, row


def _runs(table: TypedTable, rows: Sequence[int]) -> Iterator[tuple[RowSpans, int, int]]:
    """Yield the first and the last of each run of rows that stand right below one another."""
    run: tuple[RowSpans, int, int] | None = None
    for row in rows:
        part, row = _locate(table, row)
        is_next = run and run[0] is part and part.lines[row] == part.lines[run[2]] + 1
        if run and is_next and row - run[1] < _MAX_ROWS_IN_A_CITATION:
            run = part, run[1], row
            continue
        if run:
            yield run
        run = part, row, row
    if run:
        yield run
