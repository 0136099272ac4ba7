"""Hold the logits of `local`'s precisions against float32's, which needs 11 GB of memory.

python benchmarks/local_precision.py TEXT_FILE
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ragkit.inference import defaults
from ragkit.inference.decoder.engine import Engine
from ragkit.inference.decoder.loading import find_checkpoint


def log_probabilities(model: str, bits: int, text: str, count: int) -> NDArray[np.float32]:
    engine = Engine(find_checkpoint(model), bits, threads=2)
    tokens = engine.encode(text)[:count]
    logits = engine.network().read(tokens, scored=len(tokens))
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", type=Path)
    parser.add_argument("--model", default=defaults.LANGUAGE_MODEL)
    parser.add_argument("--tokens", type=int, default=384)
    given = parser.parse_args()
    text = given.text.read_text("utf-8")
    exact = log_probabilities(given.model, 32, text, given.tokens)
    for bits in (8, 4):
        ours = log_probabilities(given.model, bits, text, given.tokens)
        divergence = (np.exp(exact) * (exact - ours)).sum(axis=1).mean()
        same = (exact.argmax(axis=1) == ours.argmax(axis=1)).mean()
        print(f"int{bits}: KL divergence {divergence:.3f}, same likeliest token {same:.2f}")


if __name__ == "__main__":
    main()
