"""Run SQL on typed tables and SQLite files: only to read, and within limits.

SQLite is the engine. It comes with Python, starts at once, and has each statement authorized.
"""

import functools
import re
import sqlite3
import statistics
import sys
import time
import weakref
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import numpy as np

from ragkit.core.answers import QueryResult
from ragkit.core.errors import ConfigError, LimitError
from ragkit.system.forks import ForkSafeLock
from ragkit.system.sqlite import to_uri
from ragkit.tables.typed import TableColumn, TypedTable

TIMEOUT_SECONDS = 30.0
MAX_ROWS = 1_000_000

_MAX_VALUE_BYTES = 1_000_000
_MAX_RESULT_BYTES = 400_000_000
_MAX_VALUES_HELD = 5_000_000  # by one median or standard deviation
_ROWS_PER_BLOCK = 20_000
_MAX_NAMES_LISTED = 40
_READ_ACTIONS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
_QUOTED = re.compile(r"""'[^']*'|`[^`]*`|\[[^]]*]|--.*|/\*(?s:.*?)\*/|"((?:[^"]|"")*)\"""")
_STATEMENT = re.compile(r"\s*(?:select|with)\b", re.I)
_FENCED = re.compile(r"```(?:\w*\n|sql\b)?(.*?)(?:```|$)", re.S | re.I)
_REMARK = re.compile(r"\n\n(?:This|The|It|Note|Explanation)\b.*", re.S)
_DATE_PARTS = {"year": slice(0, 4), "month": slice(5, 7), "day": slice(8, 10)}


class Database:
    """Typed tables in memory, and SQLite files as they are at each query. Threads may share one."""

    def __init__(self, tables: Sequence[TypedTable], files: Sequence[Path] = ()) -> None:
        self.tables = tables
        self._lock = ForkSafeLock()
        self._connection = db = sqlite3.connect(":memory:", uri=True, check_same_thread=False)
        weakref.finalize(self, db.close)
        db.execute("PRAGMA temp_store = FILE")  # A large sort then takes no more memory.
        with db:
            for table in tables:
                _store(db, table)
        self._files = files
        _add_functions(db)
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)

    def query(
        self, sql: str, max_rows: int = MAX_ROWS, timeout: float = TIMEOUT_SECONDS
    ) -> QueryResult:
        """Run one SELECT statement, and return up to `max_rows` of its rows.

        Raises:
            ConfigError: The statement is not valid, or does more than read.
            LimitError: It takes too long, or its result is too large.
        """
        with self._running(sql, timeout) as cursor:
            rows, size = [], 0
            for row in cursor:
                rows.append(list(map(_plain_value, row)))
                size += sum(map(sys.getsizeof, rows[-1]))
                if size > _MAX_RESULT_BYTES:
                    raise LimitError("The query's result is too large. Select less, or add LIMIT.")
                if len(rows) > max_rows:
                    break
            columns = [column[0] for column in cursor.description or ()]
        return QueryResult(columns=columns, rows=rows[:max_rows], truncated=len(rows) > max_rows)

    def integers(self, sql: str) -> Sequence[int]:
        """Run a query of one column of whole numbers, such as row ids, and return them packed."""
        with self._running(sql, TIMEOUT_SECONDS) as cursor:
            return array("q", (value for (value,) in cursor if value is not None))

    @contextmanager
    def _running(self, sql: str, timeout: float) -> Iterator[sqlite3.Cursor]:
        with self._lock:
            deadline, db = time.monotonic() + timeout, self._connection
            try:
                with self._attached(), self._guarded(deadline), closing(db.cursor()) as cursor:
                    yield cursor.execute(_with_strict_names(sql))
            except (sqlite3.Error, sqlite3.Warning, ValueError, MemoryError) as error:
                if time.monotonic() > deadline:
                    message = f"The query took over {timeout:g} seconds. Simplify it."
                    raise LimitError(message) from error
                raise ConfigError(self._explain(error)) from error

    @contextmanager
    def _attached(self) -> Iterator[None]:
        """Attach the files for one query, so that none stays open."""
        attached = []
        try:
            for number, path in enumerate(self._files):
                self._connection.execute(f"ATTACH ? AS database{number}", [to_uri(path, "mode=ro")])
                attached.append(f"database{number}")
            yield
        finally:
            for name in attached:
                self._connection.execute(f"DETACH {name}")

    @contextmanager
    def _guarded(self, deadline: float) -> Iterator[None]:
        self._connection.set_authorizer(_authorize)
        self._connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        try:
            yield
        finally:
            self._connection.set_authorizer(None)
            self._connection.set_progress_handler(None, 0)

    def _explain(self, error: Exception) -> str:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_AUTH:
            return "Only SELECT is allowed."
        message = f"SQLite says: {str(error).rstrip('.')}."
        if "no such column" in message and self.tables:
            listed = " ".join(
                f"{it.name} has {', '.join(each.name for each in it.columns[:_MAX_NAMES_LISTED])}."
                for it in self.tables
            )
            return f"{message} {listed} A text goes in single quotes."
        return message


def without_fence(sql: str) -> str:
    """Return a model's SQL without the Markdown fence that it may stand in, or words after it."""
    fenced = None if _STATEMENT.match(sql) else _FENCED.search(sql)
    return _REMARK.sub("", fenced[1] if fenced else sql).strip()


def define_table(table: TypedTable, remark: Callable[[TableColumn], str] = lambda _: "") -> str:
    """Return a table's CREATE statement. Numbers are REAL, so that 7 / 2 is not 3."""
    columns = ", ".join(
        f"{quote_name(it.name)} {'REAL' if it.kind == 'number' else 'TEXT'}{remark(it)}"
        for it in table.columns
    )
    return f"CREATE TABLE {quote_name(table.name)} ({columns})"


@functools.lru_cache(4096)
def quote_name(name: str) -> str:
    """Quote a name, unless SQLite reads it rightly as it is."""
    quoted = '"' + name.replace('"', '""') + '"'
    if not re.fullmatch(r"[a-z]\w*", name, re.ASCII):
        return quoted
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            is_plain = db.execute(f"SELECT {name} FROM (SELECT 7 AS {quoted})").fetchone() == (7,)
        except sqlite3.Error:
            is_plain = False
    return name if is_plain else quoted


def quote_value(value: str | float) -> str:
    """Write a value as a literal. A text stays a text, whatever it holds."""
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"{value:.15g}"


def _store(db: sqlite3.Connection, table: TypedTable) -> None:
    db.execute(define_table(table, _collation))
    insert = f"INSERT INTO {quote_name(table.name)} VALUES ({', '.join('?' * len(table.columns))})"
    for start in range(0, table.row_count, _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        db.executemany(insert, zip(*(it.values(block) for it in table.columns), strict=True))


def _collation(column: TableColumn) -> str:
    """Let `'paid'` find `Paid`, unless letter case is all that tells two values apart."""
    if column.kind != "text":
        return ""
    hashes = np.fromiter((hash(str(value).lower()) for value in column.distinct), np.int64)
    return " COLLATE NOCASE" if len(np.unique(hashes)) == len(hashes) else ""


def _with_strict_names(sql: str) -> str:
    """Put names in backticks. In double quotes, SQLite takes a misspelt name for a text."""

    def requote(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        return "`" + found[1].replace('""', '"').replace("`", "``") + "`"

    return _QUOTED.sub(requote, sql)


def _authorize(action: int, name: str | None, argument: str | None, *_: object) -> int:
    """Allow reads, and the two further actions that opening a virtual table needs."""
    declaring = action == sqlite3.SQLITE_UPDATE and name == "sqlite_master"
    asking = action == sqlite3.SQLITE_PRAGMA and (name, argument) == ("data_version", None)
    is_allowed = action in _READ_ACTIONS or declaring or asking
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _plain_value(value: Any) -> str | int | float | None:
    """Return a value for JSON, without the noise in a float's last digits."""
    if isinstance(value, float):
        rounded = float(f"{value:.15g}")
        if abs(rounded) == float("inf"):
            return None
        return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded
    return f"({len(value):,} bytes)" if isinstance(value, bytes) else value


def _add_functions(db: Any) -> None:
    db.create_window_function("sum", 1, _ExactSum)
    db.create_aggregate("median", 1, functools.partial(_Statistic, statistics.median, 1))
    db.create_aggregate("stddev", 1, functools.partial(_Statistic, statistics.stdev, 2))
    for name, part in _DATE_PARTS.items():
        db.create_function(name, 1, functools.partial(_date_part, part), deterministic=True)
    db.create_function("quarter", 1, _quarter, deterministic=True)


def _date_part(part: slice, date: object) -> int | None:
    is_date = isinstance(date, str) and re.match(r"\d{4}-\d\d-\d\d", date)
    return int(str(date)[part]) if is_date else None


def _quarter(date: object) -> int | None:
    month = _date_part(_DATE_PARTS["month"], date)
    return month and (month + 2) // 3


class _ExactSum:
    """SUM in decimal arithmetic, so that a million amounts add up to the cent."""

    def __init__(self) -> None:
        self._total: int | Decimal = 0
        self._count = 0

    def step(self, value: object, sign: int = 1) -> None:
        if value is None:
            return
        self._count += sign
        try:
            self._total += sign * (value if isinstance(value, int) else Decimal(str(value)))
        except InvalidOperation:  # As in SQLite, a text that is no number counts as 0.
            return

    def inverse(self, value: object) -> None:
        self.step(value, -1)

    def value(self) -> float | None:
        if not self._count:
            return None
        return self._total if isinstance(self._total, int) else float(self._total)

    finalize = value


class _Statistic:
    """An aggregate that needs all its values at once."""

    def __init__(self, compute: Callable[[Sequence[float]], float], least: int) -> None:
        self._compute, self._least, self._values = compute, least, array("d")

    def step(self, value: object) -> None:
        if len(self._values) >= _MAX_VALUES_HELD:
            raise MemoryError
        if isinstance(value, int | float):
            self._values.append(value)

    def finalize(self) -> float | None:
        return self._compute(self._values) if len(self._values) >= self._least else None
