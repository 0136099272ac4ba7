"""A logistic regression for each family of candidates gives the chance that one is right.

`benchmarks/fit_confidence.py` fits the weights in `confidence.json`, and checks each set of
questions with weights that were fitted on the others.
"""

import functools
import json
import math
from collections.abc import Mapping
from importlib.resources import files

from ragkit.answering.evidence import Candidate


def family_of(candidate: Candidate) -> str:
    if "label_coverage" in candidate.features:
        return "table"
    return "passage" if candidate.kind == "list" else candidate.kind


def estimate(candidate: Candidate) -> float:
    """Return the probability that a candidate is right."""
    weights = load_weights()[family_of(candidate)]
    total = sum(weights.get(name, 0) * value for name, value in candidate.features.items())
    return 1 / (1 + math.exp(-total - weights["bias"]))


@functools.cache
def load_weights() -> Mapping[str, Mapping[str, float]]:
    text = files("ragkit.answering").joinpath("confidence.json").read_text(encoding="utf-8")
    weights: Mapping[str, Mapping[str, float]] = json.loads(text)
    return weights
