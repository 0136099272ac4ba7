"""Fit the weights by which the answerer judges its candidates, and check them on unseen sets.

    python benchmarks/fit_confidence.py --indexes DIR DOCS QUESTIONS [DOCS QUESTIONS ...] [--write]

Each set is scored with weights that were fitted on the other sets. With --write, the weights that
are fitted on all of them replace ragkit's own.
"""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np

from ragkit import Answer, Library, Message
from ragkit.answering import confidence
from ragkit.answering.answerer import Answerer, Shortlist
from ragkit.answering.pipeline import AnswerPipeline
from ragkit.evaluation import Question, load_dataset
from ragkit.evaluation.grading import is_right

Weights = dict[str, dict[str, float]]

PENALTY = 2.0  # on the squared weights of the standardised features
# More of these must never raise the confidence, or less of those, whatever the sets suggest.
NEVER_HELPS = set(
    "absent absent_name missing_name rank unexplained extra_label_words has_rivals is_guessed "
    "year_unchecked many_years repeats_question in_table asks_calculation opposite "
    "is_fragment lacks_number is_contested is_disputed in_section_of_changes".split()
)
NEVER_HURTS = set(
    "relevance sentence_relevance coverage label_coverage sentence_coverage passage_coverage "
    "precision intent reader entailment negation_agrees".split()
)


@dataclass(frozen=True)
class Case:
    question: Question
    answerer: Answerer
    shortlist: Shortlist


def name_of(documents: Path) -> str:
    """Name a set by its folder, or by the one above if that is only called `docs`."""
    return documents.parent.name if documents.name == "docs" else documents.name


def gather(documents: Path, questions: Path, indexes: Path) -> Iterator[Case]:
    library = Library(documents, index=indexes / name_of(documents))
    library.sync()
    for question in load_dataset(documents, questions=questions).questions:
        pipeline = library.qa(where=question.where)
        assert isinstance(pipeline, AnswerPipeline)
        history = [Message(role, text) for role, text in question.history]
        asked, found = pipeline.find(question.text, history)
        answerer = pipeline.answerer()
        yield Case(question, answerer, answerer.gather(asked, found, stops_early=False))


def examples(cases: Sequence[Case], family: str) -> Iterator[tuple[Mapping[str, float], bool]]:
    for case in cases:
        # Where only the citation is graded, a wrong span or verdict would count as right.
        grades_text = case.question.kind not in ("clause", "long")
        for it in case.shortlist.candidates:
            if confidence.family_of(it) == family and (grades_text or family == "passage"):
                answer = Answer(text=it.text, citations=list(it.citations))
                yield it.features, is_right(case.question, answer)


def fit(cases: Sequence[Case]) -> Weights:
    families = ("table", "span", "passage", "yes-no")
    return {family: fit_family(list(examples(cases, family))) for family in families}


def fit_family(rows: Sequence[tuple[Mapping[str, float], bool]]) -> dict[str, float]:
    """Fit a logistic regression by projected gradient descent."""
    names = sorted(rows[0][0])
    inputs = np.array([[features[name] for name in names] for features, _ in rows], float)
    labels = np.array([label for _, label in rows], float)
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 0.3)
    inputs = (inputs - mean) / spread
    lowest = np.array([0 if name in NEVER_HURTS else -np.inf for name in names])
    highest = np.array([0 if name in NEVER_HELPS else np.inf for name in names])
    weights, bias = np.zeros(len(names)), 0.0
    for _ in range(1500):
        errors = 1 / (1 + np.exp(-inputs @ weights - bias)) - labels
        step = (inputs.T @ errors + PENALTY * weights) / len(rows)
        weights, bias = np.clip(weights - step, lowest, highest), bias - errors.mean()
    raw = weights / spread
    return {
        "bias": round(bias - raw @ mean, 3),
        **dict(zip(names, raw.round(3).tolist(), strict=True)),
    }


def answer_all(cases: Sequence[Case], weights: Weights) -> list[Answer]:
    with patch.object(confidence, "load_weights", lambda: weights):
        return [case.answerer.choose(case.shortlist) for case in cases]


def report(name: str, cases: Sequence[Case], answers: Sequence[Answer]) -> None:
    right = np.array([is_right(case.question, it) for case, it in zip(cases, answers, strict=True)])
    sure = np.array([answer.confident for answer in answers])
    print(
        f"{name:12} n {len(cases):3}  right {right.mean():.2f}  confident {sure.mean():.2f}  "
        f"right when confident {right[sure].sum() / max(sure.sum(), 1):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path, help="Each folder, then its questions.")
    parser.add_argument("--indexes", type=Path, required=True)
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    pairs = zip(given.paths[::2], given.paths[1::2], strict=True)
    sets = {
        name_of(docs): list(gather(docs, questions, given.indexes)) for docs, questions in pairs
    }
    for name, cases in sets.items():
        others = [case for other, its_cases in sets.items() if other != name for case in its_cases]
        report(name, cases, answer_all(cases, fit(others)))
    if given.write:
        weights = fit([case for cases in sets.values() for case in cases])
        file = Path(confidence.__file__).with_suffix(".json")
        file.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
