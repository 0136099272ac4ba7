"""The tools `describe_tables` and `query_tables`, whatever the tables come from.

The docstrings of the tools, and of the classes that they return, are shown to models.
"""

import csv
import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from pydantic import Field

from ragkit.core.errors import ConfigError, LimitError
from ragkit.tables.descriptions import define_for_a_model
from ragkit.tables.engine import Database, quote_name, without_fence
from ragkit.tables.provenance import describe_source
from ragkit.tables.typed import TypedTable
from ragkit.tools.paging import NextCall, Offset, shorten, take_page
from ragkit.tools.tool import ToolError

Row = list[str | int | float | None]

_MAX_CELL_LENGTH = 500
_MIN_CELL_LENGTH = 30  # A date or a name stays whole in a wide row.
_MAX_COLUMNS = 100
_MAX_DEFINITION_LENGTH = 6000
_MAX_ERROR_LENGTH = 2000
_MAX_DOUBTS = 5
_MAX_NAMES_LISTED = 15
_SAMPLE_ROWS = 3
_SAMPLE_LENGTH = 600


@dataclass(frozen=True, kw_only=True)
class SqlTable:
    """A table that SQL can name. `open` gives a database that has it."""

    name: str
    origin: str
    definition: str
    open: Callable[[], Database]
    row_count: int | None = None
    doubts: Sequence[str] = ()

    @staticmethod
    def of(table: TypedTable, open: Callable[[], Database]) -> "SqlTable":
        part = table.parts[0]
        location = part.document.location_at(part.table.start) if part.document.pages else ""
        return SqlTable(
            name=table.name,
            origin=", ".join(filter(None, [describe_source(table), location])),
            definition=define_for_a_model(table),
            open=open,
            row_count=table.row_count,
            doubts=table.all_doubts,
        )


@dataclass(frozen=True, kw_only=True)
class TableDescription:
    """A table, with its CREATE statement. `origin` names the file that it stands in."""

    name: str
    origin: str
    row_count: int | None
    definition: str
    first_rows: list[Row]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class TableList:
    """Some of the tables. `next` has the arguments that give more, or is null."""

    tables: list[TableDescription]
    next: NextCall | None
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class QueryRows:
    """The first rows of a query's result. It is `truncated` if it has more."""

    columns: list[str]
    rows: list[Row]
    truncated: bool
    warnings: list[str]


class SqlTools(ABC):
    """The two tools and their limits. A subclass says which tables there are."""

    def __init__(self, max_characters: int, max_rows: int = 100, timeout: float = 10) -> None:
        self._max_characters, self._max_rows, self._timeout = max_characters, max_rows, timeout

    def describe_tables(
        self,
        source: Annotated[str, Field(description="Only this file's.")] = "",
        offset: Offset = 0,
    ) -> TableList:
        """List the tables and their columns. Call it first for how many, a total or the most."""
        warnings = self._warnings()
        described = map(self._describe, islice(self._tables(source, warnings), offset, None))
        tables, has_more = take_page(described, lambda it: len(str(it)), self._max_characters)
        next_call: NextCall = {"source": source, "offset": offset + len(tables)}
        return TableList(
            tables=tables, next=next_call if has_more else None, warnings=_few(warnings)
        )

    def query_tables(
        self, sql: Annotated[str, Field(description="One SQLite SELECT statement.")]
    ) -> QueryRows:
        """Run SQL on the tables. Call describe_tables first, for their names and columns."""
        sql = without_fence(sql)
        try:
            database = self._database_for(sql)
            result = self._run(database, sql, self._max_rows, self._max_characters)
        except LimitError as error:
            raise ToolError(str(error)) from error
        except ConfigError as error:
            raise ToolError(f"{shorten(str(error), _MAX_ERROR_LENGTH)} {self._hint()}") from error
        result.warnings.extend(_few([*self._warnings(), *self._doubts(database)]))
        return result

    @abstractmethod
    def _tables(self, source: str, warnings: list[str]) -> Iterator[SqlTable]:
        """Yield all tables or one file's, and add to `warnings` for any that is left out."""

    @abstractmethod
    def _database_for(self, sql: str) -> Database:
        """Return a database that has the tables that a statement names."""

    def _warnings(self) -> list[str]:
        """Return what any result may lack."""
        return []

    def _doubts(self, database: Database) -> list[str]:
        """Return why a result from a database may be wrong."""
        return []

    def _hint(self) -> str:
        names = [table.name for table in islice(self._tables("", []), _MAX_NAMES_LISTED + 1)]
        if not names:
            return "There are no tables."
        listed = ", ".join(names) if len(names) <= _MAX_NAMES_LISTED else "the tables"
        return f"describe_tables shows the columns of {shorten(listed, _MAX_ERROR_LENGTH)}."

    def _describe(self, table: SqlTable) -> TableDescription:
        warnings, rows = _few(table.doubts), list[Row]()
        sql = f"SELECT * FROM {quote_name(table.name)} LIMIT {_SAMPLE_ROWS}"
        try:
            rows = self._run(table.open(), sql, _SAMPLE_ROWS, _SAMPLE_LENGTH).rows
        except (ConfigError, LimitError) as error:
            warnings.append(f"It cannot be read. {shorten(str(error), _MAX_CELL_LENGTH)}")
        if len(table.definition) > _MAX_DEFINITION_LENGTH:
            warnings.append("Its definition is cut, and it has more columns than are shown.")
        return TableDescription(
            name=table.name,
            origin=table.origin,
            row_count=table.row_count,
            definition=shorten(table.definition, _MAX_DEFINITION_LENGTH),
            first_rows=rows,
            warnings=warnings,
        )

    def _run(self, database: Database, sql: str, max_rows: int, max_characters: int) -> QueryRows:
        result, warnings = database.query(sql, max_rows, self._timeout), []
        columns = result.columns[:_MAX_COLUMNS]
        if len(columns) < len(result.columns):
            warnings.append(f"Only the first {_MAX_COLUMNS} columns. Name those that you need.")
        share = max_characters // max(len(columns), 1)
        limit = min(max(share, _MIN_CELL_LENGTH), _MAX_CELL_LENGTH)

        def cut(row: Row) -> Row:
            return [shorten(it, limit) if isinstance(it, str) else it for it in row[:_MAX_COLUMNS]]

        cut_rows = map(cut, result.rows)
        rows, has_more = take_page(cut_rows, lambda it: len(str(it)), max_characters, max_rows)
        if any(row != whole[:_MAX_COLUMNS] for row, whole in zip(rows, result.rows, strict=False)):
            warnings.append(f"Cells are cut at {limit} characters. substr() gives the rest.")
        if truncated := has_more or result.truncated:
            warnings.append(f"Only the first {len(rows)} rows. Use WHERE, GROUP BY or LIMIT.")
        return QueryRows(
            columns=[shorten(name, limit) for name in columns],
            rows=rows,
            truncated=truncated,
            warnings=warnings,
        )


def format_tables(result: TableList) -> str:
    """Write the tables' definitions for an agent, each above its first rows."""

    def format_table(table: TableDescription) -> str:
        size = "" if table.row_count is None else f", {table.row_count:,} rows"
        lines = [f"-- {table.origin}{size}", table.definition, _as_csv(table.first_rows)]
        return "\n".join(filter(None, [*lines, *table.warnings]))

    return "\n\n".join(map(format_table, result.tables)) or "There are no tables."


def format_rows(result: QueryRows) -> str:
    """Write a query's result for an agent, as CSV."""
    return _as_csv([result.columns, *result.rows]) + ("" if result.rows else "\n(No rows.)")


def _as_csv(rows: Sequence[Sequence[object]]) -> str:
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerows(["NULL" if value is None else value for value in row] for row in rows)
    return file.getvalue().rstrip("\n")


def _few(warnings: Sequence[str]) -> list[str]:
    distinct = list(dict.fromkeys(warnings))
    more = [f"There are {len(distinct) - _MAX_DOUBTS:,} more warnings."]
    shown = [shorten(it, _MAX_CELL_LENGTH) for it in distinct[:_MAX_DOUBTS]]
    return shown + more if len(distinct) > _MAX_DOUBTS else shown
