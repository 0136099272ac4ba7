"""One ranking is scored against its judgements, as trec_eval does it."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

DEPTH = 100  # how many units of a ranking count


def sort_by_score(scores: Mapping[str, float]) -> list[str]:
    """Sort ids best first. trec_eval reads 32-bit floats, and breaks ties by the greater id."""
    with np.errstate(over="ignore"):
        single = np.array(list(scores.values()), dtype=np.float32).tolist()
    return [id for _, id in sorted(zip(single, scores, strict=True), reverse=True)]


def ranking_metrics(ranking: Sequence[str], grades: Mapping[str, int]) -> dict[str, float]:
    """Return a ranking's metrics, each from 0 to 1.

    `success@k` is 1 if a relevant unit is in the top k, and `all@k` if every one is.
    """
    relevant = sorted((grade for grade in grades.values() if grade > 0), reverse=True)
    gains = [max(grades.get(id, 0), 0) for id in ranking]
    ranks = [rank for rank, gain in enumerate(gains, 1) if gain]
    total = len(relevant) or 1

    def within(k: int) -> int:
        return sum(rank <= k for rank in ranks)

    return {
        "ndcg@10": _dcg(gains[:10]) / (_dcg(relevant[:10]) or 1),
        **{f"recall@{k}": within(k) / total for k in (5, 10, DEPTH)},
        "mrr": 1 / ranks[0] if ranks else 0.0,
        "map": sum(found / rank for found, rank in enumerate(ranks, 1)) / total,
        **{f"success@{k}": float(within(k) > 0) for k in (1, 5, 10)},
        **{f"all@{k}": float(within(k) == total) for k in (2, 5, 10)},
    }


def _dcg(gains: Iterable[int]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))
