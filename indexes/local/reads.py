"""The questions that are put to the catalogue, all within one transaction."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragkit.core.answers import Hit
from ragkit.core.documents import Document, from_record, with_context
from ragkit.core.filters import Where
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.analysis.fields import ChunkText
from ragkit.indexes.analysis.languages import ENGLISH
from ragkit.indexes.local.filtering import passing
from ragkit.indexes.rows import StoredChunk, entry_from, hits_from
from ragkit.indexes.store import Backlog, Entry, Unread

Stamp = tuple[int, str]
"""A generation's number and token."""
Ids = NDArray[np.int64]

# A list goes in as one JSON parameter, so there is no limit on the number of variables to meet.
_LISTED = "(SELECT value FROM json_each(?))"
_JOINED = "chunks JOIN documents ON documents.id = chunks.document"
_VECTORS = "SELECT id, vector FROM chunks JOIN vectors USING (key)"
_NO_WARNINGS = '"load_warnings": [], "split_warning": "", "awaits": ""}'  # how most entries end


def _among(sources: Collection[str] | None, column: str = "document") -> tuple[str, list[str]]:
    if sources is None:
        return "TRUE", []
    condition = f"{column} IN (SELECT id FROM documents WHERE source IN {_LISTED})"
    return condition, [json.dumps(list(sources))]


def _json(ids: Ids) -> list[str]:
    return [json.dumps(ids.tolist())]


def _vector(blob: bytes) -> Vectors:
    return np.frombuffer(blob, "<f4")


def _with_ids(rows: Sequence[tuple[int, bytes]]) -> tuple[Ids, Vectors]:
    ids = np.array([id for id, _ in rows], np.int64)
    width = len(rows[0][1]) // 4 if rows else 0
    try:
        return ids, _vector(b"".join([blob for _, blob in rows])).reshape(len(ids), width)
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("a vector is garbled") from error


class CatalogueSnapshot:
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
        return passing(self._db, where)

    def document_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM documents").fetchone()[0])

    def warnings(self, sources: Collection[str] | None = None) -> list[str]:
        among, values = _among(sources, "id")
        rows = self._db.execute(
            f"SELECT source, entry FROM documents WHERE substr(entry, ?) != ? AND {among}",
            [-len(_NO_WARNINGS), _NO_WARNINGS, *values],
        )
        return [warning for row in sorted(rows) for warning in entry_from(*row).warnings]

    def entries(self, sources: Iterable[str] | None = None) -> list[Entry]:
        query = "SELECT source, entry FROM documents {} ORDER BY source"
        if sources is None:
            return [entry_from(*row) for row in self._db.execute(query.format(""))]
        listed = [json.dumps(list(sources))]
        rows = self._db.execute(query.format(f"WHERE source IN {_LISTED}"), listed)
        return [entry_from(*row) for row in rows]

    def unread(self) -> list[Unread]:
        rows = self._db.execute("SELECT * FROM unread ORDER BY source")
        return [
            Unread(source, kind, reason, signature, json.loads(metadata))
            for source, kind, reason, signature, metadata in rows
        ]

    def document(self, source: str) -> Document | None:
        row = self._db.execute(
            "SELECT entry, pages, headings, text, tables "
            "FROM documents JOIN texts ON document = id "
            "WHERE source = ?",
            [source],
        ).fetchone()
        if row is None:
            return None
        entry = entry_from(source, row[0])
        spans = {
            "pages": json.loads(row[1]),
            "headings": json.loads(row[2]),
            "tables": json.loads(row[4]),
        }
        known = {"source": source, "metadata": entry.own_metadata, "warnings": entry.load_warnings}
        return from_record({"text": row[3], **spans, **known})

    def spans(self, source: str) -> list[tuple[int, int, str]]:
        query = f"SELECT start, end, context FROM {_JOINED} WHERE source = ? ORDER BY start"
        return self._db.execute(query, [source]).fetchall()

    def chunk_count(self, sources: Collection[str] | None = None) -> int:
        among, values = _among(sources)
        query = "SELECT count(*) FROM chunks"  # with no condition, SQLite counts whole pages
        query += "" if sources is None else f" WHERE {among}"
        return int(self._db.execute(query, values).fetchone()[0])

    def backlog(self, sources: Collection[str] | None = None) -> Backlog:
        among, values = _among(sources)
        query = f"SELECT count(*), total(tokens) FROM chunks WHERE embedded IS NULL AND {among}"
        chunks, tokens = self._db.execute(query, values).fetchone()
        return Backlog(chunks, int(tokens))

    def pending(self, limit: int, sources: Collection[str] | None = None) -> dict[bytes, str]:
        among, values = _among(sources)
        query = f"SELECT key, context, text FROM chunks WHERE embedded IS NULL AND {among} LIMIT ?"
        rows = self._db.execute(query, [*values, limit])
        return {key: with_context(context, text) for key, context, text in rows}

    # For searches.

    def chunk_ids(self, sources: Collection[str] | None) -> Ids:
        among, values = _among(sources)
        return self._ids(f"chunks WHERE {among}", values)

    def chunk_texts(self, ids: Ids) -> Iterator[tuple[int, str]]:
        return self._db.execute(f"SELECT id, text FROM chunks WHERE id IN {_LISTED}", _json(ids))

    def vectors_of(self, ids: Ids) -> tuple[Ids, Vectors]:
        """Those of these chunks that have a vector, with their vectors."""
        rows = self._db.execute(f"{_VECTORS} WHERE id IN {_LISTED}", _json(ids))
        return _with_ids(rows.fetchall())

    def opening(self, source: str) -> str:
        query = f"SELECT text FROM {_JOINED} WHERE source = ? ORDER BY start LIMIT 4"
        return "\n".join(text for (text,) in self._db.execute(query, [source]))

    def unembedded_ids(self) -> Ids:
        return self._ids("chunks WHERE embedded IS NULL", [])

    def hits(self, scores: dict[int, float]) -> list[Hit]:
        rows = self._db.execute(
            "SELECT chunks.id, source, entry, start, end, page, location, context, text "
            f"FROM {_JOINED} WHERE chunks.id IN {_LISTED}",
            [json.dumps(list(scores))],
        )
        return hits_from(rows, scores)

    def vector(self, hit: Hit) -> Vectors | None:
        row = self._db.execute(
            f"SELECT vector FROM {_JOINED} JOIN vectors USING (key) "
            "WHERE source = ? AND start = ? AND end = ?",
            [hit.source, hit.start, hit.end],
        ).fetchone()
        return _vector(row[0]) if row else None

    # For checks.

    def structural_faults(self) -> list[str]:
        faults = [fault for (fault,) in self._db.execute("PRAGMA integrity_check(5)")]
        if faults != ["ok"]:
            return [" ".join(fault.split()) for fault in faults]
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
        """Batches of chunk ids, with their vectors."""
        rows = self._db.execute(f"{_VECTORS} WHERE embedded > ?", [generation])
        while batch := rows.fetchmany(4096):
            yield _with_ids(batch)

    def _ids(self, rows: str, values: Sequence[object]) -> Ids:
        """In order. They come as one text, which is four times as fast as a row for each."""
        (listed,) = self._db.execute(f"SELECT group_concat(id) FROM {rows}", values).fetchone()
        return np.sort(np.fromstring(listed or "", np.int64, sep=","))
