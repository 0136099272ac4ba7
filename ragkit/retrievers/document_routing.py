"""Document routing works out which documents a query is about, before the passage is sought.

Among long files that look alike, the words that tell which file is meant, such as a company and a
year, are in its name and on its first page. On its other pages those words only mislead.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from ragkit.core.answers import Hit
from ragkit.core.text import UNSPACED_SCRIPTS
from ragkit.indexes import View
from ragkit.indexes.analysis.languages import language_of
from ragkit.indexes.analysis.terms import query_terms, terms

# These were fitted on FinanceBench. Among documents that are not alike, routing costs a little
# (SQuAD -0.005), and so does the weight of headings (SciFact -0.007).
_LONG_DOCUMENT_CHARS = 8_000
_TOP_HITS = 3  # one of these must be in a long document
_OPENING_TERMS = 100
_OPENING_CHARS = 12 * _OPENING_TERMS
_MAX_SCORED_DOCUMENTS = 30
_MAX_SEARCHED_DOCUMENTS = 5
_MIN_JACCARD = 0.35  # of two openings' terms, for the documents to count as alike
_BEST_HIT_WEIGHT = 9  # against the IDF of the query's terms in an opening, in nats
_TEMPERATURE = 2  # a document that scores this far below the likeliest counts 1/e as much

_WORD = re.compile(rf"[^\W_{UNSPACED_SCRIPTS}]+")


@dataclass(frozen=True)
class Routing:
    """A routing says which documents to search again, and for which words."""

    weights: dict[str, float]  # by source, likeliest first. The likeliest weighs 1
    query: str  # without the words that only name the likeliest document


def in_long_documents(hits: Sequence[Hit]) -> bool:
    """Return whether any of the top hits is in a document that is much longer than a passage."""
    long_sources = {hit.source for hit in hits if hit.end > _LONG_DOCUMENT_CHARS}
    return any(hit.source in long_sources for hit in hits[:_TOP_HITS])


def route_query(view: View, query: str, hits: Sequence[Hit]) -> Routing | None:
    """Pick the likeliest of the hits' documents, or return None if they are several and unlike."""
    best_hit_scores: dict[str, float] = {}
    for hit in hits:
        best_hit_scores.setdefault(hit.source, hit.score)
    language = language_of(hits[0].text)
    openings = {
        source: set(terms(text[:_OPENING_CHARS], language, limit=_OPENING_TERMS))
        for source, text in view.openings(list(best_hit_scores)[:_MAX_SCORED_DOCUMENTS]).items()
    }
    names = {source: opening.union(terms(source, language)) for source, opening in openings.items()}
    scores = _score_documents(query_terms(query, [language]), names, best_hit_scores)

    likeliest = sorted(scores, key=lambda source: -scores[source])[:_MAX_SEARCHED_DOCUMENTS]
    if len(likeliest) > 1 and not _any_alike([openings[source] for source in likeliest]):
        return None
    top = likeliest[0]
    return Routing(
        weights={s: math.exp((scores[s] - scores[top]) / _TEMPERATURE) for s in likeliest},
        query=_remove_terms(query, names[top], language),
    )


def _score_documents(
    wanted: Sequence[str], names: Mapping[str, set[str]], best_hit_scores: Mapping[str, float]
) -> dict[str, float]:
    """Score each document by its best hit, plus the IDF of each query term that names it.

    `names` holds, by source, the terms of a document's file name and opening.
    """
    scores = {source: _BEST_HIT_WEIGHT * best_hit_scores[source] for source in names}
    for term in wanted:
        matching = [source for source in names if term in names[source]]
        idf = math.log((len(names) + 1) / (len(matching) + 0.5))
        for source in matching:
            scores[source] += idf
    return scores


def _any_alike(openings: Sequence[set[str]]) -> bool:
    pairs = combinations(filter(None, openings), 2)
    return any(len(a & b) / len(a | b) >= _MIN_JACCARD for a, b in pairs)


def _remove_terms(query: str, unwanted: set[str], language: str) -> str:
    """Drop the query's words that have these terms, unless that leaves nothing to search for."""

    def keep_or_drop(word: re.Match[str]) -> str:
        return word[0] if unwanted.isdisjoint(terms(word[0], language)) else ""

    rest = _WORD.sub(keep_or_drop, query)
    if set(query_terms(rest, [language])).isdisjoint(query_terms(query, [language])):
        return query
    return rest
