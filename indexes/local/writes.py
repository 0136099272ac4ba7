"""A transaction makes the catalogue's changes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ragkit.core.documents import Document, to_record
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.local.reads import CatalogueSnapshot
from ragkit.indexes.rows import encode_record
from ragkit.indexes.store import DocumentRecord, KeyedChunk, UnreadFile

UNERASED = "unerased"  # This setting is true from a removal until the file is next rewritten.


class CatalogueTransaction(CatalogueSnapshot):
    """This implements `Transaction`, and makes one new generation."""

    has_deleted = False

    @property
    def generation(self) -> int:
        """This is the number of the generation that the transaction makes."""
        return self.stamp[0] + 1

    def set_settings(self, settings: Mapping[str, Any]) -> None:
        stored = self.settings()
        changed = [(k, json.dumps(v)) for k, v in settings.items() if v != stored.get(k)]
        self._db.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", changed)

    def put(self, record: DocumentRecord, document: Document, chunks: Sequence[KeyedChunk]) -> None:
        self._delete_rows(record.source)
        id = self._db.execute(
            "INSERT INTO documents (source, entry) VALUES (?, ?)",
            [record.source, encode_record(record)],
        ).lastrowid
        *spans, details = _encode_structure(document)
        self._db.execute("INSERT INTO texts VALUES (?, ?, ?, ?, ?)", [id, *spans, document.text])
        if document.tables:
            self._db.execute("INSERT INTO table_details VALUES (?, ?)", [id, details])
        self._db.executemany(
            "INSERT INTO chunks VALUES (NULL, :document, :generation, "
            "(SELECT :generation FROM vectors WHERE key = :key), "
            ":key, :tokens, :start, :end, :page, :location, :context, :text)",
            ({"document": id, "generation": self.generation, **_columns(c)} for c in chunks),
        )

    def put_record(self, record: DocumentRecord) -> None:
        query = "UPDATE documents SET entry = ? WHERE source = ?"
        self._db.execute(query, [encode_record(record), record.source])

    def delete(self, source: str) -> None:
        self._delete_rows(source)
        self.set_settings({UNERASED: True})

    def _delete_rows(self, source: str) -> None:
        own = "FROM chunks WHERE document = (SELECT id FROM documents WHERE source = ?)"
        self._db.execute(
            f"INSERT INTO removed_chunks SELECT id, ? {own}", [self.generation, source]
        )
        self._db.execute(f"INSERT OR IGNORE INTO released_keys SELECT key {own}", [source])
        if self._db.execute("DELETE FROM documents WHERE source = ?", [source]).rowcount:
            self.has_deleted = True

    def set_unread(self, unread: Sequence[UnreadFile]) -> None:
        if sorted(unread, key=lambda file: file.source) != self.unread():
            self._db.execute("DELETE FROM unread")
            self._db.executemany(
                "INSERT INTO unread VALUES (?, ?, ?, ?, ?)",
                [
                    (u.source, u.kind, u.reason, u.signature, json.dumps(u.given_metadata))
                    for u in unread
                ],
            )

    def put_vectors(self, keys: Sequence[bytes], vectors: Vectors) -> int:
        gained = 0
        for key, vector in zip(keys, vectors.astype("<f4"), strict=True):
            query = "UPDATE chunks SET embedded = ? WHERE key = ? AND +embedded IS NULL"
            if chunks := self._db.execute(query, [self.generation, key]).rowcount:
                self._db.execute("INSERT INTO vectors VALUES (?, ?)", [key, vector.tobytes()])
                gained += chunks
        return gained

    def drop_unused_vectors(self) -> None:
        self._db.execute(
            "DELETE FROM vectors WHERE key IN (SELECT key FROM released_keys) "
            "AND NOT EXISTS (SELECT 1 FROM chunks WHERE chunks.key = vectors.key)"
        )
        self._db.execute("DELETE FROM released_keys")

    def forget_history(self) -> None:
        """Delete the earlier generations, so that the derived indexes are built anew."""
        self._db.execute("DELETE FROM vectors WHERE key NOT IN (SELECT key FROM chunks)")
        self.set_settings({UNERASED: None})
        for table in ("released_keys", "removed_chunks", "generations"):
            self._db.execute(f"DELETE FROM {table}")


def _encode_structure(document: Document) -> list[str]:
    values = to_record(document)
    return [json.dumps(values[name]) for name in ("pages", "headings", "tables", "table_details")]


def _columns(keyed: KeyedChunk) -> dict[str, Any]:
    names = ("start", "end", "page", "location", "context", "text")
    return {"key": keyed.key, "tokens": keyed.tokens, **{n: getattr(keyed.chunk, n) for n in names}}
