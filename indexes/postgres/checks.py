"""Verifies an index's texts, chunks and vectors, and then what is derived from them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from ragkit.indexes.local.checks import document_faults
from ragkit.indexes.postgres import filtering
from ragkit.indexes.postgres import keywords as postings
from ragkit.indexes.postgres.database import value
from ragkit.indexes.postgres.keywords import Totals
from ragkit.indexes.postgres.reads import PostgresSnapshot
from ragkit.indexes.postgres.vectors import unpacked
from ragkit.indexes.rows import StoredChunk


def catalogue_faults(snapshot: PostgresSnapshot) -> list[str]:
    faults, width = list[str](), snapshot.settings().get("dimensions", 0)
    try:
        for id, entry in snapshot.each_entry():
            faults += document_faults(snapshot, entry, _stored_chunks(snapshot, id), width)
    except sqlite3.DatabaseError as error:  # a garbled entry
        faults.append(str(error))
    return [
        f"The catalogue is damaged: {fault}. Restore a backup, or drop the schema and index again."
        for fault in faults
    ]


def derived_faults(snapshot: PostgresSnapshot) -> list[str]:
    return [
        f"The table {table} is damaged. `ragkit compact` or compact() rebuilds it."
        for table in sorted(set(_tables_at_odds(snapshot)))
    ]


def _stored_chunks(snapshot: PostgresSnapshot, document: int) -> Iterator[StoredChunk]:
    query = """
        SELECT start, stop, context, text, key, vector
        FROM chunks LEFT JOIN vectors USING (key) WHERE document = %s
    """
    for start, end, context, text, key, data in snapshot.db.execute(query, [document], binary=True):
        vector = None if data is None else unpacked(data).tobytes()
        yield start, end, context, text, key, vector is not None, vector


def _tables_at_odds(snapshot: PostgresSnapshot) -> Iterator[str]:
    db, totals, posted = snapshot.db, defaultdict[str, Totals](Totals), 0
    for id, entry in snapshot.each_entry():
        chunks = snapshot.chunk_texts(id, entry)
        expected, counts = postings.postings_of(chunks)
        query = "SELECT * FROM postings WHERE chunk = ANY(%s::bigint[])"
        if set(db.execute(query, [[chunk.id for chunk in chunks]])) != set(expected):
            yield "postings"
        derived = next(db.execute("SELECT fields, warned FROM documents WHERE id = %s", [id]))
        if derived != (filtering.fields(entry.metadata), bool(entry.warnings)):
            yield "documents"
        totals[entry.language], posted = totals[entry.language].plus(counts), posted + len(expected)
    if value(db, "SELECT count(*) FROM postings") != posted:
        yield "postings"
    if {language: row for language, row in snapshot.totals().items() if any(row)} != totals:
        yield "totals"
    query = """
        SELECT true FROM chunks LEFT JOIN vectors USING (key) LEFT JOIN backlog ON chunk = id
        WHERE (vector IS NULL) = (chunk IS NULL) LIMIT 1
    """
    if value(db, query):
        yield "backlog"
