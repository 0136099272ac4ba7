"""Maximal marginal relevance picks results that score well and are unlike each other."""

from collections.abc import Sequence

import numpy as np

from ragkit.core.errors import ConfigError
from ragkit.embeddings.embedder import Vectors

_MAX_FLOOR = 0.9  # Vectors that are all nearer than this are near copies, by any embedder.


def maximal_marginal_relevance(
    vectors: Vectors, scores: Sequence[float], k: int, diversity: float, floor: float = 0
) -> list[int]:
    """Return the indexes of up to `k` unit vectors, beginning with the best-scoring one.

    `diversity`, from 0 to 1, weighs a vector's likeness to those already picked against its score.
    Likeness runs from 0, at the cosine `floor`, to 1.
    """
    relevance = (1 - diversity) * np.array(scores)
    chosen = [int(np.argmax(scores))]
    likeness = np.zeros(len(vectors), np.float32)  # to the nearest of those chosen
    while len(chosen) < min(k, len(vectors)):
        likeness = np.maximum(likeness, (vectors @ vectors[chosen[-1]] - floor) / (1 - floor))
        marginal = relevance - diversity * likeness
        marginal[chosen] = -np.inf
        chosen.append(int(marginal.argmax()))
    return chosen


def cosine_floor(vectors: Vectors) -> float:
    """Return the cosine of the two least alike vectors, or 0 if that is higher.

    Unrelated texts have about 0.1 by some embedders, and 0.7 by others.
    """
    return float(np.clip((vectors @ vectors.T).min(), 0, _MAX_FLOOR))


def require_diversity(diversity: object) -> None:
    """Raise a ConfigError unless `diversity` is a number from 0 to 1."""
    if not (isinstance(diversity, int | float) and 0 <= diversity <= 1):
        raise ConfigError(f"diversity must be a number from 0 to 1, not {diversity!r}.")
