"""Puts one question to each of many documents."""

import functools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ragkit.answering.best_sentence import best_sentence
from ragkit.answering.pipeline import AnswerPipeline
from ragkit.chains.questions import topic_of
from ragkit.core.answers import Answer
from ragkit.core.filters import intersect_filters
from ragkit.core.runnable import Runnable
from ragkit.http.errors import fails_every_call

NOT_ASKED = "The model failed on this document."

_NO_VERDICT = "Each row is the document's sentence on this subject, which may say yes or no."

log = logging.getLogger("ragkit")


def ask_each(
    question: str,
    sources: Sequence[str],
    answering: AnswerPipeline,
    *,
    verbose: bool,
) -> Iterator[tuple[str, Answer]]:
    """A few at a time, so that the first answers come early and outlast a later failure.

    To `Which contracts renew?`, the reader would answer with a contract's name. What helps is each
    one's sentence on renewing.
    """
    topic = topic_of(question) if sources and not answering.chain else None
    reranker = answering.finder.reranker
    at_once = answering.chain.concurrency if answering.chain else 1
    if topic:
        log.info(_NO_VERDICT)

    def ask(source: str) -> Answer:
        scope = intersect_filters(answering.finder.scope, {"source": source})
        step = replace(answering, finder=replace(answering.finder, scope=scope, where=None))
        if topic:
            step = replace(
                step, extract=functools.partial(best_sentence, reranker() if reranker else None)
            )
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
