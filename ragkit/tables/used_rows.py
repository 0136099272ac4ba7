"""List the rows that a query used, or those of one of its groups, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.core.answers import Citation
from ragkit.core.text import shorten
from ragkit.tables.engine import Database
from ragkit.tables.parsed import ParsedQuery
from ragkit.tables.provenance import cite_rows, describe_source
from ragkit.tables.typed import TypedTable

_MAX_CELL_CHARACTERS = 500


@dataclass(frozen=True)
class UsedRow:
    """A row's cells as they are written, and where it stands."""

    cells: list[str]
    citation: Citation


@dataclass(frozen=True)
class UsedTable:
    """Some rows of one table, under its headings."""

    name: str
    headings: list[str]
    rows: list[UsedRow]


@dataclass(frozen=True)
class UsedRows:
    """A page of the `total` rows that were used. A query with a join has them in several tables."""

    tables: list[UsedTable]
    total: int


def list_used_rows(
    sql: str, database: Database, group: Sequence[str | float | None] | None, page: slice
) -> UsedRows:
    """Return a page of a query's rows. `group` is a row of its result, to have only that one's."""
    query = ParsedQuery(sql, database.tables)
    used = (query.within_group(group) if group else query).find_rows(database)
    tables, total = [], 0
    for table, rows in used.items():
        if shown := rows[max(page.start - total, 0) : max(page.stop - total, 0)]:
            headings = [column.heading for column in table.columns]
            tables.append(
                UsedTable(describe_source(table), headings, [_row(table, it) for it in shown])
            )
        total += len(rows)
    return UsedRows(tables, total)


def _row(table: TypedTable, row: int) -> UsedRow:
    cells = [shorten(column.text(row), _MAX_CELL_CHARACTERS) for column in table.columns]
    return UsedRow(cells, cite_rows(table, [row])[0])
