"""This module measures how well and how fast a system searches."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ragkit.core.text import pluralize
from ragkit.evaluation.answer_metrics import contains_answer
from ragkit.evaluation.datasets.dataset import Dataset, Question
from ragkit.evaluation.datasets.trec import read_run
from ragkit.evaluation.measurement import Measurement
from ragkit.evaluation.metrics import DEPTH, ranking_metrics
from ragkit.evaluation.systems.results import Ranking, ranking, results_as_list
from ragkit.evaluation.systems.system import System

TIMED_K = 10
_MAX_TIMED_QUESTIONS = 50
_MAX_PASSAGES = 16 * DEPTH  # a few long files never give DEPTH different ones

TrackProgress = Callable[[Sequence[Question]], Iterable[Question]]


def searchable(dataset: Dataset) -> list[Question]:
    return [question for question in dataset.questions if not question.unanswerable]


def time_searches(
    system: System, dataset: Dataset, measurement: Measurement, track: TrackProgress
) -> None:
    """Time a sample of searches. Call this first, before a system could cache its results."""
    questions = searchable(dataset)
    results_as_list(system.search("a first search, which loads the models", TIMED_K))
    for question in track(
        questions[:: max(len(questions) // _MAX_TIMED_QUESTIONS, 1)][:_MAX_TIMED_QUESTIONS]
    ):
        started = time.perf_counter()
        results_as_list(system.search(question.text, TIMED_K))
        measurement.search_seconds.append(time.perf_counter() - started)


def score_searches(
    system: System,
    dataset: Dataset,
    measurement: Measurement,
    track: TrackProgress,
    *,
    reranks: bool,
) -> None:
    k = DEPTH  # it only grows, so that few questions are searched twice
    unreranked = 0
    for question in track(searchable(dataset)):
        while True:
            results = results_as_list(system.search(question.text, k))
            found = ranking(results, question, dataset)
            if len(found.scores) == DEPTH or len(results) < k or k >= _MAX_PASSAGES:
                break
            k *= 2
        _score(found, question, dataset, measurement)
        if reranks and results and all(hit.relevance is None for hit in results):
            unreranked += 1
    if unreranked:
        count = pluralize(unreranked, "question")
        measurement.notes.append(
            f"The reranker could not judge {count}. There the first order stands."
        )


def score_run(file: Path, dataset: Dataset, measurement: Measurement) -> None:
    run, questions = read_run(file, dataset), searchable(dataset)
    for question in questions:
        found = ranking(results_as_list(run.get(question.id, {})), question, dataset)
        _score(found, question, dataset, measurement)
    if missing := sum(question.id not in run for question in questions):
        measurement.notes.append(
            f"{file.name} lacks {pluralize(missing, 'question')}. Each scores 0."
        )


def _score(found: Ranking, question: Question, dataset: Dataset, measurement: Measurement) -> None:
    measurement.rankings[question.id] = found
    if question.relevant:
        measurement.add(question.id, ranking_metrics(list(found.scores), question.relevant))
    if question.answers and dataset.kind != "hotpotqa":  # whose answers may be yes or no
        holding = [contains_answer(passage.text, question.answers) for passage in found.top]
        measurement.add(question.id, {f"answer@{k}": any(holding[:k]) for k in (1, 4)})
