"""Answers with a sentence where the reader is of no use: in other languages, or on a topic."""

from collections.abc import Sequence
from contextlib import suppress

from ragkit.answering.text import Lookup, without_headings
from ragkit.chains.citations.build import checked, cite
from ragkit.core.answers import NOT_FOUND, Answer, Hit
from ragkit.core.sentences import sentence_spans
from ragkit.indexes.analysis.languages import language_of
from ragkit.indexes.analysis.terms import query_terms
from ragkit.retrievers.rerankers import NoRerankerError, Reranker

_MOST_READ = 3
_LEAST_RELEVANCE = 1e-3  # a sentence on another subject scores about 1e-5
_LEAST_SHARED = 0.35  # of the question's terms


def best_sentence(
    reranker: Reranker | None,
    question: str,
    hits: Sequence[Hit],
    lookup: Lookup,
    *,
    least_hit: float = 0,
) -> Answer:
    """The reranker's choice or, without one, the sentence with the most of the question's words.

    A hit whose relevance is under `least_hit` is not read.
    """
    read = [h for h in hits[:_MOST_READ] if h.relevance is None or h.relevance >= least_hit]
    documents = {source: lookup(source) for source in {hit.source for hit in read}}
    bodies = [without_headings(hit, documents[hit.source]) for hit in read]
    quotes = [cite(hit, *span) for hit in bodies for span in sentence_spans(hit.text)]
    texts = [" ".join(citation.quote.split()) for citation in quotes]
    scores, least = _scores(reranker, question, texts)
    if max(scores, default=0) < least:
        return Answer(text=NOT_FOUND, abstained=True, hits=list(hits))
    best = scores.index(max(scores))
    citation = checked(quotes[best], documents[quotes[best].source])
    return Answer(text=texts[best], citations=[citation], hits=list(hits))


def _scores(
    reranker: Reranker | None, question: str, sentences: Sequence[str]
) -> tuple[list[float], float]:
    """A score for each sentence, and the least that an answer needs."""
    if reranker and sentences:
        with suppress(NoRerankerError):
            return list(reranker.relevance(question, sentences)), _LEAST_RELEVANCE
    languages = [language_of(" ".join(sentences))]
    wanted = set(query_terms(question, languages))
    found = (wanted.intersection(query_terms(sentence, languages)) for sentence in sentences)
    return [len(shared) / max(len(wanted), 1) for shared in found], _LEAST_SHARED
