"""A snapshot runs the queries on an index's tables, all within one transaction."""

import functools
import json
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import Any

from ragkit.core.documents import Document, from_record, with_context
from ragkit.core.filters import Where
from ragkit.core.text import clean
from ragkit.indexes.analysis.terms import ChunkText
from ragkit.indexes.postgres import filtering
from ragkit.indexes.postgres.database import Connection, value
from ragkit.indexes.postgres.keywords import Totals
from ragkit.indexes.rows import decode_record
from ragkit.indexes.store import Backlog, DocumentRecord, UnreadFile

JOINED = "chunks JOIN documents ON documents.id = chunks.document"
_CURSORS = count()


def storable_sources(sources: Iterable[str]) -> list[str]:
    """Drop the sources with a NUL or a lone surrogate, which cannot be sent or stored."""
    return [source for source in sources if clean(source) == source]


def stream_rows(db: Connection, query: str, parameters: Any = None) -> Iterator[Any]:
    """Yield rows through a cursor, so that other queries may run meanwhile."""
    name = f"rows_{next(_CURSORS)}"
    db.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {query}", parameters)
    while rows := db.execute(f"FETCH 1000 FROM {name}").fetchall():
        yield from rows


def _source_condition(sources: Collection[str] | None) -> tuple[str, list[list[str]]]:
    return (
        ("true", [])
        if sources is None
        else ("source = ANY(%b::text[])", [storable_sources(sources)])
    )


def _backlog_query(sources: Collection[str] | None) -> tuple[str, list[list[str]]]:
    condition, values = _source_condition(sources)
    own = f" AND chunk IN (SELECT chunks.id FROM {JOINED} WHERE {condition})"
    return f"backlog WHERE tokens > 0{'' if sources is None else own}", values


class PostgresSnapshot:
    """This implements `Snapshot`, and adds the queries of searches and upkeep."""

    def __init__(self, db: Connection) -> None:
        self.db = db

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(text) for name, text in self._settings.items()}

    def sources(self, where: Where | None = None) -> list[str]:
        query = "SELECT source FROM documents {} ORDER BY source"
        if where is None:
            return [source for (source,) in self.db.execute(query.format(""))]
        ids = filtering.matching_documents(self.db, where)
        rows = self.db.execute(query.format("WHERE id = ANY(%b::bigint[])"), [ids])
        return [source for (source,) in rows]

    def records(self, sources: Iterable[str] | None = None) -> list[DocumentRecord]:
        return self._select_records(*_source_condition(None if sources is None else list(sources)))

    def document_count(self) -> int:
        return sum(totals.documents for totals in self.totals().values())

    def warnings(self, sources: Collection[str] | None = None) -> list[str]:
        condition, values = _source_condition(sources)
        return [
            line
            for e in self._select_records(f"warned AND {condition}", values)
            for line in e.warnings
        ]

    def unread(self) -> list[UnreadFile]:
        rows = self.db.execute("SELECT record FROM unread ORDER BY source")
        return [UnreadFile(**json.loads(record)) for (record,) in rows]

    def document(self, source: str) -> Document | None:
        condition, values = _source_condition([source])
        tables = "documents JOIN texts ON document = id"
        query = f"SELECT entry, spans, text FROM {tables} WHERE {condition}"
        if not (row := self.db.execute(query, values).fetchone()):
            return None
        record = decode_record(source, row[0])
        known = {
            "source": source,
            "metadata": record.own_metadata,
            "warnings": record.load_warnings,
        }
        return from_record({"text": row[2], **json.loads(row[1]), **known})

    def texts(self, sources: Collection[str]) -> Iterator[tuple[str, str]]:
        condition, values = _source_condition(sources)
        query = f"SELECT source, text FROM documents JOIN texts ON document = id WHERE {condition}"
        return iter(self.db.execute(query, values))

    def length_without_tables(self, source: str) -> int:
        condition, values = _source_condition([source])
        query = f"""
            SELECT (SELECT max(stop) FROM chunks WHERE chunks.document = documents.id)
            FROM documents JOIN texts ON document = id
            WHERE {condition} AND strpos(spans, '"tables": []') > 0
        """
        return int(value(self.db, query, values) or 0)

    def spans(self, source: str) -> list[tuple[int, int, str]]:
        condition, values = _source_condition([source])
        query = f"SELECT start, stop, context FROM {JOINED} WHERE {condition} ORDER BY start, stop"
        return self.db.execute(query, values).fetchall()

    def chunk_count(self, sources: Collection[str] | None = None) -> int:
        if sources is None:
            return sum(totals.chunks for totals in self.totals().values())
        condition, values = _source_condition(sources)
        return int(value(self.db, f"SELECT count(*) FROM {JOINED} WHERE {condition}", values))

    def backlog(self, sources: Collection[str] | None = None) -> Backlog:
        waiting, values = _backlog_query(sources)
        query = f"SELECT count(*), coalesce(sum(tokens), 0) FROM {waiting}"
        return Backlog(*next(self.db.execute(query, values)))

    def pending(self, limit: int, sources: Collection[str] | None = None) -> dict[bytes, str]:
        waiting, values = _backlog_query(sources)
        # As a join, it might walk through all the chunks that are done, for every batch.
        first = f"ARRAY(SELECT chunk FROM {waiting} ORDER BY chunk LIMIT %s)"
        query = f"SELECT key, context, text FROM chunks WHERE id = ANY({first}) ORDER BY id"
        rows = self.db.execute(query, [*values, limit])
        return {key: with_context(context, text) for key, context, text in rows}

    # For searches and upkeep.

    def totals(self) -> dict[str, Totals]:
        """Return the totals for each language."""
        return {row[0]: Totals(*row[1:]) for row in self.db.execute("SELECT * FROM totals")}

    def document_ids(self, sources: Collection[str]) -> list[int]:
        condition, values = _source_condition(sources)
        return [
            id for (id,) in self.db.execute(f"SELECT id FROM documents WHERE {condition}", values)
        ]

    def iter_records(self) -> Iterator[tuple[int, DocumentRecord]]:
        """Yield each document's id and record."""
        for id, source, encoded in stream_rows(self.db, "SELECT id, source, entry FROM documents"):
            yield id, decode_record(source, encoded)

    def chunk_texts(self, document: int, record: DocumentRecord) -> list[ChunkText]:
        rows = self.db.execute(
            "SELECT id, context, text FROM chunks WHERE document = %s", [document]
        )
        return [ChunkText(id, record.source, record.language, *rest) for id, *rest in rows]

    @functools.cached_property
    def _settings(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT name, value FROM settings").fetchall())

    def _select_records(self, condition: str, values: list[list[str]]) -> list[DocumentRecord]:
        query = f"SELECT source, entry FROM documents WHERE {condition} ORDER BY source"
        return [decode_record(*row) for row in self.db.execute(query, values)]
