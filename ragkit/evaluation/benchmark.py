"""A benchmark runs systems on a data set, one after the other."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.evaluation import answering, retrieval
from ragkit.evaluation.datasets.dataset import Dataset, Question
from ragkit.evaluation.datasets.loading import load_dataset
from ragkit.evaluation.judge import Judge
from ragkit.evaluation.measurement import Measurement
from ragkit.evaluation.report.report import Report
from ragkit.evaluation.systems.index_cache import IndexCost
from ragkit.evaluation.systems.library import IndexedLibrary, LibrarySystem, open_system
from ragkit.evaluation.systems.system import System

SystemChoice = System | LibrarySystem | str | os.PathLike[str]
OnQuestion = Callable[[str, int, int], object]


def evaluate(
    dataset: Dataset | str | os.PathLike[str],
    systems: Mapping[str, SystemChoice],
    *,
    answers: bool = False,
    judge: Judge | None = None,
    seed: int = 0,
    progress: OnQuestion | None = None,
) -> Report:
    """Measure each system's search, and optionally its answers.

    Args:
        dataset: A data set, or a path that `load_dataset` reads.
        systems: The systems by name. A path stands for a TREC run file.
        answers: Whether to score what each system's `ask` says.
        judge: A judge that also scores the answers for correctness and faithfulness.
        seed: The seed of the confidence intervals and the paired tests.
        progress: A function that is told the stage, the questions done, and their total.

    Returns:
        The report.

    Raises:
        ConfigError: A system lacks a method or returns something malformed.
        LoadError: The data set or a run file cannot be read.
    """
    _require_systems(systems)
    if judge is not None and not answers:
        raise ConfigError("A judge scores answers. Pass answers=True too.")
    chosen = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    if not answers and not retrieval.searchable(chosen):
        raise ConfigError(
            f"Every question of {chosen.name} is unanswerable, so no search can be scored. "
            "Score the declines with answers=True, or --answers."
        )
    measured = {name: Measurement() for name in systems}

    def measure(name: str, system: Any) -> None:
        measurement, given = measured[name], systems[name]
        reranks = isinstance(given, LibrarySystem) and given.rerank

        def track(stage: str) -> retrieval.TrackProgress:
            return lambda questions: _with_progress(questions, f"{name}, {stage}", progress)

        retrieval.time_searches(system, chosen, measurement, track("timing"))
        retrieval.score_searches(system, chosen, measurement, track("searching"), reranks=reranks)
        if answers and hasattr(system, "ask"):
            answering.score_answers(system, chosen, measurement, track("answering"), judge)
        if answers and chosen.kind == "squad" and isinstance(system, IndexedLibrary):
            answering.score_off_topic(system, chosen, measurement, track("asking off topic"))

    # Files come first, so that a fault in one is not found after an hour's work.
    for name in sorted(systems, key=lambda name: not isinstance(systems[name], str | os.PathLike)):
        system, measurement = systems[name], measured[name]
        try:
            if isinstance(system, str | os.PathLike):
                retrieval.score_run(Path(system).expanduser(), chosen, measurement)
            elif isinstance(system, LibrarySystem):
                with open_system(system) as library:
                    library.index(chosen.corpus)
                    measurement.cost, measurement.notes = library.cost, library.gaps(chosen)
                    measure(name, library)
            else:
                measurement.cost = _index(system, chosen)
                measure(name, system)
        except ConfigError as error:
            raise ConfigError(f"The system {name}: {error}") from error
    return Report(chosen, measured, seed)


def _require_systems(systems: Mapping[str, SystemChoice]) -> None:
    if not isinstance(systems, Mapping) or not systems:
        raise ConfigError('Name the systems to measure, as in {"mine": system}.')
    for name, system in systems.items():
        if isinstance(system, type):
            raise ConfigError(f"The system {name} is a class. Pass {system.__name__}().")
        is_built_in = isinstance(system, LibrarySystem | str | os.PathLike)
        if not is_built_in and not all(
            callable(getattr(system, v, None)) for v in ("index", "search")
        ):
            raise ConfigError(f"The system {name} needs index(corpus) and search(query, k).")


def _index(system: System, dataset: Dataset) -> IndexCost:
    started = time.perf_counter()
    system.index(dataset.corpus)
    return IndexCost(time.perf_counter() - started, getattr(system, "index_bytes", None))


def _with_progress(
    questions: Sequence[Question], work: str, progress: OnQuestion | None
) -> Iterator[Question]:
    for done, question in enumerate(questions, 1):
        yield question
        if progress:
            progress(work, done, len(questions))
