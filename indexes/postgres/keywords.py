"""The keyword index: a row for each term of each chunk, ranked by BM25 in SQL.

The terms, the fields and the formula are those of the embedded index.
"""

import functools
import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ragkit.indexes.analysis import terms
from ragkit.indexes.analysis.fields import HEADING_WEIGHT, ChunkText
from ragkit.indexes.postgres.allowed import Allowed
from ragkit.indexes.postgres.database import Connection

_K1, _B = 1.2, 0.75


class Posting(NamedTuple):
    term: int
    chunk: int
    times: int
    length: int  # of the field, in terms


class Totals(NamedTuple):
    """Of the documents in one language, or of all. The last two count the terms of a field."""

    documents: int = 0
    chunks: int = 0
    words: int = 0
    headings: int = 0

    def plus(self, other: "Totals", sign: int = 1) -> "Totals":
        return Totals(*(a + sign * b for a, b in zip(self, other, strict=True)))


def postings_of(chunks: Iterable[ChunkText]) -> tuple[list[Posting], Totals]:
    """Of one document, with what it adds to the totals."""
    postings, totals = [], Totals(documents=1)
    for chunk in chunks:
        words, heading = chunk.words(), chunk.heading()
        for held, in_heading in ((words, False), (heading, True)):
            counts = Counter(held).items()
            postings += [Posting(_id(t, in_heading), chunk.id, n, len(held)) for t, n in counts]
        totals = totals.plus(Totals(0, 1, len(words), len(heading)))
    return postings, totals


def insert(db: Connection, postings: Iterable[Posting]) -> None:
    with db.cursor().copy("COPY postings FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["bigint", "bigint", "integer", "integer"])
        for posting in postings:
            copy.write_row(posting)


def delete(db: Connection, chunks: list[int]) -> Totals:
    """Of one document. Return what it had added to the totals."""
    query = """
        WITH gone AS (DELETE FROM postings WHERE chunk = ANY(%s::bigint[]) RETURNING term, count)
        SELECT term < 0, sum(count) FROM gone GROUP BY 1
    """
    lengths = dict(db.execute(query, [chunks]).fetchall())
    return Totals(1, len(chunks), lengths.get(False, 0), lengths.get(True, 0))


def search(
    db: Connection, totals: dict[str, Totals], query: str, k: int, allowed: Allowed, headings: bool
) -> dict[int, float]:
    """The scores of the `k` best among the allowed chunks, by id."""
    whole = functools.reduce(Totals.plus, totals.values(), Totals())
    wanted = terms.query_terms(query, _languages(totals))
    ids = [_id(term, each) for term in wanted for each in {False, headings}]
    rows = [(id, *_weighing(id, holders, whole)) for id, holders in _holders(db, ids) if holders]
    if not rows:
        return {}
    # As real, a sum does not depend on the order of its parts, and equal chunks tie.
    score = f"weight * count / (count + slope * length + {_K1 * (1 - _B)}::float8)"
    statement = f"""
        SELECT chunk, sum({score})::real
        FROM unnest(%(terms)s::bigint[], %(weights)s::float8[], %(slopes)s::float8[])
            AS asked (term, weight, slope)
        JOIN postings USING (term)
        WHERE term = ANY(%(terms)s::bigint[]) AND {allowed.of_id("chunk")}
        GROUP BY chunk ORDER BY 2 DESC, chunk LIMIT %(k)s
    """
    columns = dict(
        zip(("terms", "weights", "slopes"), map(list, zip(*rows, strict=True)), strict=True)
    )
    return dict(db.execute(statement, {**columns, **allowed.parameters, "k": k}).fetchall())


def holding_all(
    db: Connection, totals: dict[str, Totals], words: str, allowed: Allowed
) -> set[int]:
    """The ids of the allowed chunks that have every one of these words."""
    found: set[int] = set()
    for stems in {frozenset(terms.terms(words, language)) for language in _languages(totals)}:
        query = f"""
            SELECT chunk FROM postings
            WHERE term = ANY(%(terms)s::bigint[]) AND {allowed.of_id("chunk")}
            GROUP BY chunk HAVING count(*) = cardinality(%(terms)s::bigint[])
        """
        parameters = {"terms": [_id(stem, False) for stem in stems], **allowed.parameters}
        found.update(id for (id,) in db.execute(query, parameters))
    return found


@functools.lru_cache(maxsize=50_000)
def _id(term: str, in_heading: bool) -> int:
    """63 bits of its hash, as an index takes no long text. Below 0 in a heading."""
    number = int.from_bytes(hashlib.sha256(term.encode()).digest()[:8]) >> 1
    return ~number if in_heading else number


def _languages(totals: dict[str, Totals]) -> list[str]:
    return sorted(language for language, counts in totals.items() if counts.chunks)


def _holders(db: Connection, ids: Sequence[int]) -> Iterator[tuple[int, int]]:
    query = """
        SELECT id, (SELECT count(*) FROM postings WHERE term = id) FROM unnest(%s::bigint[]) AS id
    """
    return db.execute(query, [ids])


def _weighing(id: int, holders: int, whole: Totals) -> tuple[float, float]:
    """The most that a term can score, and what each term of a field's length counts against it."""
    boost, length = (HEADING_WEIGHT, whole.headings) if id < 0 else (1.0, whole.words)
    rarity = math.log(1 + (whole.chunks - holders + 0.5) / (holders + 0.5))
    return boost * rarity * (_K1 + 1), _K1 * _B * whole.chunks / length
