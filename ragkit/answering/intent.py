"""Tell what an English question asks for, by a classifier that learns from `intents.txt`.

It reads the words that frame a question, and masks the subject. A sentence embedding would do the
opposite, since it mostly encodes the subject.
"""

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby, pairwise

import numpy as np

COMPUTED = ("change", "percent-change", "sum", "mean", "ratio", "share")

_TOKEN = re.compile(r"[^\W_]+(?:[.,]\d+)*(?:['’](?:t|s)\b)?|%")
_YEAR = re.compile(r"(fy)?(19|20)\d\d|fy\d\d")
_SECTION = re.compile(r"^\[(.+)\]\n([^\[]+)", re.M)
_QUESTION_WORDS = {"what", "what's", "which", "who", "whom", "whose", "when", "where", "why", "how"}
_RIDGE = 1.0
_SHARPNESS = 9  # This turns the regression's scores into about the right probabilities.
_OPENING_WEIGHT = 1.5  # How a question opens says more than any of its other words.


@dataclass(frozen=True)
class Intent:
    """This has the probability of each thing that a question may ask for."""

    probabilities: Mapping[str, float]

    @property
    def best(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    def of(self, *names: str) -> float:
        return sum(self.probabilities[name] for name in names)


def classify(question: str, subject: Collection[str] = ()) -> Intent:
    """Classify a question. `subject` has words that belong to its subject, as `average` may."""
    return _load_classifier().predict(question, subject)


def is_framing_word(word: str) -> bool:
    """Tell whether a word, such as `percentage` or `amount`, usually only frames a question."""
    return word.lower() in _load_classifier().vocabulary


class _Classifier:
    """This is ridge regression on words and pairs of words. It is fitted in some milliseconds."""

    def __init__(self, examples: list[tuple[str, list[str]]]) -> None:
        self.vocabulary = {word for _, words in examples for word in words}
        self._intents = sorted({intent for intent, _ in examples})
        names = sorted({name for _, words in examples for name in _features(words)})
        self._columns = {name: column for column, name in enumerate(names)}
        self._idf = np.ones(len(names))
        counts = np.array([self._vector(words) for _, words in examples])
        targets = np.array([[name == intent for name in self._intents] for intent, _ in examples])
        # A word such as `and`, which the examples of every intent have, must decide nothing.
        spread = ((targets.T @ counts) > 0).sum(axis=0)
        self._idf = np.log((len(self._intents) + 1) / spread) / np.log(len(self._intents) / 2)
        inputs = counts * self._idf
        gram = inputs @ inputs.T + _RIDGE * np.eye(len(examples))
        self._prior = targets.mean(axis=0)
        self._weights = inputs.T @ np.linalg.solve(gram, targets - targets.mean(axis=0))

    def predict(self, question: str, subject: Collection[str]) -> Intent:
        masked = (self._mask(word, subject) for word in _TOKEN.findall(question.lower()))
        words = [word for key, run in groupby(masked) for word in ([key] if key == "X" else run)]
        scores = self._prior * np.exp(_SHARPNESS * self._vector(words) @ self._weights)
        return Intent(dict(zip(self._intents, map(float, scores / scores.sum()), strict=True)))

    def _mask(self, word: str, subject: Collection[str]) -> str:
        if _YEAR.fullmatch(word):
            return "YEAR"
        if word[0].isdigit():
            return "NUM"
        word = word.replace("’", "'")
        return word if word in self.vocabulary and word not in subject else "X"

    def _vector(self, words: list[str]) -> np.ndarray:
        vector = np.zeros(len(self._columns))
        for name, weight in _features(words).items():
            if name in self._columns:
                vector[self._columns[name]] = weight
        return vector * self._idf


def _features(words: list[str]) -> dict[str, float]:
    pairs = dict.fromkeys(map(" ".join, pairwise([*words, "?"])), 0.5)
    opening = {f"^{' '.join(words[:1])}": _OPENING_WEIGHT, f"^{' '.join(words[:2])} ": 1.0}
    asks = "open question" if _QUESTION_WORDS.intersection(words) else "no question word"
    return pairs | dict.fromkeys(words, 1.0) | opening | {asks: _OPENING_WEIGHT}


@functools.cache
def _load_classifier() -> _Classifier:
    text = files("ragkit.answering").joinpath("intents.txt").read_text(encoding="utf-8")
    return _Classifier(
        [
            (intent, example.split())
            for intent, section in _SECTION.findall(text)
            for example in re.split(r"[;\n]", section)
            if example.strip()
        ]
    )
