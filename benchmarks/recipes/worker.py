"""Serves one peer's recipe to `peers.py`: a line of JSON in, and a line of JSON out.

python worker.py LangChain
"""

import importlib
import json
import logging
import os
import sys
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

from recipe import Recipe, RetrievedItem, turn_telemetry_off

CANDIDATES = 10  # from each of the two retrievers, so the reranker reads up to twice as many


class Worker:
    """The clock runs only while the peer indexes: not while it starts or loads its models."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.seconds: dict[str, float] = {}
        self.reranked: dict[str, list[RetrievedItem]] = {}

    def index(self, files: Sequence[str], texts: Mapping[str, str]) -> dict[str, Any]:
        started = time.perf_counter()
        chunks = self.recipe.index(files, texts)
        self.seconds["vectors"] = time.perf_counter() - started
        pinned = Path(__file__).with_name("requirements.txt").read_text().splitlines()
        packages = [line.partition("==")[0] for line in pinned if "==" in line]
        return {
            "chunks": len(chunks),
            "mean_chunk_characters": round(fmean(map(len, chunks))),
            "versions": {package: version(package) for package in packages},
        }

    def prepare(self, variant: str) -> float:
        """Add what a variant lacks, and give the seconds of all the indexing that it needs."""
        if variant == "dense":
            return self.seconds["vectors"]
        if variant == "reranked":
            self.recipe.load_reranker()
        if "keywords" not in self.seconds:
            started = time.perf_counter()
            self.recipe.index_keywords()
            self.seconds["keywords"] = time.perf_counter() - started
        return sum(self.seconds.values())

    def search(self, variant: str, query: str, k: int) -> list[RetrievedItem]:
        if variant != "reranked":
            search = self.recipe.dense if variant == "dense" else self.recipe.hybrid
            return list(map(self.recipe.found, search(query, k)[:k]))
        if k <= CANDIDATES:  # as a timed search is, which must reuse nothing
            return self._rerank(query)[:k]
        # Deep measures must not count a short list against it, so the fused order follows.
        best = self.reranked.get(query) or self._rerank(query)
        return [*best, *(each for each in self.search("hybrid", query, k) if each not in best)][:k]

    def answer(self, question: str, source: str | None) -> object:
        """Answer with no language model, which only Haystack's recipe can."""
        return self.recipe.answer(question, source)

    def _rerank(self, query: str) -> list[RetrievedItem]:
        chunks = self.recipe.rerank(query, self.recipe.hybrid(query, CANDIDATES))
        self.reranked[query] = list(map(self.recipe.found, chunks))
        return self.reranked[query]


def main(name: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a peer prints must not pass for a reply
    turn_telemetry_off()
    logging.basicConfig(level=logging.WARNING)  # else a peer sets it, and draws a bar a query
    make = getattr(importlib.import_module(f"{name.lower()}_recipe"), name)
    make().index([], {"rehearsal": "A first index pays for the imports."})
    worker = Worker(make())
    for line in sys.stdin:
        verb, *arguments = json.loads(line)
        print(json.dumps(getattr(worker, verb)(*arguments)), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
