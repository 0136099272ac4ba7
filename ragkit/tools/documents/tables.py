"""The SQL tools over the tables in a library's documents."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial

from ragkit.core.errors import LimitError
from ragkit.indexes.status import unread_files
from ragkit.tables.catalog import is_spreadsheet
from ragkit.tables.engine import Database
from ragkit.tools.documents.access import LibraryAccess
from ragkit.tools.sql import SqlTable, SqlTools


class LibraryTables(SqlTools):
    """The tables that `Library.query` reads, spreadsheets first. Each is typed when it is shown."""

    def __init__(self, access: LibraryAccess, max_characters: int) -> None:
        super().__init__(max_characters)
        self._access = access

    def _tables(self, source: str, warnings: list[str]) -> Iterator[SqlTable]:
        named = [self._access.document(source).source] if source else []
        catalog, joined = self._access.catalog(), set[Hashable]()
        for each in named or sorted(catalog.sources(), key=lambda it: not is_spreadsheet(it)):
            try:
                for table in catalog.tables_of(each):
                    union = None if source else catalog.new_union(table, joined)
                    for shown in filter(None, [union, table, catalog.by_period(table)]):
                        yield SqlTable.of(shown, partial(catalog.database, [shown]))
            except LimitError as error:
                warnings.append(str(error))

    def _database_for(self, sql: str) -> Database:
        return self._access.catalog().database_for(sql)

    def _warnings(self) -> list[str]:
        status = self._access.status()
        failed = [it for it in status.failed if is_spreadsheet(it.source)]
        skipped = [it for it in status.skipped if is_spreadsheet(it.source)]
        return unread_files(replace(status, failed=failed, skipped=skipped))

    def _doubts(self, database: Database) -> list[str]:
        return [doubt for table in database.tables for doubt in table.all_doubts]
