"""This module reads and writes TREC's run files, and writes its judgements."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from ragkit.core.errors import LoadError
from ragkit.evaluation.datasets.corpus import unknown_id
from ragkit.evaluation.datasets.dataset import Dataset
from ragkit.evaluation.datasets.records import JsonRecord, json_excerpt, lines

TrecRun = Mapping[str, Mapping[str, float]]


def read_run(file: Path, dataset: Dataset) -> TrecRun:
    """Return the scores by question and unit, skipping the questions that are not asked."""
    run: dict[str, dict[str, float]] = {}
    asked = {question.id: question for question in dataset.questions}
    for line in lines(file):
        if len(fields := line.value.split()) != 6:
            line.refuse("a run's line has six fields: query, Q0, document, rank, score and name.")
        question, _, unit, _, score, _ = fields
        if (question := question if question in asked else unquote(question)) not in asked:
            continue
        unit = unit if unit in dataset.corpus else unquote(unit)
        if unit not in dataset.corpus and unit not in asked[question].relevant:
            line.refuse(f"{unknown_id(unit, dataset.corpus)} Is it a run on another set?")
        if unit in run.setdefault(question, {}):
            line.refuse(
                f"the query {json_excerpt(question)} has the document {json_excerpt(unit)} twice."
            )
        run[question][unit] = _number(score, line)
    if not run:
        raise LoadError(
            f"{file} has none of the questions of {dataset.name}, whose ids are like "
            f"{json_excerpt(dataset.questions[0].id)}. Is it a run on another set or split?"
        )
    return run


def run_lines(name: str, run: TrecRun) -> Iterator[str]:
    for question, scores in run.items():
        for rank, (unit, score) in enumerate(scores.items(), 1):
            yield f"{_field(question)} Q0 {_field(unit)} {rank} {score!r} {_field(name)}\n"


def qrels_lines(dataset: Dataset) -> Iterator[str]:
    for question in dataset.questions:
        for unit, grade in question.relevant.items():
            yield f"{_field(question.id)} 0 {_field(unit)} {grade}\n"


def _number(score: str, line: JsonRecord) -> float:
    number = math.nan
    with suppress(ValueError):
        number = float(score)
    if math.isnan(number):
        line.refuse(f"the score must be a number, not {json_excerpt(score)}.")
    return number


def _field(text: str) -> str:
    """Percent-encode white space, which would split the field."""
    return re.sub(r"[\s%]", lambda found: quote(found[0]), text)
