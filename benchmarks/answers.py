"""Scores the default answerer on a SQuAD file, with its articles as a folder of text files.

python benchmarks/answers.py squad-1.1.json
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from squad import f1, indexed, sample


def measure(articles: Sequence[Any], count: int, seed: int) -> dict[str, float]:
    asked = sample(articles, count, seed)
    with tempfile.TemporaryDirectory() as scratch:
        with indexed(Path(scratch, "all"), articles) as library:
            answers, seconds = [], []
            for question in asked:
                started = time.perf_counter()
                answers.append(library.ask(question.text))
                seconds.append(time.perf_counter() - started)
            true = [
                library.document(c.source).text[c.start : c.end] == c.quote
                for answer in answers
                for c in answer.citations
            ]
        # The same questions again, each of the half of the articles that lacks its own.
        declined = []
        for half in (0, 1):
            with indexed(Path(scratch, str(half)), articles[half::2]) as library:
                declined += [library.ask(q.text).abstained for q in asked if q.article % 2 != half]
    return {
        "f1": 100 * statistics.mean(map(f1, answers, asked)),
        "answerable declined, %": 100 * statistics.mean(answer.abstained for answer in answers),
        "off-topic declined, %": 100 * statistics.mean(declined),
        "citations": len(true),
        "citations true at their offsets": sum(true),
        "median seconds an answer": statistics.median(seconds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--questions", type=int, default=500)
    parser.add_argument("--articles", type=int, help="use only the first so many")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    articles = json.loads(options.file.read_bytes())["data"][: options.articles]
    figures = measure(articles, options.questions, options.seed)
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
