"""A SQuAD file as a folder and a list of questions, and SQuAD's own score."""

import random
import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragkit import Answer, Library


@dataclass(frozen=True)
class Question:
    text: str
    answers: list[str]
    article: int


def words(text: str) -> list[str]:
    """SQuAD's own normal form: lower case, without punctuation and articles."""
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()


def f1(answer: Answer, question: Question) -> float:
    if answer.abstained:
        return 0
    given = Counter(words(answer.text))
    truths = [Counter(words(truth)) for truth in question.answers]
    return max(2 * (given & truth).total() / ((given + truth).total() or 1) for truth in truths)


def indexed(folder: Path, articles: Sequence[Any]) -> Library:
    folder.mkdir()
    for article in articles:
        text = "\n\n".join(paragraph["context"] for paragraph in article["paragraphs"])
        (folder / f"{article['title']}.txt").write_text(text, encoding="utf-8")
    library = Library(folder)
    library.sync()
    return library


def sample(articles: Sequence[Any], count: int, seed: int) -> list[Question]:
    questions = [
        Question(item["question"], [answer["text"] for answer in item["answers"]], number)
        for number, article in enumerate(articles)
        for paragraph in article["paragraphs"]
        for item in paragraph["qas"]
    ]
    return random.Random(seed).sample(questions, count)
