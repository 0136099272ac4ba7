"""Finds the document first, and the passage second.

Among long files that look alike, the words that tell which file is meant, such as a company and a
year, stand in its name and on its first page. On its other pages they only mislead.
"""

import math
import re
from collections.abc import Callable, Sequence
from itertools import combinations

from ragkit.core.answers import Hit
from ragkit.core.text import UNSPACED_SCRIPTS
from ragkit.indexes import View
from ragkit.indexes.analysis.languages import language_of
from ragkit.indexes.analysis.terms import query_terms, terms
from ragkit.retrievers.fusion import DEPTH, interleave, rescored

# docs/benchmarks.md tells how these were chosen.
_LONG = 8_000  # characters
_OPENING = 100  # terms
_MOST_WEIGHED, _MOST_SEARCHED = 30, 5  # documents
_ALIKE = 0.35
_BEST_HIT_WEIGHT = 9  # against the rarity of the query's words in an opening, in nats
_DOUBT = 2  # a document this far behind the likeliest counts 1/e as much
_SHARE = 0.75  # of the second search in the final score

_WORD = re.compile(rf"[^\W_{UNSPACED_SCRIPTS}]+")


def in_long_documents(hits: Sequence[Hit]) -> bool:
    """Whether the best hits are from documents that are much more than a passage."""
    long = {hit.source for hit in hits[:DEPTH] if hit.end > _LONG}
    return any(hit.source in long for hit in hits[:3])


def focused(
    view: View, query: str, hits: Sequence[Hit], search: Callable[[View, str], list[Hit]], k: int
) -> list[Hit]:
    """The hits, blended with a second search of the likeliest documents if those look alike."""
    best: dict[str, float] = {}
    for hit in hits[:DEPTH]:
        best.setdefault(hit.source, hit.score)
    language = language_of(hits[0].text)
    openings = {
        source: set(terms(text[: 12 * _OPENING], language, most=_OPENING))
        for source, text in view.openings(list(best)[:_MOST_WEIGHED]).items()
    }
    names = {source: opening.union(terms(source, language)) for source, opening in openings.items()}
    merits = {source: _BEST_HIT_WEIGHT * best[source] for source in names}
    for term in query_terms(query, [language]):
        having = [source for source in names if term in names[source]]
        for source in having:
            merits[source] += math.log((len(names) + 1) / (len(having) + 0.5))

    likeliest = sorted(merits, key=lambda source: -merits[source])[:_MOST_SEARCHED]
    if not _any_alike([openings[source] for source in likeliest]):
        return list(hits)
    naming = names[likeliest[0]]
    rest = _WORD.sub(lambda word: word[0] * naming.isdisjoint(terms(word[0], language)), query)
    if set(query_terms(rest, [language])).isdisjoint(query_terms(query, [language])):
        rest = query  # it only names the document
    found = search(view.within(likeliest), rest)
    odds = {s: math.exp((merits[s] - merits[likeliest[0]]) / _DOUBT) for s in likeliest}
    first = {hit.id: hit.score for hit in hits}
    second = {hit.id: hit.score * odds[hit.source] for hit in found}
    top = max(second.values(), default=0) or 1

    def score(hit: Hit) -> float:
        return (1 - _SHARE) * first.get(hit.id, 0) + _SHARE * second.get(hit.id, 0) / top

    return rescored(interleave(hits, found), score, k)


def _any_alike(openings: Sequence[set[str]]) -> bool:
    shares = (len(a & b) / len(a | b) for a, b in combinations(filter(None, openings), 2))
    return any(share >= _ALIKE for share in shares)
