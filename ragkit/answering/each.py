"""Put questions to documents one at a time, so that each answers for itself alone."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from ragkit.answering.extractive import ExtractiveWriter
from ragkit.answering.pipeline import AnswerPipeline
from ragkit.core.answers import Answer
from ragkit.core.runnable import Runnable
from ragkit.core.turns import TurnInput
from ragkit.http.errors import fails_every_call

_FAILED = "The model failed on this document."
# `Which contracts renew?` asks about the documents, so no phrase within one of them answers it.
_WHICH_ONES = re.compile(
    r"\s*(in )?which (of|\w{2,}[^\Wisu]s(?<!does))\b( (mention|discuss|(talk|are) about)\b)?", re.I
)


class FailedAnswer(Answer):
    """The answer for a document on which the model failed. Its warning says why."""


def ask_each(
    cells: Iterable[tuple[str, str]],
    prepare: Callable[[str, str], tuple[Runnable[TurnInput, Answer], str]],
    batch_size: int,
    *,
    verbose: bool,
) -> Iterator[Answer]:
    """Yield, for each pair of a source and a question, the answer that its document alone gives.

    `prepare` gives a pair's step, and its question as that is to be put. They are asked a few at a
    time, so that the first answers come early and outlast a later failure. An error costs only
    its answer, unless it would fail every call.
    """

    def ask(cell: tuple[str, str]) -> Answer:
        step, question = prepare(*cell)
        found = _WHICH_ONES.match(question)
        if found and isinstance(step, AnswerPipeline) and isinstance(step.writer, ExtractiveWriter):
            step = replace(step, writer=replace(step.writer, selects_by=question[found.end() :]))
        return (step.verbose() if verbose else step).invoke(question)

    waiting = iter(cells)
    while batch := list(islice(waiting, batch_size)):
        results = Runnable.of(ask).batch(batch, concurrency=batch_size, return_exceptions=True)
        fatal_errors = [r for r in results if isinstance(r, Exception) and fails_every_call(r)]
        while results and results[-1] in fatal_errors:
            results.pop()
        for result in results:
            if isinstance(result, Answer):
                yield result
            else:
                yield FailedAnswer(text=_FAILED, abstained=True, warnings=[str(result)])
        if fatal_errors:
            raise fatal_errors[0]
