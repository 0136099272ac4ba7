"""These checks verify an index's texts, chunks and vectors, and then what is derived from them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from ragkit.indexes.local.checks import check_document
from ragkit.indexes.postgres import filtering, keywords
from ragkit.indexes.postgres.database import value
from ragkit.indexes.postgres.keywords import Totals
from ragkit.indexes.postgres.reads import PostgresSnapshot
from ragkit.indexes.postgres.vectors import unpack_vector
from ragkit.indexes.rows import StoredChunk


def check_catalogue(snapshot: PostgresSnapshot) -> list[str]:
    problems, dimensions = list[str](), snapshot.settings().get("dimensions", 0)
    try:
        for id, record in snapshot.iter_records():
            problems += check_document(snapshot, record, _stored_chunks(snapshot, id), dimensions)
    except sqlite3.DatabaseError as error:  # a garbled entry
        problems.append(str(error))
    return [
        f"The catalogue is damaged: {problem}. "
        "Restore a backup, or drop the schema and index again."
        for problem in problems
    ]


def check_derived(snapshot: PostgresSnapshot) -> list[str]:
    return [
        f"The table {table} is damaged. `ragkit compact` or compact() rebuilds it."
        for table in sorted(set(_inconsistent_tables(snapshot)))
    ]


def _stored_chunks(snapshot: PostgresSnapshot, document: int) -> Iterator[StoredChunk]:
    query = """
        SELECT start, stop, context, text, key, vector
        FROM chunks LEFT JOIN vectors USING (key) WHERE document = %s
    """
    for start, end, context, text, key, data in snapshot.db.execute(query, [document], binary=True):
        vector = None if data is None else unpack_vector(data).tobytes()
        yield start, end, context, text, key, vector is not None, vector


def _inconsistent_tables(snapshot: PostgresSnapshot) -> Iterator[str]:
    db, totals, posted = snapshot.db, defaultdict[str, Totals](Totals), 0
    for id, record in snapshot.iter_records():
        chunks = snapshot.chunk_texts(id, record)
        expected, counts = keywords.postings_of(chunks)
        query = "SELECT * FROM postings WHERE chunk = ANY(%s::bigint[])"
        if set(db.execute(query, [[chunk.id for chunk in chunks]])) != set(expected):
            yield "postings"
        derived = next(db.execute("SELECT fields, warned FROM documents WHERE id = %s", [id]))
        if derived != (filtering.fields(record.metadata), bool(record.warnings)):
            yield "documents"
        totals[record.language], posted = (
            totals[record.language].plus(counts),
            posted + len(expected),
        )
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
