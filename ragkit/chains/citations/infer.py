"""Citations for a model that gave none, inferred from where its answer's words are."""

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
class SupportingSpan:
    """The sentences of a passage that support a claim, as offsets into its text."""

    passage: NumberedPassage
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]


def find_support(
    answer: str, question: str, passages: Sequence[NumberedPassage]
) -> list[SupportingSpan]:
    """Find the whole answer in the passages, or else each of its sentences that has support."""
    question_terms = set(claim_terms(question)) if question else set()

    def pick_best(candidates: Iterator[SupportingSpan]) -> SupportingSpan | None:
        return max(
            candidates,
            key=lambda candidate: len(question_terms.intersection(claim_terms(candidate.text))),
            default=None,
        )

    if whole := pick_best(_find_verbatim(answer, passages)):
        return [whole]
    spans = []
    for start, end in sentence_spans(answer):
        claim = answer[start:end]
        best = pick_best(_find_verbatim(claim, passages))
        if best is None:
            best = pick_best(_find_paraphrases(claim, question_terms, passages))
        if best is not None:
            spans.append(best)
    return spans


def _find_verbatim(claim: str, passages: Sequence[NumberedPassage]) -> Iterator[SupportingSpan]:
    """Yield the sentences that hold the claim's very words, unless it is a bare yes or no."""
    words = _LEAD_IN.sub("", claim).strip(' \n"“”*.,!。')
    if _YES_OR_NO.fullmatch(words):
        return
    for passage in passages:
        for span in find_occurrences(words, passage.text, any_case=True):
            yield SupportingSpan(passage, *sentences_around(passage.text, *span))


def _find_paraphrases(
    claim: str, question_terms: set[str], passages: Sequence[NumberedPassage]
) -> Iterator[SupportingSpan]:
    """Yield the sentences that say what the claim says, in another order or form.

    Such a sentence has every term that the claim adds to the question, over half of all its terms
    and each of its figures. It is negated only if the claim is.
    """
    terms = set(claim_terms(_LEAD_IN.sub("", claim))) - {"yes"}
    new_terms = terms - question_terms
    if not new_terms or _YES_OR_NO.fullmatch(claim):
        return
    figures = set(_FIGURE.findall(claim))
    negated = bool(_NEGATION.search(claim))
    for passage in passages:
        for start, end in sentence_spans(passage.text):
            sentence = passage.text[start:end]
            sentence_terms = set(claim_terms(sentence))
            if (
                new_terms <= sentence_terms
                and 2 * len(terms & sentence_terms) > len(terms)
                and figures <= set(_FIGURE.findall(sentence))
                and negated == bool(_NEGATION.search(sentence))
            ):
                yield SupportingSpan(passage, start, end)
