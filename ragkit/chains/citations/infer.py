"""Finds the sentence that holds an answer, for a model that cited nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ragkit.chains.citations.quotations import find_occurrences
from ragkit.chains.passages import NumberedPassage
from ragkit.core.sentences import sentence_spans, sentences_around
from ragkit.indexes.analysis.terms import claim_terms

_YES_OR_NO = re.compile(r"\W*(yes|no|true|false|none)\W*", re.I)
_NEGATION = re.compile(r"\b(not|no|never|cannot|neither|nor|without)\b|n['’]t\b", re.I)
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_LEAD_IN = re.compile(r"^\W*(the )?(final )?answer( to \w+ question)?( is)?\b[:*\s]*", re.I)


@dataclass(frozen=True)
class Evidence:
    passage: NumberedPassage
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]


def find_evidence(
    answer: str, question: str, passages: Sequence[NumberedPassage]
) -> list[Evidence]:
    """Where the whole answer stands, or else each of its sentences, or nothing."""
    asked = set(claim_terms(question)) if question else set()
    if whole := _best(_holding(answer, passages), asked):
        return [whole]
    claims = [answer[start:end] for start, end in sentence_spans(answer)]
    found = (
        _best(_holding(claim, passages), asked) or _best(_saying(claim, asked, passages), asked)
        for claim in claims
    )
    return list(filter(None, found))


def _best(candidates: Iterator[Evidence], asked: set[str]) -> Evidence | None:
    return max(candidates, key=lambda c: len(asked.intersection(claim_terms(c.text))), default=None)


def _holding(claim: str, passages: Sequence[NumberedPassage]) -> Iterator[Evidence]:
    words = _LEAD_IN.sub("", claim).strip(' \n"“”*.,!。')
    if not _YES_OR_NO.fullmatch(words):
        for passage in passages:
            for span in find_occurrences(words, passage.text, any_case=True):
                yield Evidence(passage, *sentences_around(passage.text, *span))


def _saying(claim: str, asked: set[str], passages: Sequence[NumberedPassage]) -> Iterator[Evidence]:
    """Sentences with every telling word that the claim adds to the question, and no other `not`."""
    terms = set(claim_terms(_LEAD_IN.sub("", claim))) - {"yes"}
    figures = set(_FIGURE.findall(claim))
    if not terms - asked or _YES_OR_NO.fullmatch(claim):
        return
    for passage in passages:
        for start, end in sentence_spans(passage.text):
            sentence = passage.text[start:end]
            said = set(claim_terms(sentence))
            same_sense = bool(_NEGATION.search(claim)) == bool(_NEGATION.search(sentence))
            agrees = same_sense and figures <= set(_FIGURE.findall(sentence))
            if terms - asked <= said and 2 * len(terms & said) > len(terms) and agrees:
                yield Evidence(passage, start, end)
