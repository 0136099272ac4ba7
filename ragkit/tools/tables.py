"""Tools that run read-only SQL over spreadsheets and SQLite databases."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Literal

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, LoadError, require_count, require_seconds
from ragkit.core.runs import log
from ragkit.core.text import unique_name
from ragkit.system.sqlite import to_uri
from ragkit.tables.catalog import Catalog
from ragkit.tables.engine import Database
from ragkit.tables.typed import TypedTable
from ragkit.tools.results import agent_tool
from ragkit.tools.sql import SqlTable, SqlTools, format_rows, format_tables
from ragkit.tools.tool import ToolError, Toolkit

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITED = ("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".psv")
_MAX_SCHEMA_LENGTH = 2000
_CHARACTERS_PER_ROW = 400  # on average, so that a result grows with `max_rows`
_MIN_CHARACTERS = 40_000


class TableToolkit(Toolkit):
    """The tools `describe_tables` and `query_tables`, which run SQL as `Library.query` does.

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
        files = [Path(path).expanduser().resolve() for path in paths]
        tools = _FileTables(files, decimal, max_rows, timeout)
        schema = tools.schema()  # If it is short, showing it saves the model a call.
        about = f"Run SQL on these tables:\n{schema}" if len(schema) <= _MAX_SCHEMA_LENGTH else ""
        query = agent_tool(tools.query_tables, format_rows, about)
        super().__init__([agent_tool(tools.describe_tables, format_tables), query])


class _FileTables(SqlTools):
    """The SQL tools over some spreadsheets and databases."""

    def __init__(
        self,
        files: Sequence[Path],
        decimal: Literal[".", ","] | None,
        max_rows: int,
        timeout: float,
    ) -> None:
        super().__init__(max(_MIN_CHARACTERS, max_rows * _CHARACTERS_PER_ROW), max_rows, timeout)
        databases = list(filter(_is_database, files))
        stored = _read_definitions(databases)
        sheets = _read_sheets([it for it in files if it not in databases], decimal, set(stored))
        database = self._database = Database(sheets, databases)
        self._listed = [
            ([file], SqlTable(name=name, origin=file, definition=text, open=lambda: database))
            for name, (file, text) in stored.items()
        ]
        self._listed += [(it.sources, SqlTable.of(it, lambda: database)) for it in sheets]

    def schema(self) -> str:
        return "\n".join(table.definition for _, table in self._listed)

    def _tables(self, source: str, warnings: list[str]) -> Iterator[SqlTable]:
        if source and not any(source in files for files, _ in self._listed):
            raise ToolError(f"There is no file {source!r}. Leave source out, for all the tables.")
        return (table for files, table in self._listed if not source or source in files)

    def _database_for(self, sql: str) -> Database:
        return self._database


def _is_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError as error:
        raise LoadError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def _read_definitions(databases: Sequence[Path]) -> dict[str, tuple[str, str]]:
    """Return the file's name and the CREATE statement of each table, by the table's name."""
    query = (
        "SELECT lower(name), sql FROM sqlite_master "
        "WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"
    )
    definitions: dict[str, tuple[str, str]] = {}
    for path in databases:
        try:
            with closing(sqlite3.connect(to_uri(path, "mode=ro"), uri=True)) as connection:
                found = {name: (path.name, sql) for name, sql in connection.execute(query)}
        except sqlite3.Error as error:
            raise LoadError(f"The database {path} cannot be read: {error}. Check it.") from error
        if shared := found.keys() & definitions.keys():
            raise ConfigError(
                f"Two databases have a table {min(shared)}. Give each a toolkit of its own."
            )
        definitions |= found
    return definitions


def _read_sheets(
    paths: Sequence[Path], decimal: Literal[".", ","] | None, taken: set[str]
) -> list[TypedTable]:
    names: set[str] = set()
    documents = {it.source: it for it in (_load(path, names) for path in paths)}
    tables = Catalog(lambda: list(documents), documents.get, decimal=decimal).tables()
    for table in (it for it in tables if len(it.parts) == 1):
        for doubt in table.all_doubts:
            log.warning("In %s: %s", table.name, doubt)
    return [replace(table, name=unique_name(table.name, taken)) for table in tables]


def _load(path: Path, names: set[str]) -> Document:
    """Load a spreadsheet under its file's name, with a number if that is taken."""
    from ragkit.loaders.spreadsheets.delimited import CsvLoader
    from ragkit.loaders.spreadsheets.workbook import WorkbookLoader
    from ragkit.loaders.text.decoding import decode

    suffix = path.suffix.lower()
    if suffix not in (*_WORKBOOKS, *_DELIMITED):
        raise LoadError(f"{path} is no table. Name CSV, Excel, ODS or SQLite files.")
    loader = WorkbookLoader() if suffix in _WORKBOOKS else CsvLoader()
    data, source = path.read_bytes(), unique_name(path.stem, names) + path.suffix
    document = loader(data, source)
    if not document.tables:
        raise LoadError(f"{path} holds no rows. Check the file.")
    if suffix in _DELIMITED and document.warnings:
        # A reader can see past a row that is parted wrongly, and a sum cannot.
        for warning in set(document.warnings) - set(decode(data, source).warnings):
            raise LoadError(warning)
    for warning in document.warnings:
        log.warning("%s", warning)
    return document
