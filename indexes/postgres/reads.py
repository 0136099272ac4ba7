"""The questions that are put to an index's tables, all within one transaction."""

import functools
import json
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import Any

from ragkit.core.documents import Document, from_record, with_context
from ragkit.core.filters import Where
from ragkit.core.text import clean
from ragkit.indexes.analysis.fields import ChunkText
from ragkit.indexes.postgres import filtering
from ragkit.indexes.postgres.database import Connection, value
from ragkit.indexes.postgres.keywords import Totals
from ragkit.indexes.rows import entry_from
from ragkit.indexes.store import Backlog, Entry, Unread

JOINED = "chunks JOIN documents ON documents.id = chunks.document"
_CURSORS = count()


def storable(sources: Iterable[str]) -> list[str]:
    """One with a NUL or a lone surrogate cannot be sent, and no document has it."""
    return [source for source in sources if clean(source) == source]


def streamed(db: Connection, query: str, parameters: Any = None) -> Iterator[Any]:
    """Rows that may be too many to hold. Other queries may run meanwhile."""
    name = f"rows_{next(_CURSORS)}"
    db.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {query}", parameters)
    while rows := db.execute(f"FETCH 1000 FROM {name}").fetchall():
        yield from rows


def _among(sources: Collection[str] | None) -> tuple[str, list[list[str]]]:
    return ("true", []) if sources is None else ("source = ANY(%b::text[])", [storable(sources)])


def _waiting(sources: Collection[str] | None) -> tuple[str, list[list[str]]]:
    among, values = _among(sources)
    own = f"WHERE chunk IN (SELECT chunks.id FROM {JOINED} WHERE {among})"
    return "backlog" if sources is None else f"backlog {own}", values


class PostgresSnapshot:
    def __init__(self, db: Connection) -> None:
        self.db = db

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(text) for name, text in self._settings.items()}

    def sources(self, where: Where | None = None) -> list[str]:
        query = "SELECT source FROM documents {} ORDER BY source"
        if where is None:
            return [source for (source,) in self.db.execute(query.format(""))]
        ids = filtering.passing(self.db, where)
        rows = self.db.execute(query.format("WHERE id = ANY(%b::bigint[])"), [ids])
        return [source for (source,) in rows]

    def entries(self, sources: Iterable[str] | None = None) -> list[Entry]:
        return self._entries(*_among(None if sources is None else list(sources)))

    def document_count(self) -> int:
        return sum(totals.documents for totals in self.totals().values())

    def warnings(self, sources: Collection[str] | None = None) -> list[str]:
        among, values = _among(sources)
        return [line for e in self._entries(f"warned AND {among}", values) for line in e.warnings]

    def unread(self) -> list[Unread]:
        rows = self.db.execute("SELECT record FROM unread ORDER BY source")
        return [Unread(**json.loads(record)) for (record,) in rows]

    def document(self, source: str) -> Document | None:
        among, values = _among([source])
        query = (
            f"SELECT entry, spans, text FROM documents JOIN texts ON document = id WHERE {among}"
        )
        if not (row := self.db.execute(query, values).fetchone()):
            return None
        entry = entry_from(source, row[0])
        known = {"source": source, "metadata": entry.own_metadata, "warnings": entry.load_warnings}
        return from_record({"text": row[2], **json.loads(row[1]), **known})

    def spans(self, source: str) -> list[tuple[int, int, str]]:
        among, values = _among([source])
        query = f"SELECT start, stop, context FROM {JOINED} WHERE {among} ORDER BY start, stop"
        return self.db.execute(query, values).fetchall()

    def chunk_count(self, sources: Collection[str] | None = None) -> int:
        if sources is None:
            return sum(totals.chunks for totals in self.totals().values())
        among, values = _among(sources)
        return int(value(self.db, f"SELECT count(*) FROM {JOINED} WHERE {among}", values))

    def backlog(self, sources: Collection[str] | None = None) -> Backlog:
        waiting, values = _waiting(sources)
        query = f"SELECT count(*), coalesce(sum(tokens), 0) FROM {waiting}"
        return Backlog(*next(self.db.execute(query, values)))

    def pending(self, limit: int, sources: Collection[str] | None = None) -> dict[bytes, str]:
        waiting, values = _waiting(sources)
        # As a join, it might walk through all the chunks that are done, for every batch.
        first = f"ARRAY(SELECT chunk FROM {waiting} ORDER BY chunk LIMIT %s)"
        query = f"SELECT key, context, text FROM chunks WHERE id = ANY({first}) ORDER BY id"
        rows = self.db.execute(query, [*values, limit])
        return {key: with_context(context, text) for key, context, text in rows}

    # For searches and upkeep.

    def totals(self) -> dict[str, Totals]:
        """By language."""
        return {row[0]: Totals(*row[1:]) for row in self.db.execute("SELECT * FROM totals")}

    def document_ids(self, sources: Collection[str]) -> list[int]:
        among, values = _among(sources)
        return [id for (id,) in self.db.execute(f"SELECT id FROM documents WHERE {among}", values)]

    def each_entry(self) -> Iterator[tuple[int, Entry]]:
        """With its document's id."""
        for id, source, record in streamed(self.db, "SELECT id, source, entry FROM documents"):
            yield id, entry_from(source, record)

    def chunk_texts(self, document: int, entry: Entry) -> list[ChunkText]:
        rows = self.db.execute(
            "SELECT id, context, text FROM chunks WHERE document = %s", [document]
        )
        return [ChunkText(id, entry.source, entry.language, *rest) for id, *rest in rows]

    @functools.cached_property
    def _settings(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT name, value FROM settings").fetchall())

    def _entries(self, condition: str, values: list[list[str]]) -> list[Entry]:
        query = f"SELECT source, entry FROM documents WHERE {condition} ORDER BY source"
        return [entry_from(*row) for row in self.db.execute(query, values)]
