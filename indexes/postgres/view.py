"""Searches an index in PostgreSQL as it stood at one moment, among the chunks that are allowed."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ragkit.core.answers import Hit
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.analysis import terms
from ragkit.indexes.postgres import keywords as postings
from ragkit.indexes.postgres.allowed import Allowed
from ragkit.indexes.postgres.database import Connection, value
from ragkit.indexes.postgres.keywords import Totals
from ragkit.indexes.postgres.reads import JOINED, PostgresSnapshot, storable, streamed
from ragkit.indexes.postgres.vectors import PgVector, unpacked
from ragkit.indexes.rows import hits_from


@dataclass(frozen=True)
class PostgresView:
    snapshot: PostgresSnapshot
    pgvector: PgVector
    totals: dict[str, Totals]
    allowed: Allowed

    def holding(self, phrase: str) -> "PostgresView":
        """The postings name the candidates, and their text decides."""
        candidates, holds = self.allowed, terms.phrase_test(phrase)
        if terms.terms(phrase):
            ids = postings.holding_all(self._db, self.totals, phrase, candidates)
            candidates = Allowed().in_chunks(ids)
        query = f"SELECT id, text FROM chunks WHERE {candidates.of_row}"
        rows = streamed(self._db, query, candidates.parameters)
        return replace(self, allowed=Allowed().in_chunks(id for id, text in rows if holds(text)))

    def by_keywords(self, query: str, k: int, *, headings: bool = False) -> list[Hit]:
        k = min(k, self._total)
        return self._hits(postings.search(self._db, self.totals, query, k, self.allowed, headings))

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
        return [None if data is None else unpacked(data) for (data,) in rows]

    def vector_share(self) -> float:
        query = f"SELECT count(*) FROM backlog WHERE {self.allowed.of_id('chunk')}"
        missing: int = value(self._db, query, self.allowed.parameters)
        return 1 - missing / self._count if missing else 1.0

    def openings(self, sources: Sequence[str]) -> dict[str, str]:
        query = """
            SELECT source, ARRAY(
                SELECT text FROM chunks WHERE document = documents.id ORDER BY start LIMIT 4
            )
            FROM documents WHERE source = ANY(%b::text[])
        """
        texts = dict(self._db.execute(query, [storable(sources)], binary=True).fetchall())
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
        query = f"SELECT count(*) FROM chunks WHERE {self.allowed.of_row}"
        return int(value(self._db, query, self.allowed.parameters))

    def _hits(self, scores: dict[int, float]) -> list[Hit]:
        rows = self._db.execute(
            "SELECT chunks.id, source, entry, start, stop, page, location, context, text "
            f"FROM {JOINED} WHERE chunks.id = ANY(%b::bigint[])",
            [list(scores)],
        )
        return hits_from(rows, scores)
