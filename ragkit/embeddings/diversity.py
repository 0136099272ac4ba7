"""Maximal marginal relevance picks results that score well and are unlike each other."""

from collections.abc import Sequence

import numpy as np

from ragkit.core.errors import ConfigError
from ragkit.embeddings.embedder import Vectors


def maximal_marginal_relevance(
    vectors: Vectors, scores: Sequence[float], k: int, diversity: float
) -> list[int]:
    """Return the indexes of up to `k` unit vectors, beginning with the best-scoring one.

    `diversity`, from 0 to 1, weighs a vector's likeness to those already picked against its score.
    """
    relevance = (1 - diversity) * np.array(scores)
    chosen = [int(np.argmax(scores))]
    likeness = np.zeros(len(vectors), np.float32)  # to the nearest of those chosen
    while len(chosen) < min(k, len(vectors)):
        likeness = np.maximum(likeness, vectors @ vectors[chosen[-1]])
        marginal = relevance - diversity * likeness
        marginal[chosen] = -np.inf
        chosen.append(int(marginal.argmax()))
    return chosen


def require_diversity(diversity: object) -> None:
    """Raise a ConfigError unless `diversity` is a number from 0 to 1."""
    if not (isinstance(diversity, int | float) and 0 <= diversity <= 1):
        raise ConfigError(f"diversity must be a number from 0 to 1, not {diversity!r}.")
