"""A transaction makes the changes to an index's tables."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ragkit.core.documents import Document, to_record
from ragkit.core.errors import StoreError
from ragkit.core.text import clean
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.analysis.terms import TERMS_VERSION, ChunkText
from ragkit.indexes.postgres import filtering, keywords
from ragkit.indexes.postgres.database import Connection, value
from ragkit.indexes.postgres.keywords import Totals
from ragkit.indexes.postgres.reads import PostgresSnapshot, storable_sources
from ragkit.indexes.postgres.vectors import MAX_DIMENSIONS, pack_vector
from ragkit.indexes.rows import decode_record, encode_record
from ragkit.indexes.store import DocumentRecord, KeyedChunk, UnreadFile

_ADD_CHUNKS = """
    WITH added AS (
        INSERT INTO chunks (document, start, stop, page, tokens, key, location, context, text)
        SELECT %s, * FROM unnest(
            %s::integer[], %s::integer[], %s::integer[], %s::integer[],
            %b::bytea[], %b::text[], %b::text[], %b::text[]
        )
        RETURNING id, tokens, key, context, text
    ), waiting AS (
        INSERT INTO backlog
        SELECT id, tokens FROM added WHERE NOT EXISTS (SELECT FROM vectors WHERE key = added.key)
    )
    SELECT id, context, text FROM added
"""
_ADD_TO_TOTALS = """
    INSERT INTO totals AS old VALUES (%s, %s, %s, %s, %s) ON CONFLICT (language) DO UPDATE SET
    documents = old.documents + excluded.documents, chunks = old.chunks + excluded.chunks,
    words = old.words + excluded.words, headings = old.headings + excluded.headings
"""


class PostgresTransaction(PostgresSnapshot):
    """This implements `Transaction`.

    Call `save_totals` last. `churn` counts the chunks and vectors that were added or removed.
    """

    def __init__(self, db: Connection) -> None:
        super().__init__(db)
        self.churn = 0
        # Saved once, as each update of a row slows the next until the transaction ends.
        self._total_changes: defaultdict[str, Totals] = defaultdict(Totals)
        # Every change goes by keys, and the planner's statistics lag behind a growing table.
        db.execute("SET LOCAL enable_seqscan = off")

    def totals(self) -> dict[str, Totals]:
        self.save_totals()
        return super().totals()

    def save_totals(self) -> None:
        while self._total_changes:
            language, change = self._total_changes.popitem()
            self.db.execute(_ADD_TO_TOTALS, [language, *change])

    def set_settings(self, settings: Mapping[str, Any]) -> None:
        stored = self.settings()
        for name, text in ((k, json.dumps(v)) for k, v in settings.items() if v != stored.get(k)):
            self.db.execute(
                "INSERT INTO settings VALUES (%s, %s) "
                "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
                [name, text],
            )
            self._settings[name] = text

    def put(self, record: DocumentRecord, document: Document, chunks: Sequence[KeyedChunk]) -> None:
        self.delete(record.source)
        values = to_record(document)
        names = ("pages", "headings", "tables", "table_details")
        spans = json.dumps({name: values[name] for name in names})
        id = value(
            self.db,
            "WITH added AS (INSERT INTO documents (entry, fields, warned, source) "
            "VALUES (%s, %s, %s, %s) RETURNING id) "
            "INSERT INTO texts SELECT id, %s, %s FROM added RETURNING document",
            [*_columns(record), record.source, spans, document.text],
        )
        columns = map(list, zip(*map(_chunk_row, chunks), strict=True))
        rows = self.db.execute(_ADD_CHUNKS, [id, *columns]).fetchall() if chunks else []
        self._add_postings(
            record, [ChunkText(id, record.source, record.language, *it) for id, *it in rows]
        )

    def put_record(self, record: DocumentRecord) -> None:
        query = "UPDATE documents SET entry = %s, fields = %s, warned = %s WHERE source = %s"
        self.db.execute(query, [*_columns(record), record.source])

    def delete(self, source: str) -> None:
        query = """
            DELETE FROM documents WHERE source = ANY(%b::text[]) RETURNING entry,
            ARRAY(SELECT id FROM chunks WHERE document = documents.id),
            ARRAY(SELECT key FROM chunks WHERE document = documents.id)
        """
        for encoded, chunks, keys in self.db.execute(
            query, [storable_sources([source])]
        ).fetchall():
            self.db.execute(
                "INSERT INTO released_keys SELECT unnest(%b::bytea[]) ON CONFLICT DO NOTHING",
                [keys],
            )
            self._count(decode_record(source, encoded), keywords.delete(self.db, chunks), -1)

    def set_unread(self, unread: Sequence[UnreadFile]) -> None:
        if sorted(unread, key=lambda file: clean(file.source)) != self.unread():
            self.db.execute("DELETE FROM unread")
            self.db.execute(
                "INSERT INTO unread SELECT * FROM unnest(%b::text[], %b::text[])",
                [[clean(u.source) for u in unread], [json.dumps(asdict(u)) for u in unread]],
            )

    def put_vectors(self, keys: Sequence[bytes], vectors: Vectors) -> int:
        if vectors.shape[1] > MAX_DIMENSIONS:
            raise StoreError(
                f"The embedder gives vectors of {vectors.shape[1]:,} numbers, and pgvector takes "
                f"{MAX_DIMENSIONS:,}. Use a narrower one, or keep the index in a folder."
            )
        query = """
            DELETE FROM backlog USING chunks WHERE chunk = id AND key = ANY(%b::bytea[])
            RETURNING key
        """
        gained = [key for (key,) in self.db.execute(query, [list(keys)])]
        by_key = dict(zip(keys, vectors, strict=True))
        with self.db.cursor().copy("COPY vectors FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["bytea", "bytea"])  # the server reads each as its column's type
            for key in dict.fromkeys(gained):
                copy.write_row((key, pack_vector(by_key[key])))
        self.churn += len(gained)
        return len(gained)

    def drop_unused_vectors(self) -> None:
        # Asking first lets a role that may only read run a sync that changes nothing.
        if value(self.db, "SELECT true FROM released_keys LIMIT 1"):
            self.db.execute(
                "WITH released AS (DELETE FROM released_keys RETURNING key) "
                "DELETE FROM vectors USING released WHERE vectors.key = released.key "
                "AND NOT EXISTS (SELECT FROM chunks WHERE key = released.key)"
            )

    def forget_unused(self) -> None:
        self.db.execute(
            "DELETE FROM released_keys; DELETE FROM totals WHERE documents = 0; "
            "DELETE FROM vectors WHERE NOT EXISTS (SELECT FROM chunks WHERE key = vectors.key)"
        )

    def rebuild_derived(self) -> None:
        """Rebuild everything that follows from the records, the chunks and the vectors."""
        self.db.execute(
            "DELETE FROM postings; DELETE FROM totals; DELETE FROM backlog; "
            "INSERT INTO backlog SELECT id, tokens FROM chunks "
            "WHERE NOT EXISTS (SELECT FROM vectors WHERE key = chunks.key); "
            f"UPDATE ragkit_index SET keywords = {TERMS_VERSION}"
        )
        for id, record in self.iter_records():
            self.put_record(record)
            self._add_postings(record, self.chunk_texts(id, record))

    def _add_postings(self, record: DocumentRecord, chunks: Sequence[ChunkText]) -> None:
        rows, totals = keywords.postings_of(chunks)
        keywords.insert(self.db, rows)
        self._count(record, totals, 1)

    def _count(self, record: DocumentRecord, totals: Totals, sign: int) -> None:
        self._total_changes[record.language] = self._total_changes[record.language].plus(
            totals, sign
        )
        self.churn += totals.chunks


def _columns(record: DocumentRecord) -> tuple[str, str, bool]:
    return (
        encode_record(record),
        json.dumps(filtering.fields(record.metadata)),
        bool(record.warnings),
    )


def _chunk_row(keyed: KeyedChunk) -> tuple[Any, ...]:
    chunk = keyed.chunk
    numbers = chunk.start, chunk.end, chunk.page, keyed.tokens
    return *numbers, keyed.key, chunk.location, chunk.context, chunk.text
