"""Puts one question to each of many documents."""

import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ragkit.chains.answering import Answering
from ragkit.chains.citations import checked, cite
from ragkit.chains.extractive import NOT_FOUND, Lookup, without_headings
from ragkit.chains.questions import topic_of
from ragkit.core.answers import Answer, Hit
from ragkit.core.runnable import Runnable
from ragkit.core.sentences import sentence_spans
from ragkit.inference.hosted.failures import fails_every_call
from ragkit.retrievers import Reranker

NOT_ASKED = "The model failed on this document."

_MOST_READ = 3
_LEAST_RELEVANCE = 1e-3  # a sentence on another subject scores about 1e-5
_NO_VERDICT = "Each row is the document's sentence on this subject, which may say yes or no."

log = logging.getLogger("ragkit")


def ask_each(
    question: str,
    sources: Sequence[str],
    answering: Callable[[str], Answering],
    reranker: Callable[[], Reranker],
    *,
    at_once: int,
    verbose: bool,
) -> Iterator[tuple[str, Answer]]:
    """A few at a time, so that the first answers come early and outlast a later failure.

    To `Which contracts renew?`, the reader would answer with a contract's name. What helps is each
    one's sentence on renewing.
    """
    topic = topic_of(question) if sources and not answering(sources[0]).chain else None
    if topic:
        log.info(_NO_VERDICT)

    def ask(source: str) -> Answer:
        step = answering(source)
        if topic:
            step = replace(step, extract=functools.partial(_sentence_on, reranker()))
        return (step.verbose() if verbose else step).invoke(topic or question)

    for start in range(0, len(sources), at_once):
        some = sources[start : start + at_once]
        results = Runnable.of(ask).batch(some, concurrency=at_once, return_exceptions=True)
        fatal = [e for e in results if isinstance(e, Exception) and fails_every_call(e)]
        for source, result in zip(some, results, strict=True):
            if isinstance(result, Answer):
                yield source, result
            elif result not in fatal:
                yield source, Answer(text=NOT_ASKED, abstained=True, warnings=[str(result)])
        if fatal:
            raise fatal[0]


def _sentence_on(reranker: Reranker, topic: str, hits: Sequence[Hit], lookup: Lookup) -> Answer:
    document = lookup(hits[0].source) if hits else None
    bodies = [without_headings(hit, document) for hit in hits[:_MOST_READ]]
    quotes = [cite(hit, *span) for hit in bodies for span in sentence_spans(hit.text)]
    texts = [" ".join(citation.quote.split()) for citation in quotes]
    opinions = list(reranker.relevance(topic, texts)) if texts else []
    if max(opinions, default=0) < _LEAST_RELEVANCE:
        return Answer(text=NOT_FOUND, abstained=True, hits=list(hits))
    best = opinions.index(max(opinions))
    return Answer(text=texts[best], citations=[checked(quotes[best], document)], hits=list(hits))
