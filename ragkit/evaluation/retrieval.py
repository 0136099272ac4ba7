"""Measures how well and how fast a system searches."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ragkit.core.text import pluralize
from ragkit.evaluation.answer_metrics import holds_answer
from ragkit.evaluation.datasets.dataset import Dataset, Question
from ragkit.evaluation.datasets.trec import read_run
from ragkit.evaluation.measurement import Measurement
from ragkit.evaluation.metrics import DEPTH, ranking_metrics
from ragkit.evaluation.systems.results import Ranking, listed, ranking
from ragkit.evaluation.systems.system import System

TIMED_K = 10
_MOST_TIMED = 50
_MOST_PASSAGES = 16 * DEPTH  # a few long files never give DEPTH different ones

Watch = Callable[[Sequence[Question]], Iterable[Question]]


def searchable(dataset: Dataset) -> list[Question]:
    return [question for question in dataset.questions if not question.unanswerable]


def time_searches(system: System, dataset: Dataset, seen: Measurement, watch: Watch) -> None:
    """Do this first, before a system could have cached its results."""
    questions = searchable(dataset)
    listed(system.search("a first search, which loads the models", TIMED_K))
    for question in watch(questions[:: max(len(questions) // _MOST_TIMED, 1)][:_MOST_TIMED]):
        started = time.perf_counter()
        listed(system.search(question.text, TIMED_K))
        seen.search_seconds.append(time.perf_counter() - started)


def score_searches(
    system: System, dataset: Dataset, seen: Measurement, watch: Watch, *, reranks: bool
) -> None:
    k = DEPTH  # it only grows, so that few questions are searched twice
    unreranked = 0
    for question in watch(searchable(dataset)):
        while True:
            results = listed(system.search(question.text, k))
            found = ranking(results, question, dataset)
            if len(found.scores) == DEPTH or len(results) < k or k >= _MOST_PASSAGES:
                break
            k *= 2
        _score(found, question, dataset, seen)
        unreranked += reranks and bool(results) and all(hit.relevance is None for hit in results)
    if unreranked:
        count = pluralize(unreranked, "question")
        seen.notes.append(f"The reranker could not judge {count}. There the first order stands.")


def score_run(file: Path, dataset: Dataset, seen: Measurement) -> None:
    run, questions = read_run(file, dataset), searchable(dataset)
    for question in questions:
        found = ranking(listed(run.get(question.id, {})), question, dataset)
        _score(found, question, dataset, seen)
    if missing := sum(question.id not in run for question in questions):
        seen.notes.append(f"{file.name} lacks {pluralize(missing, 'question')}. Each scores 0.")


def _score(found: Ranking, question: Question, dataset: Dataset, seen: Measurement) -> None:
    seen.rankings[question.id] = found
    if question.relevant:
        seen.add(question.id, ranking_metrics(list(found.scores), question.relevant))
    if question.answers and dataset.kind != "hotpotqa":  # whose answers may be yes or no
        holding = [holds_answer(passage.text, question.answers) for passage in found.top]
        seen.add(question.id, {f"answer@{k}": any(holding[:k]) for k in (1, 4)})
