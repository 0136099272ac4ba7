"""These tests bound a mean over questions, and tell whether two systems differ."""

from collections.abc import Sequence

import numpy as np

_ROUNDS, _PER_ROUND = 20, 500  # 10,000 draws, in rounds so that a large set fits in memory


def interval(values: Sequence[float], seed: int = 0) -> tuple[float, float]:
    """Return the 95% confidence interval of the mean, by the percentile bootstrap."""
    # Drawing how often each distinct value is picked is the same, and most metrics have few.
    distinct, counts = np.unique(np.asarray(values, dtype=float), return_counts=True)
    random, size = np.random.default_rng(seed), len(values)
    means = [
        random.multinomial(size, counts / size, _PER_ROUND) @ distinct / size
        for _ in range(_ROUNDS)
    ]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def p_value(differences: Sequence[float], seed: int = 0) -> float:
    """Return the two-sided p-value of the paired randomization test."""
    changed = np.array([difference for difference in differences if difference], dtype=float)
    random, observed = np.random.default_rng(seed), abs(changed.sum())
    as_large = 0
    for _ in range(_ROUNDS):
        signs = random.choice([-1.0, 1.0], (_PER_ROUND, len(changed)))
        as_large += int((abs(signs @ changed) >= observed - 1e-9).sum())
    return (as_large + 1) / (_ROUNDS * _PER_ROUND + 1)
