"""This module measures a system's answers, its citations and when it declines."""

import functools
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ragkit.chains.citations.parse import without_markers
from ragkit.core.answers import Answer, Citation
from ragkit.core.errors import ConfigError, LimitError, ParseError
from ragkit.core.text import pluralize
from ragkit.evaluation.answer_metrics import exact_match, f1
from ragkit.evaluation.datasets.corpus import source_of, stored_document
from ragkit.evaluation.datasets.dataset import Dataset, Question
from ragkit.evaluation.grading import is_right
from ragkit.evaluation.judge import Judge
from ragkit.evaluation.measurement import Measurement
from ragkit.evaluation.retrieval import TrackProgress
from ragkit.evaluation.systems.library import IndexedLibrary
from ragkit.evaluation.verdicts import Verdict


def score_answers(
    system: Any,
    dataset: Dataset,
    measurement: Measurement,
    track: TrackProgress,
    judge: Judge | None,
) -> None:
    is_library = isinstance(system, IndexedLibrary)
    text_of = functools.lru_cache(64)(
        lambda source: (
            system.library.document(source)
            if is_library
            else stored_document(dataset.corpus, source)
        )
    )
    # Another paragraph may answer what its own does not, and only a library can be kept to one.
    asked = [question for question in dataset.questions if is_library or question.paragraph is None]
    unjudged, refusals = 0, []
    for question in track(asked):
        try:
            answer = _answer(system, question, measurement)
        except LimitError as error:
            refusals.append(error)
            answer = Answer(text="", abstained=True)
        text_given = None if answer.abstained else without_markers(answer.text)
        measurement.answers[question.id] = text_given
        measurement.add(question.id, _answer_metrics(text_given, question))
        measurement.add(question.id, _grades(answer, question, tells_confidence=is_library))
        for number, citation in enumerate(answer.citations if question.paragraph is None else ()):
            is_verified = _is_verified(citation, text_of)
            measurement.add(f"{question.id}/{number}", {"true_citations": is_verified})
        if judge and not question.unanswerable:
            unjudged += _judge(judge, question, answer, measurement)
    if len(measurement.answer_seconds) > 1:
        del measurement.answer_seconds[0]  # it loaded the models
    if refusals:
        count = pluralize(len(refusals), "question")
        measurement.notes.append(
            f"Too long to ask, and so declined: {count}. The first: {refusals[0]}"
        )
    if unjudged:
        measurement.notes.append(
            f"Left out of its scores: {pluralize(unjudged, 'verdict')} that the judge could "
            "not give."
        )
    if not is_library and any(question.where or question.history for question in asked):
        measurement.notes.append("It was asked each question with no scope and no history.")
    if any(question.paragraph is not None for question in asked):
        measurement.notes.append("Each unanswerable question was asked of its own paragraph alone.")


def score_off_topic(
    system: IndexedLibrary, dataset: Dataset, measurement: Measurement, track: TrackProgress
) -> None:
    """Ask each question of the half of the articles that lacks its own."""
    sources = [document.id for document in dataset.corpus.documents]
    if len(sources) < 2:
        return
    for question in track([question for question in dataset.questions if question.relevant]):
        own = sources.index(source_of(next(iter(question.relevant)), dataset.corpus.unit))
        with suppress(LimitError):  # a question that is too long tells nothing of declines
            answer = system.ask(question.text, {"source": {"$in": sources[1 - own % 2 :: 2]}})
            measurement.add(question.id, {"off_topic_declines": answer.abstained})


def _answer(system: Any, question: Question, measurement: Measurement) -> Answer:
    if question.paragraph is not None:
        alone: Answer = system.ask_of(question.paragraph, question.text)
        return alone
    started = time.perf_counter()
    if isinstance(system, IndexedLibrary):
        answer = system.ask(question.text, question.where, question.history)
    else:
        answer = system.ask(question.text)
    measurement.answer_seconds.append(time.perf_counter() - started)
    if isinstance(answer, str | None):
        return Answer(text=answer or "", abstained=not answer)
    if not isinstance(answer, Answer):
        raise ConfigError(f"ask must return an Answer, a text or None, not {answer!r}.")
    return answer


def _answer_metrics(text_given: str | None, question: Question) -> dict[str, float]:
    if question.unanswerable:
        return {"missed_declines": text_given is not None}
    if not question.answers:
        return {"wrong_declines": text_given is None}
    return {
        "f1": 0 if text_given is None else f1(text_given, question.answers),
        "em": 0 if text_given is None else exact_match(text_given, question.answers),
        "wrong_declines": text_given is None,
    }


def _grades(answer: Answer, question: Question, *, tells_confidence: bool) -> dict[str, float]:
    if not (question.answers or question.evidence or question.unanswerable):
        return {}
    right = is_right(question, answer)
    grades: dict[str, float] = {"right": right}
    if question.kind:
        grades[f"right:{question.kind}"] = right
    if tells_confidence or answer.confident:
        grades["confident"] = answer.confident
    if answer.confident:
        grades["right_when_confident"] = right
    return grades


def _is_verified(citation: Citation, document_of: Callable[[str], Any]) -> bool:
    if citation.status == "invalid" or (document := document_of(citation.source)) is None:
        return False
    return bool(citation.quote) and document.text[citation.start : citation.end] == citation.quote


def _judge(judge: Judge, question: Question, answer: Answer, measurement: Measurement) -> int:
    """Add the judge's scores, and return how many verdicts it could not give."""
    wanted: dict[str, Callable[[], Verdict]] = {}
    if question.answers and answer.abstained:
        measurement.add(question.id, {"correctness": 0})
    elif question.answers:
        wanted["correctness"] = lambda: judge.correctness(question.text, answer, question.answers)
    if answer.hits and not answer.abstained:
        wanted["faithfulness"] = lambda: judge.faithfulness(answer, answer.hits)
    scores = {}
    for metric, verdict in wanted.items():
        with suppress(ParseError, LimitError):
            scores[metric] = verdict().score
    measurement.add(question.id, scores)
    return len(wanted) - len(scores)
