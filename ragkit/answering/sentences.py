"""Where the reader is of no use, as in a language that it lacks, the answer is one sentence."""

from collections.abc import Sequence
from contextlib import suppress

from ragkit.answering.evidence import Evidence
from ragkit.core.answers import NOT_FOUND, Answer
from ragkit.core.sentences import sentence_spans
from ragkit.indexes.analysis.languages import language_of
from ragkit.indexes.analysis.terms import query_terms
from ragkit.retrievers.rerankers import NoRerankerError, Reranker

_MAX_HITS = 3
_MIN_RELEVANCE = 1e-3  # a sentence on another subject scores about 1e-5
_MIN_TERM_OVERLAP = 0.35  # the share of the question's terms, where there is no reranker


def answer_with_sentence(
    reranker: Reranker | None, evidence: Sequence[Evidence], min_hit_relevance: float = 0
) -> Answer:
    """Answer with the best sentence of the top hits, or abstain if none is on the subject."""
    citations = [
        item.cite(item.body[0] + start, item.body[0] + end)
        for item in evidence[:_MAX_HITS]
        if item.hit.relevance is None or item.hit.relevance >= min_hit_relevance
        for start, end in sentence_spans(item.text(*item.body))
    ]
    if not citations:
        return Answer(text=NOT_FOUND, abstained=True)
    sentences = [" ".join(citation.quote.split()) for citation in citations]
    scores, min_score = _score_sentences(reranker, evidence[0].question.in_context, sentences)
    if max(scores) < min_score:
        return Answer(text=NOT_FOUND, abstained=True)
    best = scores.index(max(scores))
    return Answer(text=sentences[best], citations=[citations[best]], kind="passage")


def _score_sentences(
    reranker: Reranker | None, question: str, sentences: Sequence[str]
) -> tuple[list[float], float]:
    """Return a score for each sentence, and the lowest score that an answer may have.

    The score is the reranker's or, without one, the sentence's share of the question's terms.
    """
    if reranker and sentences:
        with suppress(NoRerankerError):
            return list(reranker.relevance(question, sentences)), _MIN_RELEVANCE
    languages = [language_of(" ".join(sentences))]
    question_terms = set(query_terms(question, languages))
    overlaps = (question_terms.intersection(query_terms(s, languages)) for s in sentences)
    return [len(shared) / max(len(question_terms), 1) for shared in overlaps], _MIN_TERM_OVERLAP
