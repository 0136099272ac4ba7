"""A report sums up a benchmark's measurements, compares the systems, and writes files."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import ragkit
from ragkit.core.errors import ConfigError
from ragkit.evaluation.datasets import trec
from ragkit.evaluation.datasets.dataset import Dataset
from ragkit.evaluation.measurement import Measurement
from ragkit.evaluation.report import tables
from ragkit.evaluation.report.html import page
from ragkit.evaluation.retrieval import TIMED_K
from ragkit.evaluation.significance import interval, p_value
from ragkit.system.files import atomic_write


@dataclass(frozen=True)
class Comparison:
    """This is the result of a paired test of two systems.

    Attributes:
        first, second: The systems' names.
        metric: The metric that was compared.
        difference: The mean of `first` less `second`, over the questions that both have.
        interval: The 95% confidence interval of that difference.
        p: The chance of a difference as large between equal systems.
    """

    first: str
    second: str
    metric: str
    difference: float
    interval: tuple[float, float]
    p: float


class Report:
    """A report holds what `evaluate` measured. `print` shows it as tables.

    Attributes:
        dataset: The data set that was used.
        seed: The seed of the confidence intervals and the paired tests.
    """

    def __init__(self, dataset: Dataset, measured: Mapping[str, Measurement], seed: int) -> None:
        self.dataset, self._measured, self._seed = dataset, measured, seed

    @cached_property
    def systems(self) -> dict[str, dict[str, Any]]:
        """These are each system's figures by their names, such as `ndcg@10`.

        Beside the measures are their `intervals` and `counts`, and `latency_median_ms` and
        `latency_p95_ms`, from up to 50 searches with the models loaded. With answers, the same two
        follow `answer_`. `index_seconds` and `index_bytes` are of the index's first build, and
        `index_reused` tells whether that was an earlier run's.
        """
        return {name: self._figures(measurement) for name, measurement in self._measured.items()}

    @property
    def headline(self) -> str | None:
        """This is the measure of search that matters most for this kind of set."""
        return next(iter(tables.search_metrics(self.dataset.kind, self.systems)), None)

    def per_question(self, system: str, metric: str | None = None) -> dict[str, float]:
        """Return a metric's value for each question.

        Args:
            system: The system's name.
            metric: The metric's name. The default is the headline.

        Returns:
            The values, by the question's id.

        Raises:
            ConfigError: There is no such system or metric.
        """
        if system not in self._measured:
            raise ConfigError(f"There is no system {system!r}, only {', '.join(self._measured)}.")
        values = self._measured[system].values
        if (metric := metric or self.headline or "") not in values:
            raise ConfigError(f"{system} has no {metric!r}, only {', '.join(values)}.")
        return dict(values[metric])

    def compare(self, first: str, second: str, metric: str | None = None) -> Comparison:
        """Compare two systems by a paired test.

        Args:
            first, second: The systems' names.
            metric: The metric's name. The default is the headline.

        Returns:
            The mean difference, its confidence interval and its p-value.

        Raises:
            ConfigError: No question has that metric for both systems.
        """
        metric = metric or self.headline or ""
        ours, theirs = self.per_question(first, metric), self.per_question(second, metric)
        differences = [ours[id] - theirs[id] for id in ours if id in theirs]
        if not differences:
            raise ConfigError(f"No question has a {metric} of both {first} and {second}.")
        spread, p = interval(differences, self._seed), p_value(differences, self._seed)
        return Comparison(first, second, metric, fmean(differences), spread, p)

    def to_json(self) -> dict[str, Any]:
        """Return the report as `ragkit bench --json` prints it.

        Returns:
            A dict of `systems`, `comparisons` of every pair on the headline and on F1, `dataset`,
            `headline`, `notes`, `seed`, `latency_k`, and the version as `ragkit`.
        """
        dataset = self.dataset
        notes = (note for measurement in self._measured.values() for note in measurement.notes)
        return {
            "ragkit": ragkit.__version__,
            "dataset": {
                "name": dataset.name,
                "kind": dataset.kind,
                "split": dataset.split,
                "unit": dataset.corpus.unit,
                "questions": len(dataset.questions),
                "unanswerable": sum(question.unanswerable for question in dataset.questions),
                "labelled_by": list(dataset.labelled_by),
            },
            "headline": self.headline,
            "latency_k": TIMED_K,
            "seed": self._seed,
            "systems": self.systems,
            "comparisons": [asdict(comparison) for comparison in self._comparisons],
            "notes": list(dict.fromkeys([*dataset.notes, *notes])),
        }

    def write_runs(self, folder: str | os.PathLike[str]) -> None:
        """Write `NAME.trec` for each system, and `qrels.txt`, for trec_eval.

        A model's judgements go into `qrels-model-labelled.txt` instead.

        Args:
            folder: The folder to write in.

        Raises:
            ConfigError: A file cannot be written.
        """
        root, taken = Path(folder).expanduser(), set[str]()
        mark = "-model-labelled" if self.dataset.labelled_by else ""
        write_text(root / f"qrels{mark}.txt", trec.qrels_lines(self.dataset))
        for name, measurement in self._measured.items():
            stem = re.sub(r"[^\w.-]+", "_", name)
            while stem.lower() in taken:
                stem += "_"
            taken.add(stem.lower())
            run = {id: ranking.scores for id, ranking in measurement.rankings.items()}
            write_text(root / f"{stem}.trec", trec.run_lines(name, run))

    def write_html(self, file: str | os.PathLike[str]) -> None:
        """Write the report as one web page, which quotes the documents.

        Args:
            file: The file to write.

        Raises:
            ConfigError: It cannot be written.
        """
        write_text(Path(file).expanduser(), [page(self.to_json(), self.dataset, self._measured)])

    def __str__(self) -> str:
        return "\n".join(tables.as_lines(self.to_json()))

    @cached_property
    def _comparisons(self) -> list[Comparison]:
        return [
            self.compare(first, second, metric)
            for metric in (self.headline, "f1")
            for first, second in combinations(
                [name for name, figures in self.systems.items() if metric in figures], 2
            )
        ]

    def _figures(self, measurement: Measurement) -> dict[str, Any]:
        values = {
            metric: list(by_question.values()) for metric, by_question in measurement.values.items()
        }
        return {
            **{metric: fmean(each) for metric, each in values.items()},
            **_latency("latency", measurement.search_seconds),
            **(
                _latency("answer_latency", measurement.answer_seconds)
                if measurement.answer_seconds
                else {}
            ),
            "index_seconds": measurement.cost.seconds,
            "index_bytes": measurement.cost.bytes,
            "index_reused": measurement.cost.reused,
            "intervals": {metric: interval(each, self._seed) for metric, each in values.items()},
            "counts": {metric: len(each) for metric, each in values.items()},
        }


def _latency(name: str, seconds: list[float]) -> dict[str, float | None]:
    return {
        f"{name}_{label}_ms": 1000 * float(np.percentile(seconds, share)) if seconds else None
        for label, share in (("median", 50), ("p95", 95))
    }


def write_text(path: Path, parts: Iterable[str]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.writelines(part.encode(errors="replace") for part in parts)
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}. Name another.") from error
