"""Puts the scores of keywords and of vectors on one scale, and adds them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from ragkit.core.answers import Hit
from ragkit.indexes import View

DEPTH = 100  # how many hits of each kind set its scale


def fuse(
    view: View, by_keywords: Sequence[Hit], by_vector: Sequence[Hit], k: int = DEPTH
) -> list[Hit]:
    """Scores run from 0 to 1. A chunk with no vector yet has its keywords' at their full weight."""
    share, lacking = view.vector_share(), set()
    if share < 1:
        vectors = zip(by_keywords, view.vectors(by_keywords), strict=True)
        lacking = {hit.id for hit, found in vectors if found is None}

    # A short list is every chunk that has one of the words, so its worst still beats the rest.
    keyword = min_max_normalize(by_keywords[:DEPTH], floor=0 if len(by_keywords) < DEPTH else None)
    dense = min_max_normalize(by_vector[:DEPTH])

    def score(hit: Hit) -> float:
        # The best of a few vectors may be a poor match, so they count by their share.
        weight = 0 if hit.id in lacking else share / 2
        return weight * dense.get(hit.id, 0) + (1 - weight) * keyword.get(hit.id, 0)

    return rescored(interleave(by_keywords, by_vector), score, k)


def min_max_normalize(hits: Sequence[Hit], floor: float | None = None) -> dict[str, float]:
    """Each hit's score by its id, scaled to run from 0 for the worst to 1 for the best."""
    scores = [hit.score for hit in hits]
    low, high = min(scores, default=0) if floor is None else floor, max(scores, default=0)
    return {hit.id: (hit.score - low) / (high - low) if high > low else 1.0 for hit in hits}


def interleave(first: Sequence[Hit], second: Sequence[Hit]) -> list[Hit]:
    """One of each list and then the next, and none twice."""
    merged: dict[str, Hit] = {}
    for hit in filter(None, chain.from_iterable(zip_longest(first, second))):
        merged.setdefault(hit.id, hit)
    return list(merged.values())


def rescored(hits: Sequence[Hit], score: Callable[[Hit], float], k: int) -> list[Hit]:
    """The `k` best by a new score. Equals keep their order."""
    best = sorted(((score(hit), hit) for hit in hits), key=lambda scored: -scored[0])[:k]
    return [replace(hit, score=value) for value, hit in best]
