"""A view searches an index in PostgreSQL at one moment, among the chunks that are allowed."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ragkit.core.answers import Hit
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.analysis import terms
from ragkit.indexes.postgres import keywords
from ragkit.indexes.postgres.database import Connection, value
from ragkit.indexes.postgres.filtering import SearchScope
from ragkit.indexes.postgres.keywords import Totals
from ragkit.indexes.postgres.reads import (
    JOINED,
    PostgresSnapshot,
    storable_sources,
    stream_rows,
)
from ragkit.indexes.postgres.vectors import PgVector, unpack_vector
from ragkit.indexes.rows import hits_from_rows


@dataclass(frozen=True)
class PostgresView:
    """This implements `View` within one read-only transaction."""

    snapshot: PostgresSnapshot
    pgvector: PgVector
    totals: dict[str, Totals]
    allowed: SearchScope

    def with_phrase(self, phrase: str) -> "PostgresView":
        """Keep the chunks with a phrase. The postings propose them, and their text decides."""
        candidates, contains_phrase = self.allowed, terms.phrase_test(phrase)
        if terms.terms(phrase):
            ids = keywords.ids_with_all_terms(self._db, self.totals, phrase, candidates)
            candidates = SearchScope().in_chunks(ids)
        query = f"SELECT id, text FROM chunks WHERE {candidates.row_condition}"
        rows = stream_rows(self._db, query, candidates.parameters)
        return replace(
            self, allowed=SearchScope().in_chunks(id for id, text in rows if contains_phrase(text))
        )

    def by_keywords(self, query: str, k: int, *, headings: bool = False) -> list[Hit]:
        k = min(k, self._total)
        return self._hits(keywords.search(self._db, self.totals, query, k, self.allowed, headings))

    def by_vector(self, vector: Vectors, k: int) -> list[Hit]:
        k, count = min(k, self._total), self._count
        return self._hits(
            self.pgvector.search(self._db, vector, k, self.allowed, count, self._total)
        )

    def vectors(self, hits: Sequence[Hit]) -> list[Vectors | None]:
        query = f"""
            SELECT (
                SELECT vector FROM {JOINED} JOIN vectors USING (key)
                WHERE (source, start, stop) = (hit.source COLLATE "C", hit.start, hit.stop)
            )
            FROM unnest(%b::text[], %s::integer[], %s::integer[]) WITH ORDINALITY
                AS hit (source, start, stop, place)
            ORDER BY place
        """
        columns = [[getattr(hit, name) for hit in hits] for name in ("source", "start", "end")]
        rows = self._db.execute(query, columns, binary=True)
        return [None if data is None else unpack_vector(data) for (data,) in rows]

    def vector_share(self) -> float:
        allowed = self.allowed.id_condition("chunk")
        query = f"SELECT count(*) FROM backlog WHERE tokens > 0 AND {allowed}"
        missing: int = value(self._db, query, self.allowed.parameters)
        return 1 - missing / self._count if missing else 1.0

    def openings(self, sources: Sequence[str]) -> dict[str, str]:
        query = """
            SELECT source, ARRAY(
                SELECT text FROM chunks WHERE document = documents.id ORDER BY start LIMIT 4
            )
            FROM documents WHERE source = ANY(%b::text[])
        """
        texts = dict(self._db.execute(query, [storable_sources(sources)], binary=True).fetchall())
        return {source: "\n".join(texts.get(source, ())) for source in sources}

    def within(self, sources: Sequence[str]) -> "PostgresView":
        return replace(self, allowed=self.allowed.in_documents(self.snapshot.document_ids(sources)))

    @property
    def _db(self) -> Connection:
        return self.snapshot.db

    @property
    def _total(self) -> int:
        return sum(totals.chunks for totals in self.totals.values())

    @functools.cached_property
    def _count(self) -> int:
        if self.allowed.is_all:
            return self._total
        query = f"SELECT count(*) FROM chunks WHERE {self.allowed.row_condition}"
        return int(value(self._db, query, self.allowed.parameters))

    def _hits(self, scores: dict[int, float]) -> list[Hit]:
        rows = self._db.execute(
            "SELECT chunks.id, source, entry, start, stop, page, location, context, text "
            f"FROM {JOINED} WHERE chunks.id = ANY(%b::bigint[])",
            [list(scores)],
        )
        return hits_from_rows(rows, scores)
