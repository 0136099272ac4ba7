"""This module answers in the documents' own words: with a span, a sentence or a passage.

Two models judge, both in log-odds: the reranker whether a passage is about the question, and the
reader whether a span of it is the answer. The thresholds were set on SQuAD questions that the
benchmark does not ask, and on questions about manuals.

Where the reader is of no use, as in other languages or for a topic, the answer is a whole sentence.
"""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ragkit.chains.citations.verify import cite, verify_citation
from ragkit.chains.questions import AnswerType, classify_question, find_names
from ragkit.chains.readers import Reader, Span
from ragkit.core.answers import NOT_FOUND, Answer, Hit
from ragkit.core.documents import Document, skip_headings
from ragkit.core.errors import ModelError
from ragkit.core.sentences import sentence_spans, sentences_around
from ragkit.core.text import fold, trim
from ragkit.indexes.analysis.languages import all_english, language_of
from ragkit.indexes.analysis.terms import claim_terms, query_terms
from ragkit.retrievers.rerankers import DefaultReranker, NoRerankerError, Reranker

GetDocument = Callable[[str], Document | None]  # finds a stored document by its source

# For answers by the reader. Relevance and scores are in log-odds.
_MAX_PASSAGES_READ = 4
_MAX_RELEVANCE_GAP = 5.0  # below the best passage. Reading more takes longer and answers no better
_MIN_RELEVANCE = -9.0
_MIN_EVIDENCE = -6.0  # a span's score plus its passage's relevance
_RANKING_RELEVANCE_WEIGHT = 0.7  # beside a span's score, in choosing among spans
_CONFIDENCE_RELEVANCE_WEIGHT = 0.25  # beside a span's score, in deciding whether to warn
_SEARCH_SCORE_SCALE = 10  # puts the search's score on about the scale of relevance

# For answers by a whole sentence. Relevance is a probability.
_MAX_SENTENCE_HITS = 3
_MIN_SENTENCE_RELEVANCE = 1e-3  # a sentence on another subject scores about 1e-5
_MIN_TERM_OVERLAP = 0.35  # the share of the question's terms, where there is no reranker
_MIN_NON_ENGLISH_RELEVANCE = 0.02  # on XQuAD, 19 in 20 off-topic questions' best hits have less

_PARAGRAPH = re.compile(r"\S.*?(?:[.!?。！？][\"'”’)]?(?=\n\s*\n)|\Z)", re.S)


@dataclass(frozen=True)
class _Thresholds:
    """These are the scores that it takes to answer one type of question."""

    span: float  # the score at which a span will do
    passage: float  # the relevance at which a passage will do with no span
    span_over_passage: float  # the score at which a span is better than such a passage


_THRESHOLDS: dict[AnswerType, _Thresholds] = {
    # The reader was trained to doubt: its best span is often right at well under even odds.
    "fact": _Thresholds(span=-7, passage=6, span_over_passage=-7),
    "explanation": _Thresholds(span=-5, passage=1.5, span_over_passage=0),
    "statement": _Thresholds(span=2, passage=1.5, span_over_passage=4),
}


@dataclass(frozen=True)
class _ReadHit:
    """This is a hit that the reader reads, with what the two models made of it."""

    hit: Hit  # without the headings that it begins with
    document: Document | None
    relevance: float | None  # in log-odds
    span: Span | None = None


@dataclass(frozen=True)
class ExtractiveAnswerer:
    """This answerer uses the reader, or the best sentence in a language that the reader lacks."""

    load_reader: Callable[[], Reader]
    english_only: bool  # a reader that the user named is trusted with any language
    load_reranker: Callable[[], Reranker] | None

    def __call__(self, question: str, hits: Sequence[Hit], get_document: GetDocument) -> Answer:
        if not self.english_only or all_english(question, [hit.text for hit in hits]):
            return answer_with_reader(self.load_reader(), question, hits, get_document)
        reranker = self.load_reranker() if self.load_reranker else None
        if isinstance(reranker, DefaultReranker):  # a sentence is too little to tell its language
            reranker = reranker.multilingual
        return answer_with_sentence(
            reranker, question, hits, get_document, min_hit_relevance=_MIN_NON_ENGLISH_RELEVANCE
        )


def answer_with_reader(
    reader: Reader, question: str, hits: Sequence[Hit], get_document: GetDocument
) -> Answer:
    """Answer with the reader's best span, or else a highly relevant passage, or else abstain."""
    candidates = _read_spans(reader, question, _select_hits(hits, get_document))
    answer_type = classify_question(question)
    thresholds = _THRESHOLDS[answer_type]
    relevant = [
        c for c in candidates if c.relevance is not None and c.relevance >= thresholds.passage
    ]
    min_span_score = thresholds.span_over_passage if relevant else thresholds.span
    with_spans = [c for c in candidates if _has_credible_span(c, min_span_score)]

    warnings = []
    if with_spans:
        best = max(with_spans, key=lambda candidate: _ranking_score(candidate, hits[0]))
        assert best.span is not None
        quoted = sentences_around(best.hit.text, best.span.start, best.span.end)
        start, end = quoted if answer_type == "statement" else (best.span.start, best.span.end)
        text = " ".join(best.hit.text[start:end].split())
        if best.span.score + _CONFIDENCE_RELEVANCE_WEIGHT * (best.relevance or 0) < 0:
            warnings.append("The reader is unsure of this answer. Read the quote with care.")
    elif relevant:
        best = relevant[0]
        quoted = _find_best_paragraph(question, best.hit.text)
        text = best.hit.text[slice(*quoted)]
        if answer_type == "fact":
            warnings.append("The reader found no short answer, so this is the best passage.")
    else:
        return Answer(text=NOT_FOUND, abstained=True, hits=list(hits))

    if unmentioned := _find_unmentioned_names(question, hits):
        warnings.append(f"None of the passages mentions {' or '.join(unmentioned)}.")
    citation = verify_citation(cite(best.hit, *quoted), best.document)
    return Answer(text=text, citations=[citation], hits=list(hits), warnings=warnings)


def _select_hits(hits: Sequence[Hit], get_document: GetDocument) -> list[_ReadHit]:
    """Return the top hits that are relevant enough to read, with their documents."""
    top = [(hit, _log_odds(hit.relevance)) for hit in hits[:_MAX_PASSAGES_READ]]
    best_relevance = max((odds for _, odds in top if odds is not None), default=-math.inf)
    cutoff = max(_MIN_RELEVANCE, best_relevance - _MAX_RELEVANCE_GAP)
    kept = [(hit, odds) for hit, odds in top if odds is None or odds >= cutoff]
    documents = {source: get_document(source) for source in {hit.source for hit, _ in kept}}
    return [
        _ReadHit(_strip_headings(hit, documents[hit.source]), documents[hit.source], odds)
        for hit, odds in kept
    ]


def _read_spans(reader: Reader, question: str, candidates: Sequence[_ReadHit]) -> list[_ReadHit]:
    """Give each candidate the reader's best span, and refuse spans that are not in its text."""
    texts = [candidate.hit.text for candidate in candidates]
    spans = list(reader.read(question, texts)) if texts else []
    if len(spans) != len(texts) or not all(map(_is_valid_span, spans, texts)):
        raise ModelError(
            f"A reader must give each passage None or a span of its words, "
            f"and {type(reader).__name__} gave {spans}."
        )
    return [replace(c, span=span) for c, span in zip(candidates, spans, strict=True)]


def _is_valid_span(span: Span | None, text: str) -> bool:
    if span is None:
        return True
    return span.start >= 0 and span.end <= len(text) and bool(text[span.start : span.end].strip())


def _has_credible_span(candidate: _ReadHit, min_score: float) -> bool:
    """Return whether the span scores well enough, by itself and with its passage's relevance."""
    if candidate.span is None:
        return False
    if candidate.relevance is None:  # with no reranker to back it, the reader needs even odds
        return candidate.span.score >= max(min_score, 0)
    evidence = candidate.span.score + candidate.relevance
    return candidate.span.score >= min_score and evidence >= _MIN_EVIDENCE


def _ranking_score(candidate: _ReadHit, top_hit: Hit) -> float:
    """Add a span's score to its passage's relevance or, with no reranker, to the search's score."""
    assert candidate.span is not None
    if candidate.relevance is not None:
        return candidate.span.score + _RANKING_RELEVANCE_WEIGHT * candidate.relevance
    search_score = _SEARCH_SCORE_SCALE * candidate.hit.score / (abs(top_hit.score) or 1)
    return candidate.span.score + search_score


def _find_best_paragraph(question: str, text: str) -> tuple[int, int]:
    """Find the paragraph with the most of the question's terms, from its first sentence with any.

    A paragraph that ends in no full stop, as before a command or a list, takes in the next.
    """
    question_terms = set(claim_terms(question))

    def overlap(span: tuple[int, int]) -> int:
        return len(question_terms.intersection(claim_terms(text[slice(*span)])))

    start, end = max((match.span() for match in _PARAGRAPH.finditer(text)), key=overlap)
    for sentence in sentence_spans(text):
        if start <= sentence[0] < end and overlap(sentence):
            return sentence[0], end
    return start, end


def _find_unmentioned_names(question: str, hits: Sequence[Hit]) -> list[str]:
    """Return the names in the question that no hit mentions.

    Asked about one product, both models will gladly answer about another.
    """
    hit_text = fold(" ".join(f"{hit.source} {hit.context} {hit.text}" for hit in hits))
    return [name for name in find_names(question) if fold(name).removesuffix("s") not in hit_text]


def _log_odds(probability: float | None) -> float | None:
    if probability is None:
        return None
    return math.log(max(probability, 1e-9) / max(1 - probability, 1e-9))


def answer_with_sentence(
    reranker: Reranker | None,
    question: str,
    hits: Sequence[Hit],
    get_document: GetDocument,
    *,
    min_hit_relevance: float = 0,
) -> Answer:
    """Answer with the best sentence of the top hits, or abstain if none is on the subject.

    A hit whose relevance is under `min_hit_relevance` is not read.
    """
    kept = [
        hit
        for hit in hits[:_MAX_SENTENCE_HITS]
        if hit.relevance is None or hit.relevance >= min_hit_relevance
    ]
    documents = {source: get_document(source) for source in {hit.source for hit in kept}}
    bodies = [_strip_headings(hit, documents[hit.source]) for hit in kept]
    citations = [cite(hit, *span) for hit in bodies for span in sentence_spans(hit.text)]
    sentences = [" ".join(citation.quote.split()) for citation in citations]
    scores, min_score = _score_sentences(reranker, question, sentences)
    if max(scores, default=0) < min_score:
        return Answer(text=NOT_FOUND, abstained=True, hits=list(hits))
    best = scores.index(max(scores))
    citation = verify_citation(citations[best], documents[citations[best].source])
    return Answer(text=sentences[best], citations=[citation], hits=list(hits))


def _score_sentences(
    reranker: Reranker | None, question: str, sentences: Sequence[str]
) -> tuple[list[float], float]:
    """Return a score for each sentence, and the lowest score that an answer may have.

    The score is the reranker's or, without one, the sentence's share of the question's terms.
    """
    if reranker and sentences:
        with suppress(NoRerankerError):
            return list(reranker.relevance(question, sentences)), _MIN_SENTENCE_RELEVANCE
    languages = [language_of(" ".join(sentences))]
    question_terms = set(query_terms(question, languages))
    overlaps = (question_terms.intersection(query_terms(s, languages)) for s in sentences)
    return [len(shared) / max(len(question_terms), 1) for shared in overlaps], _MIN_TERM_OVERLAP


def _strip_headings(hit: Hit, document: Document | None) -> Hit:
    """Return the hit without the headings that it begins with, which are never the answer."""
    if document is None or document.content_hash != hit.content_hash:
        return hit
    start, end = trim(document.text, skip_headings(document, hit.start), hit.end)
    if start >= end:
        return hit
    return replace(hit, start=start, text=hit.text[start - hit.start :])
