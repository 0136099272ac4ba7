"""Put questions to documents one at a time, so that each answers for itself alone."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from ragkit.answering.evidence import GetDocument
from ragkit.answering.extractive import ExtractiveWriter
from ragkit.answering.pipeline import AnswerPipeline
from ragkit.answering.review.topics import EXAMPLE_HITS, Topic, read_topic
from ragkit.core.answers import Answer
from ragkit.core.runnable import Runnable
from ragkit.core.turns import TurnInput
from ragkit.embeddings.embedder import Embedder
from ragkit.http.errors import fails_every_call
from ragkit.retrievers.pipeline import SearchPipeline

_FAILED = "The model failed on this document."
# `Which contracts renew?` asks about the documents, so no phrase within one of them answers it.
_WHICH_ONES = re.compile(
    r"\s*(in )?which (of|\w{2,}[^\Wisu]s(?<!does))\b( (mention|discuss|(talk|are) about)\b)?", re.I
)


class FailedAnswer(Answer):
    """The answer for a document on which the model failed. Its warning says why."""


@dataclass(frozen=True, kw_only=True)
class CellAsker:
    """What answers the cells of a review.

    Attributes:
        step_for: Gives the step that answers from one source, for a question on a topic or none.
        search: Searches all documents, for clauses that show what a topic means.
        batch_size: How many cells are asked at once.
    """

    step_for: Callable[[str, Topic | None], Runnable[TurnInput, Answer]]
    search: SearchPipeline
    get_document: GetDocument
    load_embedder: Callable[[], Embedder]
    batch_size: int
    verbose: bool
    _topics: dict[str, Topic | None] = field(default_factory=dict, init=False)

    def ask(self, cells: Iterable[tuple[str, str]]) -> Iterator[Answer]:
        """Yield, for each pair of a source and a question, the answer of that document alone.

        They are asked a few at a time, so that the first answers come early and outlast a later
        failure. An error costs only its answer, unless it would fail every call.
        """
        waiting, ask_one = iter(cells), Runnable.of(self._ask_one)
        while batch := list(islice(waiting, self.batch_size)):
            results = ask_one.batch(batch, concurrency=self.batch_size, return_exceptions=True)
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

    def _ask_one(self, cell: tuple[str, str]) -> Answer:
        source, question = cell
        if topic := self._topic_of(question):
            question = topic.question_for(self.get_document(source))
        step, found = self.step_for(source, topic), _WHICH_ONES.match(question)
        if found and isinstance(step, AnswerPipeline) and isinstance(step.writer, ExtractiveWriter):
            step = replace(step, writer=replace(step.writer, selects_by=question[found.end() :]))
        return (step.verbose() if self.verbose else step).invoke(question)

    def _topic_of(self, question: str) -> Topic | None:
        if question not in self._topics:  # A topic keeps its examples for all the documents.
            words, search = read_topic(question), replace(self.search, k=EXAMPLE_HITS).search
            topic = Topic(question, words, search, self.load_embedder) if words else None
            self._topics[question] = topic
        return self._topics[question]
