"""Logistic regressions that turn features into the chance that something is right.

`benchmarks/fit_confidence.py` fits the weights in `confidence.json`, and scores each set of
questions with weights that were fitted on the others.
"""

import functools
import json
import math
from collections.abc import Mapping
from importlib.resources import files


def estimate(model: str, features: Mapping[str, float]) -> float:
    """Return the probability that the named regression gives to these features."""
    weights = load_weights()[model]
    total = sum(weights.get(name, 0) * value for name, value in features.items())
    return 1 / (1 + math.exp(-total - weights["bias"]))


@functools.cache
def load_weights() -> Mapping[str, Mapping[str, float]]:
    text = files("ragkit.answering").joinpath("confidence.json").read_text(encoding="utf-8")
    weights: Mapping[str, Mapping[str, float]] = json.loads(text)
    return weights
