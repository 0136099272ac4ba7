"""The keyword index has a row for each term of each chunk, and is ranked by BM25 in SQL.

The terms, the fields and the formula are those of the local store.
"""

import functools
import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ragkit.indexes.analysis import terms
from ragkit.indexes.analysis.terms import HEADING_WEIGHT, ChunkText
from ragkit.indexes.postgres.database import Connection
from ragkit.indexes.postgres.filtering import SearchScope

_K1, _B = 1.2, 0.75


class Posting(NamedTuple):
    term: int
    chunk: int
    times: int
    length: int  # of the field, in terms


class Totals(NamedTuple):
    """These count the documents, chunks and terms in each field, for one language or for all."""

    documents: int = 0
    chunks: int = 0
    words: int = 0
    headings: int = 0

    def plus(self, other: "Totals", sign: int = 1) -> "Totals":
        return Totals(*(a + sign * b for a, b in zip(self, other, strict=True)))


def postings_of(chunks: Iterable[ChunkText]) -> tuple[list[Posting], Totals]:
    """Return the postings of one document, and what it adds to the totals."""
    postings, totals = [], Totals(documents=1)
    for chunk in chunks:
        words, heading = chunk.words(), chunk.heading()
        for field_terms, in_heading in ((words, False), (heading, True)):
            counts = Counter(field_terms).items()
            postings += [
                Posting(_term_id(t, in_heading), chunk.id, n, len(field_terms)) for t, n in counts
            ]
        totals = totals.plus(Totals(0, 1, len(words), len(heading)))
    return postings, totals


def insert(db: Connection, postings: Iterable[Posting]) -> None:
    with db.cursor().copy("COPY postings FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["bigint", "bigint", "integer", "integer"])
        for posting in postings:
            copy.write_row(posting)


def delete(db: Connection, chunks: list[int]) -> Totals:
    """Delete the postings of one document, and return what it had added to the totals."""
    query = """
        WITH gone AS (DELETE FROM postings WHERE chunk = ANY(%s::bigint[]) RETURNING term, count)
        SELECT term < 0, sum(count) FROM gone GROUP BY 1
    """
    lengths = dict(db.execute(query, [chunks]).fetchall())
    return Totals(1, len(chunks), lengths.get(False, 0), lengths.get(True, 0))


def search(
    db: Connection,
    totals: dict[str, Totals],
    query: str,
    k: int,
    allowed: SearchScope,
    headings: bool,
) -> dict[int, float]:
    """Return the scores of the `k` best among the allowed chunks, by id."""
    corpus = functools.reduce(Totals.plus, totals.values(), Totals())
    wanted = terms.query_terms(query, _languages(totals))
    ids = [_term_id(term, each) for term in wanted for each in {False, headings}]
    rows = [
        (id, *_bm25_weights(id, frequency, corpus))
        for id, frequency in _document_frequencies(db, ids)
        if frequency
    ]
    if not rows:
        return {}
    # As real, a sum does not depend on the order of its parts, and equal chunks tie.
    score = f"weight * count / (count + slope * length + {_K1 * (1 - _B)}::float8)"
    statement = f"""
        SELECT chunk, sum({score})::real
        FROM unnest(%(terms)s::bigint[], %(weights)s::float8[], %(slopes)s::float8[])
            AS asked (term, weight, slope)
        JOIN postings USING (term)
        WHERE term = ANY(%(terms)s::bigint[]) AND {allowed.id_condition("chunk")}
        GROUP BY chunk ORDER BY 2 DESC, chunk LIMIT %(k)s
    """
    columns = dict(
        zip(("terms", "weights", "slopes"), map(list, zip(*rows, strict=True)), strict=True)
    )
    return dict(db.execute(statement, {**columns, **allowed.parameters, "k": k}).fetchall())


def ids_with_all_terms(
    db: Connection, totals: dict[str, Totals], words: str, allowed: SearchScope
) -> set[int]:
    """Return the ids of the allowed chunks that have every one of these words."""
    found: set[int] = set()
    for stems in {frozenset(terms.terms(words, language)) for language in _languages(totals)}:
        query = f"""
            SELECT chunk FROM postings
            WHERE term = ANY(%(terms)s::bigint[]) AND {allowed.id_condition("chunk")}
            GROUP BY chunk HAVING count(*) = cardinality(%(terms)s::bigint[])
        """
        parameters = {"terms": [_term_id(stem, False) for stem in stems], **allowed.parameters}
        found.update(id for (id,) in db.execute(query, parameters))
    return found


@functools.lru_cache(maxsize=50_000)
def _term_id(term: str, in_heading: bool) -> int:
    """Return 63 bits of a term's hash, since an index takes no long text.

    A heading's is negative.
    """
    number = int.from_bytes(hashlib.sha256(term.encode()).digest()[:8]) >> 1
    return ~number if in_heading else number


def _languages(totals: dict[str, Totals]) -> list[str]:
    return sorted(language for language, counts in totals.items() if counts.chunks)


def _document_frequencies(db: Connection, ids: Sequence[int]) -> Iterator[tuple[int, int]]:
    query = """
        SELECT id, (SELECT count(*) FROM postings WHERE term = id) FROM unnest(%s::bigint[]) AS id
    """
    return db.execute(query, [ids])


def _bm25_weights(id: int, frequency: int, corpus: Totals) -> tuple[float, float]:
    """Return the most that a term can score, and the penalty for each term of a field's length."""
    boost, length = (HEADING_WEIGHT, corpus.headings) if id < 0 else (1.0, corpus.words)
    idf = math.log(1 + (corpus.chunks - frequency + 0.5) / (frequency + 0.5))
    return boost * idf * (_K1 + 1), _K1 * _B * corpus.chunks / length
