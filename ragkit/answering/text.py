"""Answers in the documents' own words: with a short span, with a passage, or not at all.

Two models judge, both in log-odds: the reranker, whether a passage is about the question, and the
reader, whether a span of it is the answer. The thresholds were set on SQuAD questions that the
benchmark does not ask, and on questions about manuals.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ragkit.chains.citations.build import checked, cite
from ragkit.chains.questions import AnswerType, answer_type, names_in
from ragkit.chains.readers import Reader, Span
from ragkit.core.answers import NOT_FOUND, Answer, Hit
from ragkit.core.documents import Document, skip_headings
from ragkit.core.errors import ModelError
from ragkit.core.sentences import sentence_spans, sentences_around
from ragkit.core.text import fold, trim
from ragkit.indexes.analysis.terms import claim_terms

Lookup = Callable[[str], Document | None]

_MOST_READ = 4
_READ_WITHIN = 5.0  # of the best relevance. Reading more takes longer and answers no better
_LEAST_RELEVANCE = -9.0
_LEAST_EVIDENCE = -6.0  # a span's score plus its passage's relevance


@dataclass(frozen=True)
class _Bars:
    """What it takes to answer one kind of question."""

    span: float  # the score at which a span will do
    passage: float  # the relevance at which a passage will do with no span
    span_over_passage: float  # the score at which a span is better than such a passage


_BARS: dict[AnswerType, _Bars] = {
    # The reader was trained to doubt: its best span is often right at well under even odds.
    "fact": _Bars(span=-7, passage=6, span_over_passage=-7),
    "explanation": _Bars(span=-5, passage=1.5, span_over_passage=0),
    "statement": _Bars(span=2, passage=1.5, span_over_passage=4),
}
_PARAGRAPH = re.compile(r"\S.*?(?:[.!?。！？][\"'”’)]?(?=\n\s*\n)|\Z)", re.S)


@dataclass(frozen=True)
class _Passage:
    """A hit without the headings that it begins with, which are never the answer."""

    hit: Hit
    document: Document | None
    relevance: float | None  # in log-odds
    span: Span | None = None


def extract_answer(question: str, hits: Sequence[Hit], lookup: Lookup, reader: Reader) -> Answer:
    """The answer that the best of the hits give. `lookup` finds a hit's document by its source."""
    passages = _read(question, _worth_reading(hits, lookup), reader)
    kind, warnings = answer_type(question), []
    bars = _BARS[kind]
    sure = [p for p in passages if p.relevance is not None and p.relevance >= bars.passage]
    spanned = [
        p for p in passages if _is_credible(p, bars.span_over_passage if sure else bars.span)
    ]
    if spanned:
        passage = max(spanned, key=lambda p: _merit(p, hits[0]))
        assert passage.span is not None
        quoted = sentences_around(passage.hit.text, passage.span.start, passage.span.end)
        answered = quoted if kind == "statement" else (passage.span.start, passage.span.end)
        if passage.span.score + (passage.relevance or 0) / 4 < 0:
            warnings.append("The reader is unsure of this answer. Read the quote with care.")
    elif sure:
        passage = sure[0]
        quoted = answered = _best_paragraph(question, passage.hit.text)
        if kind == "fact":
            warnings.append("The reader found no short answer, so this is the best passage.")
    else:
        return Answer(text=NOT_FOUND, abstained=True, hits=list(hits))

    if absent := _unmentioned(names_in(question), hits):
        warnings.append(f"None of the passages mentions {' or '.join(absent)}.")
    text = passage.hit.text[slice(*answered)]
    return Answer(
        text=" ".join(text.split()) if spanned else text,
        citations=[checked(cite(passage.hit, *quoted), passage.document)],
        hits=list(hits),
        warnings=warnings,
    )


def _worth_reading(hits: Sequence[Hit], lookup: Lookup) -> list[_Passage]:
    best = [(hit, _log_odds(hit.relevance)) for hit in hits[:_MOST_READ]]
    least = max([_LEAST_RELEVANCE, *(odds - _READ_WITHIN for _, odds in best if odds is not None)])
    best = [(hit, odds) for hit, odds in best if odds is None or odds >= least]
    documents = {source: lookup(source) for source in {hit.source for hit, _ in best}}
    return [
        _Passage(without_headings(hit, documents[hit.source]), documents[hit.source], odds)
        for hit, odds in best
    ]


def without_headings(hit: Hit, document: Document | None) -> Hit:
    if document is None or document.content_hash != hit.content_hash:
        return hit
    start, end = trim(document.text, skip_headings(document, hit.start), hit.end)
    return replace(hit, start=start, text=hit.text[start - hit.start :]) if start < end else hit


def _read(question: str, passages: Sequence[_Passage], reader: Reader) -> list[_Passage]:
    texts = [passage.hit.text for passage in passages]
    spans = list(reader.read(question, texts)) if texts else []
    if len(spans) != len(texts) or not all(
        span is None
        or (span.start >= 0 and span.end <= len(text) and text[span.start : span.end].strip())
        for span, text in zip(spans, texts, strict=True)
    ):
        raise ModelError(
            f"A reader must give each passage None or a span of its words, "
            f"and {type(reader).__name__} gave {spans}."
        )
    return [replace(passage, span=span) for passage, span in zip(passages, spans, strict=True)]


def _is_credible(passage: _Passage, least: float) -> bool:
    if passage.span is None:
        return False
    if passage.relevance is None:  # the reader has no second opinion to lean on
        return passage.span.score >= max(least, 0)
    evidence = passage.span.score + passage.relevance
    return passage.span.score >= least and evidence >= _LEAST_EVIDENCE


def _merit(passage: _Passage, first: Hit) -> float:
    """With no reranker, the search's score stands in for relevance, on about the same scale."""
    assert passage.span is not None
    searched = 10 * passage.hit.score / (abs(first.score) or 1)
    return passage.span.score + (searched if passage.relevance is None else 0.7 * passage.relevance)


def _best_paragraph(question: str, text: str) -> tuple[int, int]:
    """The one with the most of the question's words, from its first sentence that has any.

    A paragraph that ends in no full stop, as before a command or a list, takes in the next.
    """
    wanted = set(claim_terms(question))

    def shared(span: tuple[int, int]) -> int:
        return len(wanted.intersection(claim_terms(text[slice(*span)])))

    start, end = max((found.span() for found in _PARAGRAPH.finditer(text)), key=shared)
    openings = (a for a, b in sentence_spans(text) if start <= a < end and shared((a, b)))
    return next(openings, start), end


def _unmentioned(names: Sequence[str], hits: Sequence[Hit]) -> list[str]:
    """Asked about one product, both models will gladly answer about another."""
    seen = fold(" ".join(f"{hit.source} {hit.context} {hit.text}" for hit in hits))
    return [name for name in names if fold(name).removesuffix("s") not in seen]


def _log_odds(probability: float | None) -> float | None:
    if probability is None:
        return None
    return math.log(max(probability, 1e-9) / max(1 - probability, 1e-9))
