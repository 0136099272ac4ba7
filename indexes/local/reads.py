"""A snapshot runs the catalogue's queries, all within one transaction."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragkit.core.answers import Hit
from ragkit.core.documents import Document, from_record, with_context
from ragkit.core.filters import Where, compile_filter, filtered_fields, required_sources
from ragkit.core.metadata import normalize_value
from ragkit.core.text import spellings
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.analysis.languages import ENGLISH
from ragkit.indexes.analysis.terms import ChunkText
from ragkit.indexes.rows import StoredChunk, decode_record, hits_from_rows
from ragkit.indexes.store import Backlog, DocumentRecord, UnreadFile

Stamp = tuple[int, str]
"""A stamp is a generation's number and token."""
Ids = NDArray[np.int64]

# A list goes in as one JSON parameter, so there is no limit on the number of variables to meet.
_JSON_LIST = "(SELECT value FROM json_each(?))"
_JOINED = "chunks JOIN documents ON documents.id = chunks.document"
_WAITING = "chunks WHERE embedded IS NULL AND tokens > 0"
_VECTORS = "SELECT id, vector FROM chunks JOIN vectors USING (key)"
_NO_WARNINGS = '"load_warnings": [], "split_warning": "", "awaits": ""}'  # how most entries end


def _source_condition(
    sources: Collection[str] | None, column: str = "document"
) -> tuple[str, list[str]]:
    if sources is None:
        return "TRUE", []
    condition = f"{column} IN (SELECT id FROM documents WHERE source IN {_JSON_LIST})"
    return condition, [json.dumps(list(sources))]


def _json(ids: Ids) -> list[str]:
    return [json.dumps(ids.tolist())]


def _vector(blob: bytes) -> Vectors:
    return np.frombuffer(blob, "<f4")


def _decode_vectors(rows: Sequence[tuple[int, bytes]]) -> tuple[Ids, Vectors]:
    ids = np.array([id for id, _ in rows], np.int64)
    dimensions = len(rows[0][1]) // 4 if rows else 0
    try:
        return ids, _vector(b"".join([blob for _, blob in rows])).reshape(len(ids), dimensions)
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("a vector is garbled") from error


class CatalogueSnapshot:
    """This implements `Snapshot`, and adds the queries of searches, checks and derived indexes."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.stamp: Stamp = db.execute(
            "SELECT number, token FROM generations ORDER BY number DESC LIMIT 1"
        ).fetchone()

    def settings(self) -> dict[str, Any]:
        rows = self._db.execute("SELECT name, value FROM settings")
        return {name: json.loads(value) for name, value in rows}

    def sources(self, where: Where | None = None) -> list[str]:
        if where is None:
            rows = self._db.execute("SELECT source FROM documents ORDER BY source")
            return [source for (source,) in rows]
        return matching_documents(self._db, where)

    def document_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM documents").fetchone()[0])

    def warnings(self, sources: Collection[str] | None = None) -> list[str]:
        condition, values = _source_condition(sources, "id")
        rows = self._db.execute(
            f"SELECT source, entry FROM documents WHERE substr(entry, ?) != ? AND {condition}",
            [-len(_NO_WARNINGS), _NO_WARNINGS, *values],
        )
        return [warning for row in sorted(rows) for warning in decode_record(*row).warnings]

    def records(self, sources: Iterable[str] | None = None) -> list[DocumentRecord]:
        query = "SELECT source, entry FROM documents {} ORDER BY source"
        if sources is None:
            return [decode_record(*row) for row in self._db.execute(query.format(""))]
        listed = [json.dumps(list(sources))]
        rows = self._db.execute(query.format(f"WHERE source IN {_JSON_LIST}"), listed)
        return [decode_record(*row) for row in rows]

    def unread(self) -> list[UnreadFile]:
        rows = self._db.execute("SELECT * FROM unread ORDER BY source")
        return [
            UnreadFile(source, kind, reason, signature, json.loads(metadata))
            for source, kind, reason, signature, metadata in rows
        ]

    def document(self, source: str) -> Document | None:
        row = self._db.execute(
            "SELECT entry, pages, headings, text, tables, id "
            "FROM documents JOIN texts ON document = id "
            "WHERE source = ?",
            [source],
        ).fetchone()
        if row is None:
            return None
        record = decode_record(source, row[0])
        spans = {
            "pages": json.loads(row[1]),
            "headings": json.loads(row[2]),
            "tables": json.loads(row[4]),
            "table_details": self._table_details(row[5]),
        }
        known = {
            "source": source,
            "metadata": record.own_metadata,
            "warnings": record.load_warnings,
        }
        return from_record({"text": row[3], **spans, **known})

    def _table_details(self, document: int) -> Any:
        query = "SELECT details FROM table_details WHERE document = ?"
        row = self._db.execute(query, [document]).fetchone()
        return json.loads(row[0]) if row else ()

    def texts(self, sources: Collection[str]) -> Iterator[tuple[str, str]]:
        query = "SELECT source, text FROM documents JOIN texts ON document = id WHERE source IN "
        return self._db.execute(query + _JSON_LIST, [json.dumps(list(sources))])

    def length_without_tables(self, source: str) -> int:
        query = (
            f"SELECT end FROM {_JOINED} JOIN texts USING (document) "
            "WHERE source = ? AND tables = '[]' ORDER BY start DESC LIMIT 1"
        )
        row = self._db.execute(query, [source]).fetchone()
        return int(row[0]) if row else 0

    def spans(self, source: str) -> list[tuple[int, int, str]]:
        query = f"SELECT start, end, context FROM {_JOINED} WHERE source = ? ORDER BY start"
        return self._db.execute(query, [source]).fetchall()

    def chunk_count(self, sources: Collection[str] | None = None) -> int:
        condition, values = _source_condition(sources)
        query = "SELECT count(*) FROM chunks"  # with no condition, SQLite counts whole pages
        query += "" if sources is None else f" WHERE {condition}"
        return int(self._db.execute(query, values).fetchone()[0])

    def backlog(self, sources: Collection[str] | None = None) -> Backlog:
        condition, values = _source_condition(sources)
        query = f"SELECT count(*), total(tokens) FROM {_WAITING} AND {condition}"
        chunks, tokens = self._db.execute(query, values).fetchone()
        return Backlog(chunks, int(tokens))

    def pending(self, limit: int, sources: Collection[str] | None = None) -> dict[bytes, str]:
        condition, values = _source_condition(sources)
        query = f"SELECT key, context, text FROM {_WAITING} AND {condition} LIMIT ?"
        rows = self._db.execute(query, [*values, limit])
        return {key: with_context(context, text) for key, context, text in rows}

    # For searches.

    def chunk_ids(self, sources: Collection[str] | None) -> Ids:
        condition, values = _source_condition(sources)
        return self._ids(f"chunks WHERE {condition}", values)

    def chunk_texts(self, ids: Ids) -> Iterator[tuple[int, str]]:
        return self._db.execute(f"SELECT id, text FROM chunks WHERE id IN {_JSON_LIST}", _json(ids))

    def vectors_of(self, ids: Ids) -> tuple[Ids, Vectors]:
        """Return the ids of those of these chunks that have a vector, and their vectors."""
        rows = self._db.execute(f"{_VECTORS} WHERE id IN {_JSON_LIST}", _json(ids))
        return _decode_vectors(rows.fetchall())

    def opening(self, source: str) -> str:
        query = f"SELECT text FROM {_JOINED} WHERE source = ? ORDER BY start LIMIT 4"
        return "\n".join(text for (text,) in self._db.execute(query, [source]))

    def unembedded_ids(self) -> Ids:
        return self._ids(_WAITING, [])

    def hits(self, scores: dict[int, float]) -> list[Hit]:
        rows = self._db.execute(
            "SELECT chunks.id, source, entry, start, end, page, location, context, text "
            f"FROM {_JOINED} WHERE chunks.id IN {_JSON_LIST}",
            [json.dumps(list(scores))],
        )
        return hits_from_rows(rows, scores)

    def vector(self, hit: Hit) -> Vectors | None:
        row = self._db.execute(
            f"SELECT vector FROM {_JOINED} JOIN vectors USING (key) "
            "WHERE source = ? AND start = ? AND end = ?",
            [hit.source, hit.start, hit.end],
        ).fetchone()
        return _vector(row[0]) if row else None

    # For checks.

    def size(self) -> int:
        """Return the catalogue's size in bytes, with what is still in the WAL."""
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self._db.execute(query).fetchone()[0])

    def check_structure(self) -> list[str]:
        problems = [problem for (problem,) in self._db.execute("PRAGMA integrity_check(5)")]
        if problems != ["ok"]:
            return [" ".join(problem.split()) for problem in problems]
        orphaned = {table for table, *_ in self._db.execute("PRAGMA foreign_key_check")}
        return [f"some {table} belong to no document" for table in sorted(orphaned)]

    def stored_chunks(self, source: str) -> Iterator[StoredChunk]:
        return self._db.execute(
            "SELECT start, end, context, text, key, embedded IS NOT NULL, vector "
            f"FROM {_JOINED} LEFT JOIN vectors USING (key) WHERE source = ?",
            [source],
        )

    # For the derived indexes.

    def descends_from(self, stamp: Stamp) -> bool:
        query = "SELECT 1 FROM generations WHERE number = ? AND token = ?"
        return self._db.execute(query, stamp).fetchone() is not None

    def removed_since(self, generation: int) -> Ids:
        return self._ids("removed_chunks WHERE removed > ?", [generation])

    def embedded_ids(self, since: int = -1) -> Ids:
        return self._ids("chunks WHERE embedded > ?", [since])

    def vector_count(self, since: int) -> int:
        query = "SELECT count(*) FROM chunks WHERE embedded > ?"
        return int(self._db.execute(query, [since]).fetchone()[0])

    def texts_since(self, generation: int) -> Iterator[ChunkText]:
        query = (
            "SELECT chunks.id, source, coalesce(json_extract(entry, '$.language'), ?), "
            f"context, text FROM {_JOINED} WHERE created > ?"
        )
        return map(ChunkText._make, self._db.execute(query, [ENGLISH, generation]))

    def vectors_since(self, generation: int) -> Iterator[tuple[Ids, Vectors]]:
        """Yield batches of the ids and vectors of the chunks embedded after a generation."""
        rows = self._db.execute(f"{_VECTORS} WHERE embedded > ?", [generation])
        while batch := rows.fetchmany(4096):
            yield _decode_vectors(batch)

    def _ids(self, rows: str, values: Sequence[object]) -> Ids:
        """Return sorted ids. They are fetched as one text, which is four times as fast as rows."""
        (listed,) = self._db.execute(f"SELECT group_concat(id) FROM {rows}", values).fetchone()
        return np.sort(np.fromstring(listed or "", np.int64, sep=","))


def matching_documents(db: sqlite3.Connection, where: Where) -> list[str]:
    """Return the sources that match a filter. SQL only narrows them, and the filter decides."""
    passes = compile_filter(where)
    if named := required_sources(where):
        condition, value = f"source IN {_JSON_LIST}", json.dumps(named)
    else:
        condition, value = "instr(entry, ?)", max(_required_texts(where), key=len, default="{")
    query = f"SELECT source, entry FROM documents WHERE {condition}"
    needs_record = bool(filtered_fields(where) - {"source"})
    return sorted(
        source
        for source, encoded in db.execute(query, [value])
        if passes(source, decode_record(source, encoded).metadata if needs_record else {})
    )


def _required_texts(where: Where) -> Iterator[str]:
    """Yield JSON strings that occur in the record of every document that matches."""
    for key, condition in where.items():
        value = condition.get("$eq") if isinstance(condition, Mapping) else condition
        if key == "$and":
            for part in condition:
                yield from _required_texts(part)
        elif key != "source" and isinstance(value, str) and len(spellings(value)) == 1:
            yield json.dumps(normalize_value(value, key))
