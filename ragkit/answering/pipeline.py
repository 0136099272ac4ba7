"""The answer pipeline joins a library's search to the answerer, or to a language model's chain."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ragkit.answering.answerer import Answerer, Models
from ragkit.answering.evidence import GetDocument
from ragkit.answering.follow_ups import search_with_history
from ragkit.answering.question import Question
from ragkit.chains.citations.verify import verify_citation
from ragkit.chains.follow_ups import standalone_question
from ragkit.chains.passages import as_passages, escape_delimiters
from ragkit.core.answers import Answer, Citation
from ragkit.core.errors import LimitError
from ragkit.core.events import Retrieved, Run, TextDelta
from ragkit.core.messages import Message
from ragkit.core.runnable import Runnable
from ragkit.core.runs import UsageTracker
from ragkit.core.turns import Turn, TurnInput
from ragkit.loaders.limits import Limits
from ragkit.retrievers.base import Query
from ragkit.retrievers.pipeline import SearchPipeline, SearchResult

if TYPE_CHECKING:
    from ragkit.chains.combine.base import CombineChain
    from ragkit.chains.rewriting import QueryRewriter

_PHRASES_DROPPED = "No passage has the exact words in quotes, so they were searched freely."


@dataclass(frozen=True)
class AnswerPipeline(Runnable[TurnInput, Answer]):
    """This step searches for a question, and answers it from the hits."""

    search_pipeline: SearchPipeline
    rewriter: "QueryRewriter | None"
    get_document: GetDocument
    models: Models  # used with no chain
    chain: "CombineChain | None"
    limits: Limits
    wants_a_sentence: bool = False  # With no chain, the answer is then the most relevant sentence.

    def run(self, input: TurnInput, /) -> Run[Answer]:
        turn, tracker = Turn.of(input), UsageTracker()
        self.limits.require_question(turn.text)
        text, history = turn.text, turn.history
        # A model that is not made for chat would garble a follow-up.
        if self.chain and self.chain.model.style == "chat":
            text = yield from tracker.watch(standalone_question(turn, self.chain.model))
            history = ()

        if self.rewriter is None:
            question, found = self.find(text, history)
        else:
            searched = self._drop_unmatched_phrases(text)
            hits = yield from tracker.watch(self.rewriter.search(self.search_pipeline, searched))
            question, found = Question(searched), SearchResult(hits, searched)
        warnings = [*found.notices, *self.search_pipeline.warnings_for(found.hits)]
        if found.hits and Query.parse(text).phrases and not Query.parse(question.text).phrases:
            warnings.append(_PHRASES_DROPPED)
        yield Retrieved(question.in_context if question.earlier else text, found.hits)

        if self.chain is None:
            answer = self._answer_without_a_model(question, found)
            yield TextDelta(answer.text)
        else:
            asked = question.in_context if question.earlier else text
            values = {**turn.values, "history": list(turn.history), "question": asked}
            values |= self._computed_for_the_model(question, found, asked)
            answer = yield from self.chain.conclude(as_passages(found.hits), values, tracker)
            if answer.confident and self.chain.model._is_constrained:
                answer = replace(answer, confident=not self._has_absent_word(question))
            answer = replace(answer, citations=list(self._verify_citations(answer.citations)))
            statuses = {citation.status for citation in answer.citations}
            answer = replace(answer, confident=answer.confident and "invalid" not in statuses)
        return replace(answer, warnings=[*answer.warnings, *warnings])

    def find(self, text: str, history: Sequence[Message]) -> tuple[Question, SearchResult]:
        searched = self._drop_unmatched_phrases(text)
        return search_with_history(searched, history, self.search_pipeline.find)

    def answerer(self) -> Answerer:
        return Answerer(self.models, self.search_pipeline, functools.cache(self.get_document))

    def _computed_for_the_model(
        self, question: Question, found: SearchResult, asked: str
    ) -> dict[str, object]:
        """Tell the model what code computes from a whole table, of which it sees only some rows."""
        from ragkit.chains.combine.computed import COMPUTED

        with suppress(LimitError):
            if computed := self.answerer().compute(question, found):
                result = escape_delimiters(f"{computed.text}, by {computed.calculation}")
                told = f"{asked}\n(Code has computed this from the whole table: {result}.)"
                return {"question": told, COMPUTED: computed}
        return {}

    def _has_absent_word(self, question: Question) -> bool:
        """Tell whether no document has a word of the subject. A small model overlooks that."""
        return any(self.search_pipeline.is_absent(word.text) for word in question.subject)

    def _answer_without_a_model(self, question: Question, found: SearchResult) -> Answer:
        try:
            if self.wants_a_sentence:
                return self.answerer().give_sentence(question, found)
            return self.answerer().answer(question, found)
        except LimitError as error:
            raise LimitError(f"{error} Or ask a language model: --model, or model=.") from error

    def _drop_unmatched_phrases(self, text: str) -> str:
        """Return a question without its quotation marks, if no passage has the words in them."""
        query, search = Query.parse(text), replace(self.search_pipeline, load_reranker=None)
        return query.words if query.phrases and not search.search(text) else text

    def _verify_citations(self, citations: Sequence[Citation]) -> Iterator[Citation]:
        """Check each exact quote against its stored document, and give it its own page."""
        sources = {citation.source for citation in citations}
        documents = {source: self.get_document(source) for source in sources}
        for citation in citations:
            if citation.status in ("quoted", "inferred"):
                yield verify_citation(citation, documents[citation.source])
            else:
                yield citation
