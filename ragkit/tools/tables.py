"""Tools that run read-only SQL over spreadsheets and SQLite databases."""

import csv
import io
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ragkit.core.answers import QueryResult
from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, LimitError, LoadError, require_count, require_seconds
from ragkit.core.runs import log
from ragkit.core.text import unique_name
from ragkit.system.sqlite import to_uri
from ragkit.tools.decorator import tool
from ragkit.tools.tool import ToolError, Toolkit

if TYPE_CHECKING:
    from ragkit.tables.typed import TypedTable

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITED = ("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".psv")
_MAX_CELL_LENGTH = 500
_MAX_SCHEMA_LENGTH = 2000
_SAMPLE_ROWS = 3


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
        from ragkit.tables.descriptions import define_for_a_model
        from ragkit.tables.engine import Database, quote_name, without_fence

        require_count("max_rows", max_rows)
        require_seconds("timeout", timeout)
        if decimal not in (None, ".", ","):
            raise ConfigError(f'decimal is "." or ",", not {decimal!r}.')
        if not paths:
            raise ConfigError("Name at least one CSV, Excel or SQLite file.")
        files = [Path(path).expanduser().resolve() for path in paths]
        databases = list(filter(_is_database, files))
        definitions = _read_definitions(databases)
        tables = _read_sheets(
            [it for it in files if it not in databases], decimal, set(definitions)
        )
        definitions |= {table.name: define_for_a_model(table) for table in tables}
        database, schema = Database(tables, databases), "\n".join(definitions.values())
        about = schema if len(schema) <= _MAX_SCHEMA_LENGTH else "Call describe_tables first."

        def run(sql: str, rows: int) -> str:
            try:
                return _as_csv(database.query(sql, rows, timeout))
            except (ConfigError, LimitError) as error:
                raise ToolError(str(error)) from error

        def sample(name: str) -> str:
            try:
                return run(f"SELECT * FROM {quote_name(name)} LIMIT {_SAMPLE_ROWS}", _SAMPLE_ROWS)
            except ToolError as error:
                return f"It cannot be read. {error}"

        @tool
        def describe_tables() -> str:
            """List the tables, with their columns and first rows."""
            return "\n\n".join(f"{text}\n{sample(name)}" for name, text in definitions.items())

        @tool(description=f"Run one SQLite SELECT statement, and get its rows as CSV.\n{about}")
        def query_tables(sql: str) -> str:
            return run(without_fence(sql), max_rows)

        super().__init__([describe_tables, query_tables])


def _is_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError as error:
        raise LoadError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def _read_definitions(databases: Sequence[Path]) -> dict[str, str]:
    query = (
        "SELECT lower(name), sql FROM sqlite_master "
        "WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"
    )
    definitions: dict[str, str] = {}
    for path in databases:
        try:
            with closing(sqlite3.connect(to_uri(path, "mode=ro"), uri=True)) as connection:
                found = dict(connection.execute(query))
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
) -> "list[TypedTable]":
    from ragkit.tables.catalog import Catalog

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


def _as_csv(result: QueryResult) -> str:
    def format_cell(value: object) -> str:
        text = "NULL" if value is None else str(value)
        return text if len(text) <= _MAX_CELL_LENGTH else f"{text[:_MAX_CELL_LENGTH]}… (cut)"

    file = io.StringIO()
    rows: list[Sequence[object]] = [result.columns, *result.rows]
    csv.writer(file, lineterminator="\n").writerows(map(format_cell, row) for row in rows)
    if result.truncated:
        file.write(f"(Only the first {len(result.rows)} rows. Use WHERE, GROUP BY or LIMIT.)")
    elif not result.rows:
        file.write("(No rows.)")
    return file.getvalue().rstrip("\n")
