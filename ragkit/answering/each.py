"""This module puts one question to each of many documents, for `Library.ask_each`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ragkit.answering.extractive import ExtractiveWriter
from ragkit.answering.pipeline import AnswerPipeline
from ragkit.core.answers import Answer
from ragkit.core.runnable import Runnable
from ragkit.core.turns import TurnInput
from ragkit.http.errors import fails_every_call

EACH_HEADER = ("source", "answer", "location", "quote", "status", "warnings", "confident")
_FAILED = "The model failed on this document."
# `Which contracts renew?` asks about the documents, so no phrase within one of them answers it.
_WHICH_ONES = re.compile(
    r"\s*(in )?which (of|\w{2,}[^\Wisu]s(?<!does))\b( (mention|discuss|(talk|are) about)\b)?", re.I
)


class FailedAnswer(Answer):
    """This answer stands for a document on which the model failed. Its warning says why."""


def ask_each(
    question: str,
    sources: Sequence[str],
    pipeline_for: Callable[[str], Runnable[TurnInput, Answer]],
    batch_size: int,
    *,
    verbose: bool,
) -> Iterator[tuple[str, Answer]]:
    """Yield each source with the answer that its document alone gives.

    Documents are asked a few at a time, so that the first answers come early and outlast a later
    failure. An error costs only its document, unless it would fail every call.
    """

    def ask(source: str) -> Answer:
        step, found = pipeline_for(source), _WHICH_ONES.match(question)
        if found and isinstance(step, AnswerPipeline) and isinstance(step.writer, ExtractiveWriter):
            step = replace(step, writer=replace(step.writer, selects_by=question[found.end() :]))
        return (step.verbose() if verbose else step).invoke(question)

    for start in range(0, len(sources), batch_size):
        batch = sources[start : start + batch_size]
        results = Runnable.of(ask).batch(batch, concurrency=batch_size, return_exceptions=True)
        fatal_errors = [r for r in results if isinstance(r, Exception) and fails_every_call(r)]
        for source, result in zip(batch, results, strict=True):
            if isinstance(result, Answer):
                yield source, result
            elif result not in fatal_errors:
                yield source, FailedAnswer(text=_FAILED, abstained=True, warnings=[str(result)])
        if fatal_errors:
            raise fatal_errors[0]


def each_row(source: str, answer: Answer) -> dict[str, str]:
    """Return the cells of one document's row, by the names in `EACH_HEADER`."""

    def join_citations(field: str) -> str:
        values = (" ".join(getattr(citation, field).split()) for citation in answer.citations)
        return " | ".join(filter(None, dict.fromkeys(values)))

    if isinstance(answer, FailedAnswer):
        status = "failed"
    elif answer.abstained:
        status = "not found"
    else:
        status = join_citations("status") or "uncited"
    return {
        "source": source,
        "answer": "" if answer.abstained else answer.text,
        "location": join_citations("location"),
        "quote": join_citations("quote"),
        "status": status,
        "warnings": " ".join(answer.warnings),
        "confident": "yes" if answer.confident else "no",
    }
