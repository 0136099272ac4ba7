"""These tools run SQL over spreadsheets and SQLite databases, on a read-only connection."""

import csv
import io
import os
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from ragkit.core.errors import ConfigError, LoadError, require_count, require_seconds
from ragkit.core.runs import log
from ragkit.system.files import TemporaryFolder
from ragkit.system.sqlite import to_uri
from ragkit.tools.decorator import tool
from ragkit.tools.sheets import SqlTable, read_sheets, sql_identifier, unique_name
from ragkit.tools.tool import ToolError, Toolkit

_READ_ACTIONS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
_MAX_VALUE_BYTES = 1_000_000
_MAX_CELL_LENGTH = 500
_MAX_SCHEMA_LENGTH = 2000


class TableToolkit(Toolkit):
    """This toolkit has `describe_tables` and `query_tables`.

    Spreadsheets are read once, when it is made. A database is read as it is at each query.

    Args:
        *paths: CSV, Excel, ODS and SQLite files.
        max_rows: The most rows in a result.
        timeout: The most seconds for a query.
        decimal: The decimal separator of text files, which settles whether `1.200` is 1200.

    Raises:
        LoadError: A file cannot be read, or holds no rows.
        ConfigError: A setting is invalid, or two databases have a table of the same name.
    """

    def __init__(
        self,
        *paths: str | os.PathLike[str],
        max_rows: int = 100,
        timeout: float = 10,
        decimal: Literal[".", ","] | None = None,
    ) -> None:
        require_count("max_rows", max_rows)
        require_seconds("timeout", timeout)
        if decimal not in (None, ".", ","):
            raise ConfigError(f'decimal is "." or ",", not {decimal!r}.')
        if not paths:
            raise ConfigError("Name at least one CSV, Excel or SQLite file.")
        tables = _Tables([Path(path).expanduser().resolve() for path in paths], timeout, decimal)
        schema = "\n".join(tables.definitions.values())
        about = schema if len(schema) <= _MAX_SCHEMA_LENGTH else "Call describe_tables first."

        @tool
        def describe_tables() -> str:
            """List the tables, with their columns and first rows."""
            return "\n\n".join(
                f"{definition}\n{tables.sample(name)}"
                for name, definition in tables.definitions.items()
            )

        @tool(description=f"Run one SQLite SELECT statement, and get its rows as CSV.\n{about}")
        def query_tables(sql: str) -> str:
            return tables.query(re.sub(r"(?s)^\s*```(?:\w*\n)?(.*)```\s*$", r"\1", sql), max_rows)

        super().__init__([describe_tables, query_tables])


class _Tables:
    def __init__(self, paths: Sequence[Path], timeout: float, decimal: str | None) -> None:
        self._scratch, self._timeout = TemporaryFolder(), timeout
        self._databases = [self._scratch.path / "sheets.sqlite", *filter(_is_database, paths)]
        self.definitions: dict[str, str] = {}
        for path in self._databases[1:]:
            self._read_definitions(path)
        taken = set(self.definitions)
        with closing(sqlite3.connect(self._databases[0])) as connection, connection:
            for path in (path for path in paths if path not in self._databases):
                if not (sheets := list(read_sheets(path, decimal))):
                    raise LoadError(f"{path} holds no rows. Check the file.")
                for sheet in sheets:
                    name = unique_name(sql_identifier(sheet.name) or "sheet", taken)
                    self.definitions[name] = _store(connection, name, sheet)

    def sample(self, name: str) -> str:
        try:
            return self.query(f"SELECT * FROM {_quoted(name)} LIMIT 3", 3)
        except ToolError as error:
            return f"It cannot be read. {error}"

    def query(self, sql: str, max_rows: int) -> str:
        deadline = time.monotonic() + self._timeout
        try:
            with self._read_only_connection() as connection:
                connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
                cursor = connection.execute(sql)
                rows = cursor.fetchmany(max_rows + 1)
                header = [column[0] for column in cursor.description or ()]
        except (sqlite3.Error, sqlite3.Warning, ValueError, MemoryError) as error:
            if time.monotonic() > deadline:
                raise ToolError(
                    f"The query took over {self._timeout:g} seconds. Simplify it."
                ) from error
            refused = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_AUTH
            raise ToolError(
                "Only SELECT is allowed." if refused else f"SQLite says: {error}."
            ) from error
        more = f"\n(Only the first {max_rows} rows. Use WHERE, GROUP BY or LIMIT.)"
        return _as_csv([header, *rows[:max_rows]]) + (
            more if len(rows) > max_rows else "" if rows else "\n(No rows.)"
        )

    @contextmanager
    def _read_only_connection(self) -> Iterator[sqlite3.Connection]:
        main, *others = (to_uri(path, "mode=ro") for path in self._databases)
        with closing(sqlite3.connect(main, uri=True, timeout=self._timeout)) as connection:
            for number, uri in enumerate(others):
                connection.execute(f"ATTACH ? AS database{number}", [uri])
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
            connection.set_authorizer(_authorize)
            yield connection

    def _read_definitions(self, path: Path) -> None:
        query = "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view')"
        try:
            with closing(sqlite3.connect(to_uri(path, "mode=ro"), uri=True)) as connection:
                found = connection.execute(
                    f"{query} AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"
                ).fetchall()
        except sqlite3.Error as error:
            raise LoadError(f"The database {path} cannot be read: {error}. Check it.") from error
        for name, definition in found:
            if name.lower() in self.definitions:
                raise ConfigError(
                    f"Two databases have a table {name}. Give each a toolkit of its own."
                )
            self.definitions[name.lower()] = definition


def _authorize(action: int, name: str | None, argument: str | None, *_: object) -> int:
    """Allow reads, and the two further actions that opening a virtual table needs."""
    declaring = action == sqlite3.SQLITE_UPDATE and name == "sqlite_master"
    asking = action == sqlite3.SQLITE_PRAGMA and (name, argument) == ("data_version", None)
    return (
        sqlite3.SQLITE_OK if action in _READ_ACTIONS or declaring or asking else sqlite3.SQLITE_DENY
    )


def _is_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError as error:
        raise LoadError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def _store(connection: sqlite3.Connection, name: str, sheet: SqlTable) -> str:
    """Store a sheet, and return its definition. Numbers are REAL, so that 7 / 2 is not 3."""

    def remark(text: str) -> str:
        return f" /* {text.replace('*/', '')} */" if text else ""

    for label, column in sheet.columns.items():
        if column.ambiguity:
            log.warning(
                "In %s.%s, %s. If that is wrong, pass decimal=.", name, label, column.ambiguity
            )
    columns = ", ".join(
        f"{_quoted(n)} {c.type}{remark(c.remark)}" for n, c in sheet.columns.items()
    )
    definition = f"CREATE TABLE {_quoted(name)} ({columns}){remark(sheet.remark)}"
    connection.execute(definition)
    insert = f"INSERT INTO {_quoted(name)} VALUES ({', '.join('?' * len(sheet.columns))})"
    connection.executemany(insert, zip(*(c.values for c in sheet.columns.values()), strict=True))
    return definition


def _quoted(name: str) -> str:
    """Quote a name in backticks. In double quotes, SQLite takes a misspelt name for a text."""
    return "`" + name.replace("`", "``") + "`"


def _as_csv(rows: Iterable[Sequence[Any]]) -> str:
    def format_cell(value: Any) -> str:
        if isinstance(value, bytes):
            return f"({len(value):,} bytes)"
        text = (
            "NULL" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
        )
        return text if len(text) <= _MAX_CELL_LENGTH else f"{text[:_MAX_CELL_LENGTH]}… (cut)"

    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(map(format_cell, row) for row in rows)
    return file.getvalue().rstrip("\n")
