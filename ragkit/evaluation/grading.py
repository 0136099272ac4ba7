"""Decide whether an answer is right, in the way that suits its question's kind."""

import re
from collections import Counter

from ragkit.chains.citations.parse import without_markers
from ragkit.core.answers import Answer
from ragkit.evaluation.datasets.dataset import Question

# These keep a system from winning by quoting whole documents.
_MAX_WORDS = 80
_MAX_CITATIONS = 3
_MAX_QUOTE_LENGTH = 1500

_MIN_F1 = 0.5
_TOLERANCE = 0.005
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?")
_ONLY_A_NUMBER = re.compile(r"\W*\d[\d,]*(\.\d+)?\W*(thousand|million|billion)?\W*")
_DOWNWARD = re.compile(
    r"^\W*\(\W*\d[\d,.]*\s*%?\)|(^|[\s$])[-−]\$?\d|\b(decrease|decline|down|drop|fell|fall)", re.I
)


def is_right(question: Question, answer: Answer) -> bool:
    """Grade an answer by its first 80 words, or by its first three citations.

    A `clause` or `long` answer needs a citation of up to 1,500 characters that meets the evidence.
    `yes-no` goes by the first word, and a number must agree within 0.5%. Any other answer must
    contain the reference, or have an F1 of 0.5. With `parts` that holds for each part, and with
    `must` it needs one text of each group.
    """
    if question.unanswerable or answer.abstained:
        return question.unanswerable and answer.abstained
    said = " ".join(without_markers(answer.text).split()[:_MAX_WORDS])
    if question.must:
        return all(any(_holds(said, text) for text in choices) for choices in question.must)
    if question.kind in ("clause", "long") or not question.answers:
        return _cites_the_evidence(question, answer)
    if question.kind == "yes-no":
        return _words(said)[:1] == _words(question.answers[0])[:1]
    if question.parts:
        return all(_matches(said, part) for part in question.parts)
    if _ONLY_A_NUMBER.fullmatch(question.answers[0]):
        return _has_the_number(said, question.answers[0], question.text)
    return any(_matches(said, text) for text in question.answers)


def _cites_the_evidence(question: Question, answer: Answer) -> bool:
    return any(
        place.is_met_by(citation)
        for citation in answer.citations[:_MAX_CITATIONS]
        if citation.end - citation.start <= _MAX_QUOTE_LENGTH
        for place in question.evidence
    )


def _words(text: str) -> list[str]:
    plain = re.sub(r"(?<=\d),(?=\d{3})|\\", "", text.lower())
    return [word for word in _WORD.findall(plain) if word not in ("a", "an", "the")]


def _holds(said: str, wanted: str) -> bool:
    return " ".join(["", *_words(wanted), ""]) in " ".join(["", *_words(said), ""])


def _matches(said: str, wanted: str) -> bool:
    ours, theirs = Counter(_words(said)), Counter(_words(wanted))
    size = ours.total() + theirs.total()
    return _holds(said, wanted) or 2 * (ours & theirs).total() >= _MIN_F1 * size > 0


def _numbers(text: str) -> list[float]:
    return [float(number.replace(",", "")) for number in _NUMBER.findall(text)]


def _has_the_number(said: str, wanted: str, question: str) -> bool:
    """Compare the answer's first new number, or the result of its equation, as a number."""
    goes_wrong_way = bool(_DOWNWARD.search(said)) != bool(_DOWNWARD.search(wanted))
    if not (written := _NUMBER.search(wanted)) or ("change" in question.lower() and goes_wrong_way):
        return False
    (value,), decimals = _numbers(written[0]), len(written[0].partition(".")[2])
    offered = [n for n in _numbers(said) if n == value or n not in _numbers(question)][:1]
    if "=" in said:
        offered += _numbers(said.rpartition("=")[2])[:1]
    slack = max(_TOLERANCE * value, 0.5 * 10**-decimals if decimals else 0)
    is_year = not decimals and 1900 <= value <= 2100
    return any(abs(number - value) <= (0 if is_year else slack) for number in offered)
