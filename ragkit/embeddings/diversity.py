"""Maximal marginal relevance: each next pick is good, and unlike those before it."""

from collections.abc import Sequence

import numpy as np

from ragkit.core.errors import ConfigError
from ragkit.embeddings.embedder import Vectors


def maximal_marginal_relevance(
    vectors: Vectors, goodness: Sequence[float], k: int, diversity: float
) -> list[int]:
    """The indexes of up to `k` unit vectors, the first of which is the best."""
    worth = (1 - diversity) * np.array(goodness)
    chosen = [int(np.argmax(goodness))]
    while len(chosen) < min(k, len(vectors)):
        marginal = worth - diversity * (vectors @ vectors[chosen].T).max(axis=1, initial=0)
        marginal[chosen] = -np.inf
        chosen.append(int(marginal.argmax()))
    return chosen


def require_diversity(diversity: object) -> None:
    if not (isinstance(diversity, int | float) and 0 <= diversity <= 1):
        raise ConfigError(f"diversity must be a number from 0 to 1, not {diversity!r}.")
