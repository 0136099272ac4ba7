"""Fit the weights by which answers from prose are judged, and check them on unseen sets.

    python benchmarks/fit_confidence.py --indexes DIR DOCS QUESTIONS [DOCS QUESTIONS ...] [--write]

Each set is scored with weights that were fitted on the other sets, and on the hard cases that code
makes from those. With --write, the weights that are fitted on all of them replace ragkit's own.
"""

import argparse
import json
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hard_cases import hard_cases

from ragkit import Answer, Library, Message
from ragkit.answering import confidence
from ragkit.answering.checks import check_draft
from ragkit.answering.evidence import Evidence
from ragkit.answering.extractive import ExtractiveWriter
from ragkit.answering.findings import Findings
from ragkit.answering.pipeline import AnswerPipeline
from ragkit.answering.reading import Reading
from ragkit.core.runs import UsageTracker, run_to_completion
from ragkit.core.text import readable
from ragkit.core.turns import Turn
from ragkit.evaluation import Question, load_dataset
from ragkit.evaluation.grading import is_right

Weights = dict[str, dict[str, float]]
Example = tuple[Mapping[str, float], bool]

PENALTY = 6.0  # on the squared weights of the standardised features
HARD_SHARE = 0.1  # of a set's questions, from which hard cases are made
TABLE_KINDS = ("cell", "table", "arithmetic", "count")
# Each regression's features, with the sign that common sense allows each weight, or 0 for either.
FIT = {
    "relevance": 1,
    "hit_relevance": 1,
    "missing_share": -1,
    "has_absent": -1,
    "subject_length": 0,
}
PASSAGE = FIT | {"margin": 1, "rank": -1}
ANSWERABLE = FIT | {"irrelevance": -1, "coverage": 1}
READER = {"asks_fact": 0, "asks_more": 0, "reader": 1, "reader_on_fact": 1}
SPAN = {"asks_more": -1, "rival": -1, "sentence_coverage": 1, "repeats_question": -1}
FEATURES = {
    "answerable": ANSWERABLE | READER | {"best_reader": 1},
    "passage": PASSAGE | READER,
    "span": PASSAGE | READER | SPAN,
    "unread-answerable": ANSWERABLE,  # These two are for other languages, which have no reader.
    "unread-passage": PASSAGE,
}


@dataclass(frozen=True)
class Case:
    question: Question
    writer: ExtractiveWriter
    findings: Findings
    reading: Reading
    is_hard: bool

    def holds(self, text: str, evidence: Evidence) -> bool:
        return is_right(self.question, Answer(text=text, citations=[evidence.cite()]))


def name_of(documents: Path) -> str:
    """Name a set by its folder, or by the one above if that is only called `docs`."""
    return documents.parent.name if documents.name == "docs" else documents.name


def gather(documents: Path, questions: Path, indexes: Path) -> Iterator[Case]:
    library, rng = Library(documents, index=indexes / name_of(documents)), random.Random(0)
    library.sync()
    asked = load_dataset(documents, questions=questions).questions
    real = [it for it in asked if it.kind not in (*TABLE_KINDS, "yes-no")]
    sample = rng.sample(real, round(HARD_SHARE * len(real)))
    for place, question in enumerate([*real, *(it for q in sample for it in hard_cases(q, rng))]):
        pipeline = library.qa(where=question.where)
        assert isinstance(pipeline, AnswerPipeline)
        writer = pipeline.writer
        assert isinstance(writer, ExtractiveWriter)
        turn = Turn(question.text, [Message(role, text) for role, text in question.history])
        if (findings := run_to_completion(pipeline.find(turn))).evidence:
            yield Case(question, writer, findings, writer.read(findings), place >= len(real))


def examples(cases: Iterable[Case], model: str) -> Iterator[Example]:
    for case in cases:
        reading, question = case.reading, case.question
        if model.startswith("unread-") == ("reader" in reading.features):
            continue
        if model.endswith("answerable") and not case.is_hard:
            yield reading.features, not question.unanswerable
        elif case.findings.question.intent.best == "yes-no":
            continue
        elif model.endswith("passage"):
            best = reading.thoughts[0]
            yield reading.features, case.holds(readable(best.text), best)
        # Where only the citation is graded, a wrong span would count as right.
        elif model == "span" and reading.span and question.kind not in ("clause", "long"):
            yield reading.features, case.holds(reading.span, reading.sentence)


def fit(cases: Sequence[Case]) -> Weights:
    rows = {model: list(examples(cases, model)) for model in FEATURES}
    fitted = {model: regress(rows[model], FEATURES[model]) for model in FEATURES if rows[model]}
    return {name: dict(weights) for name, weights in (confidence.load_weights() | fitted).items()}


def regress(rows: Sequence[Example], signs: Mapping[str, int]) -> dict[str, float]:
    """Fit a logistic regression by projected gradient descent."""
    inputs = np.array([[features[name] for name in signs] for features, _ in rows], float)
    labels = np.array([label for _, label in rows], float)
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 0.3)
    inputs = (inputs - mean) / spread
    lowest = np.array([0 if sign > 0 else -np.inf for sign in signs.values()])
    highest = np.array([0 if sign < 0 else np.inf for sign in signs.values()])
    weights, bias = np.zeros(len(signs)), 0.0
    for _ in range(1500):
        errors = 1 / (1 + np.exp(-inputs @ weights - bias)) - labels
        step = (inputs.T @ errors + PENALTY * weights) / len(rows)
        weights, bias = np.clip(weights - step, lowest, highest), bias - errors.mean()
    raw = weights / spread
    named = dict(zip(signs, raw.round(3).tolist(), strict=True))
    return {"bias": round(bias - raw @ mean, 3), **named}


def grade(case: Case, weights: Weights) -> tuple[bool, bool]:
    """Return whether a case's answer is right with these weights, and whether it is confident."""
    with patch.object(confidence, "load_weights", lambda: weights):
        draft = case.writer.draft_from_text(case.findings, case.reading)
    answer = check_draft(draft, (), UsageTracker(), case.findings)
    return is_right(case.question, answer), answer.confident


def report(name: str, grades: Sequence[tuple[bool, bool]]) -> None:
    right, sure = np.array(grades).T
    print(
        f"{name:12} n {len(grades):4}  right {right.mean():.2f}  confident {sure.mean():.2f}  "
        f"right when confident {right[sure].sum()} of {sure.sum()}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path, help="Each folder, then its questions.")
    parser.add_argument("--indexes", type=Path, required=True)
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    pairs = zip(given.paths[::2], given.paths[1::2], strict=True)
    sets = {name_of(docs): list(gather(docs, asked, given.indexes)) for docs, asked in pairs}
    real, hard = [], []
    for name, cases in sets.items():
        weights = fit([case for other in sets if other != name for case in sets[other]])
        report(name, grades := [grade(case, weights) for case in cases if not case.is_hard])
        real += grades
        hard += (grade(case, weights) for case in cases if case.is_hard)
    report("all", real)
    report("hard cases", hard)
    if given.write:
        weights = fit([case for cases in sets.values() for case in cases])
        file = Path(confidence.__file__).with_suffix(".json")
        file.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
