"""pgvector searches the vectors exactly while they are few, and then through an HNSW index."""

import struct
from dataclasses import dataclass

import numpy as np

from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.postgres.database import Connection, value
from ragkit.indexes.postgres.filtering import SearchScope

MAX_DIMENSIONS = 16_000  # pgvector's limit
_MAX_EXACT_CHUNKS = 20_000  # Scanning these takes about as long as the rest of a search.
_MIN_ALLOWED_SHARE = 0.05  # with fewer of the chunks allowed, a graph's nearest are mostly not
_MAX_HNSW_DIMENSIONS = 4_000  # This is pgvector's limit at half precision.
_MIN_EF_SEARCH, _MAX_EF_SEARCH = 200, 1_000  # The maximum is pgvector's limit.
_HEADER = struct.Struct(">HH")


def pack_vector(vector: Vectors) -> bytes:
    """Encode a vector in pgvector's binary form."""
    return _HEADER.pack(len(vector), 0) + vector.astype(">f4").tobytes()


def unpack_vector(data: bytes) -> Vectors:
    return np.frombuffer(data, ">f4", offset=_HEADER.size).astype("<f4")


def needs_hnsw_index(db: Connection, embedded: int, dimensions: int) -> bool:
    return (
        embedded > _MAX_EXACT_CHUNKS
        and dimensions <= _MAX_HNSW_DIMENSIONS
        and not _has_hnsw_index(db)
    )


@dataclass(frozen=True)
class PgVector:
    """This builds pgvector's queries with qualified names, so its schema is never on the path."""

    schema: str

    def build_hnsw_index(self, db: Connection, dimensions: int) -> None:
        """Build the index, which PostgreSQL then updates in every transaction that adds vectors."""
        db.execute(
            "CREATE INDEX vectors_graph ON vectors "
            f"USING hnsw ({self._as_halfvec('vector', dimensions)} "
            f"{self.schema}.halfvec_ip_ops) WITH (m = 16, ef_construction = 100)"
        )

    def search(
        self, db: Connection, vector: Vectors, k: int, allowed: SearchScope, count: int, total: int
    ) -> dict[int, float]:
        """Return the cosines of the `k` nearest among the `count` allowed chunks, by id."""
        parameters = {"vector": str(vector.tolist()), "k": k, **allowed.parameters}
        is_large = count > max(_MAX_EXACT_CHUNKS, _MIN_ALLOWED_SHARE * total)
        if is_large and 2 * k <= _MAX_EF_SEARCH and _has_hnsw_index(db):
            db.execute(
                f"SET LOCAL hnsw.ef_search = {max(2 * k, _MIN_EF_SEARCH)}; "
                "SET LOCAL hnsw.iterative_scan = relaxed_order"
            )
            query = self._exact_query(self._hnsw_query(len(vector), allowed), allowed)
            # The scan gives up if it meets too many that are not allowed, or are deleted.
            if len(found := dict(db.execute(query, parameters).fetchall())) >= k:
                return found
        return dict(db.execute(self._exact_query("vectors", allowed), parameters).fetchall())

    @property
    def _query_vector(self) -> str:
        """This is the query in full precision. A parameter has one type, and halves blur scores."""
        return f"%(vector)s::{self.schema}.vector"

    def _exact_query(self, candidates: str, allowed: SearchScope) -> str:
        product = f"{self.schema}.inner_product(vector, {self._query_vector})"
        return f"""
            SELECT id, greatest(-1, least(1, {product})) FROM {candidates} JOIN chunks USING (key)
            WHERE {allowed.row_condition} ORDER BY 2 DESC, id LIMIT %(k)s
        """

    def _hnsw_query(self, dimensions: int, allowed: SearchScope) -> str:
        """Return the candidates' subquery. OFFSET keeps the planner from abandoning the index."""
        stored, query = (
            self._as_halfvec("vector", dimensions),
            self._as_halfvec(self._query_vector, dimensions),
        )
        return f"""(
            SELECT key, vector FROM vectors
            WHERE EXISTS (
                SELECT FROM chunks WHERE key = vectors.key AND {allowed.row_condition} OFFSET 0
            )
            ORDER BY {stored} OPERATOR({self.schema}.<#>) {query} LIMIT 2 * %(k)s::integer
        ) AS nearest"""

    def _as_halfvec(self, vector: str, dimensions: int) -> str:
        return f"({vector}::{self.schema}.halfvec({dimensions}))"


def _has_hnsw_index(db: Connection) -> bool:
    return bool(value(db, "SELECT to_regclass('vectors_graph') IS NOT NULL"))
