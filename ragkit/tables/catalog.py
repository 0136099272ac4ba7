"""The tables of some documents, by the names that they have in SQL."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath

from ragkit.core.answers import QueryResult
from ragkit.core.documents import Document, Table
from ragkit.core.errors import ConfigError, LimitError
from ragkit.core.text import unique_name
from ragkit.loaders.tables.numbers import DecimalMark
from ragkit.system.memory import fits_in_memory
from ragkit.tables.cache import TableCache
from ragkit.tables.engine import MAX_ROWS, Database
from ragkit.tables.reading import read_header, read_table
from ragkit.tables.typed import TypedTable, sql_name
from ragkit.tables.unions import UNION_PREFIX, stack
from ragkit.tables.unpivot import unpivot

_SPREADSHEETS = (".csv", ".tsv", ".tab", ".psv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_MAX_NEIGHBOURS = 30
_BYTES_PER_CHARACTER = 8  # what a table takes, typed and in the engine


class Catalog:
    """The tables of some documents as they are now. Each is read when it is first needed.

    A table has its file's name, with its sheet's name or its number if the file has several.
    Spreadsheets of one folder that have the same columns are also one table, named `all_…`. One
    whose columns are periods is also a table of its figures, named `…_by_month` or the like.

    Args:
        sources: Lists the documents whose tables may be read.
        get_document: Finds a document by its source.
        cache: Keeps the typed tables for another catalog.
        decimal: The decimal mark of a column that does not show its own.
        named_among: Lists the documents that a name must tell apart, if those are more.
    """

    def __init__(
        self,
        sources: Callable[[], Sequence[str]],
        get_document: Callable[[str], Document | None],
        cache: TableCache | None = None,
        *,
        decimal: DecimalMark | None = None,
        named_among: Callable[[], Sequence[str]] | None = None,
    ) -> None:
        self._named_among = named_among
        self.sources, self.get_document = functools.cache(sources), functools.cache(get_document)
        self._cache, self._decimal = cache or TableCache(), decimal

    def tables(self) -> list[TypedTable]:
        """Return every table, and then those that are made of them."""
        single = [table for source in self.sources() for table in self.tables_of(source)]
        return [*single, *filter(None, map(self.by_period, single)), *self._unions(single)]

    def tables_of(self, source: str) -> list[TypedTable]:
        document = self.get_document(source)
        if document is None:
            return []
        return [typed for table in document.tables for typed in self.typed(document, table)]

    def typed(self, document: Document, table: Table) -> list[TypedTable]:
        """Return one table of a document, typed. Tables that stand side by side give several."""
        name, size = self.name_of(document, table), table.end - table.start

        def read() -> list[TypedTable]:
            if not fits_in_memory(_BYTES_PER_CHARACTER * size):
                raise LimitError(
                    f"The table in {document.source} is too long to compute over in the free "
                    "memory. Free some, or split the file."
                )
            taken: set[str] = set()
            found = read_table(document, table, self._decimal)
            return [replace(it, name=unique_name(name, taken)) for it in found]

        key = name, document.source, document.content_hash, table.start, hash(table.unrounded)
        return self._cache.get(key, size, read)

    def union_with(self, table: TypedTable) -> TypedTable | None:
        """Return a table joined with the spreadsheets that have its columns, if there are any."""
        path, headings = PurePosixPath(table.sources[0]), _headings(table)
        if not is_spreadsheet(path.name) or len(table.parts) > 1:
            return None
        header = _header_key(table.parts[0].document, table.parts[0].table)
        alike = [
            typed
            for document in filter(None, map(self.get_document, self._neighbours(path)))
            for other in document.tables
            if _header_key(document, other) == header
            for typed in self.typed(document, other)
            if _headings(typed) == headings and typed.unit == table.unit
        ]
        # A copy of a file must not count twice.
        distinct = {(it.parts[0].document.content_hash, _place(it)): it for it in reversed(alike)}
        parts = tuple(reversed(distinct.values()))
        if len(parts) < 2:
            return None
        return self._cache.get(parts, _size(parts), lambda: stack(parts))

    def new_union(self, table: TypedTable, joined: set[Hashable]) -> TypedTable | None:
        """Return a table's union, unless an earlier one has the table. `joined` keeps track."""
        union = None if table.parts[0] in joined else self.union_with(table)
        joined.update(union.parts if union else ())
        return union

    def by_period(self, table: TypedTable) -> TypedTable | None:
        """Return a spreadsheet with a row for each figure, if its columns are periods."""
        if not is_spreadsheet(table.sources[0]):
            return None
        return self._cache.get(("by period", table), 0, lambda: unpivot(table))

    def joining(self, tables: Sequence[TypedTable]) -> Iterator[TypedTable]:
        """Yield the tables in the same folder that link two of these, by a column of each."""
        if len(tables) < 2:
            return
        for source in islice(
            self._neighbours(PurePosixPath(tables[0].sources[0])), _MAX_NEIGHBOURS
        ):
            for other in self.tables_of(source):
                if sum(bool(_headings(other) & _headings(it)) for it in tables) > 1:
                    yield other

    def database(self, tables: Sequence[TypedTable]) -> Database:
        return self._cache.get(("database", *tables), _size(tables), lambda: Database(tables))

    def database_for(self, sql: str) -> Database:
        """Return a database of the tables that some SQL names."""
        if not (isinstance(sql, str) and sql.strip()):
            raise ConfigError("The query is blank. Give a SELECT statement.")
        words = {sql_name(word) for word in re.findall(r"\w+", sql)}
        has_union = any(word.startswith(UNION_PREFIX) for word in words)
        tables = [
            table
            for source in self.sources()
            if any(_stem(source) in word for word in words)
            or (has_union and is_spreadsheet(source))
            for table in self.tables_of(source)
        ]
        tables += list(self._unions(tables)) if has_union else []
        tables += list(filter(None, map(self.by_period, tables)))
        named = {table.name: table for table in reversed(tables) if table.name in words}
        return self.database(list(named.values()))

    def query(self, sql: str, max_rows: int = MAX_ROWS) -> QueryResult:
        """Run SQL on the tables that it names. No other table is within its reach."""
        try:
            return self.database_for(sql).query(sql, max_rows)
        except ConfigError as error:
            if "no such table" not in str(error):
                raise
            raise ConfigError(f"{error} `ragkit query FOLDER` lists the tables.") from error

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        by_stem = defaultdict(list)
        for source in (self._named_among or self.sources)():
            by_stem[_stem(source)].append(source)
        return by_stem

    def name_of(self, document: Document, table: Table) -> str:
        """Return a table's name in SQL, without reading its cells."""
        name, tables = self._name_of_file(document.source), document.tables
        if len(tables) == 1:
            return name
        of_sheet = [it.start for it in tables if it.name == table.name]
        number = of_sheet.index(table.start) + 1 if len(of_sheet) > 1 else ""
        sheets = list(dict.fromkeys(it.name for it in tables))
        sheet = sql_name(table.name)
        if table.name and (not sheet or list(map(sql_name, sheets)).count(sheet) > 1):
            sheet = f"{sheet}_sheet_{sheets.index(table.name) + 1}"
        return sql_name(f"{name} {sheet if len(sheets) > 1 else ''} {number}")

    def _name_of_file(self, source: str) -> str:
        """Return a file's name, with its folders and then its extension if that is shared."""
        others = [it for it in self._by_stem.get(_stem(source), ()) if it != source]
        others = [it for it in others if (found := self.get_document(it)) and found.tables]
        for naming in (_stem, lambda it: sql_name(os.path.splitext(it)[0]), sql_name):  # noqa: PTH122
            if naming(source) not in map(naming, others):
                return naming(source)
        return f"{sql_name(source)}_{sorted([source, *others]).index(source) + 1}"

    def _neighbours(self, path: PurePosixPath) -> Iterator[str]:
        """Yield the spreadsheets in a file's folder, and those of its name in other folders."""
        for source in self.sources():
            if is_spreadsheet(source):
                other = PurePosixPath(source)
                if other.parent == path.parent or other.name == path.name:
                    yield source

    def _unions(self, tables: Sequence[TypedTable]) -> Iterator[TypedTable]:
        joined: set[Hashable] = set()
        return filter(None, (self.new_union(table, joined) for table in tables))


def is_spreadsheet(source: str) -> bool:
    return source.lower().endswith(_SPREADSHEETS)


@functools.lru_cache(100_000)
def _stem(source: str) -> str:
    name = sql_name(PurePosixPath(source).stem) or "table"
    return f"table_{name}" if name.startswith("sqlite_") else name


def _headings(table: TypedTable) -> set[str]:
    return {column.name for column in table.columns}


def _header_key(document: Document, table: Table) -> set[str]:
    return set(map(sql_name, read_header(document, table)[1]))


def _place(table: TypedTable) -> tuple[int, Sequence[str]]:
    return table.parts[0].table.start, tuple(table.columns[0].texts[:3])


def _size(tables: Sequence[TypedTable]) -> int:
    return sum(part.table.end - part.table.start for table in tables for part in table.parts)
