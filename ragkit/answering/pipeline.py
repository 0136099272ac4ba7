"""The answer pipeline joins a library's search to the reader, or to a language model's chain."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ragkit.answering.text import GetDocument
from ragkit.chains.citations.verify import verify_citation
from ragkit.chains.follow_ups import standalone_question
from ragkit.chains.passages import as_passages
from ragkit.core.answers import Answer, Citation, Hit
from ragkit.core.errors import LimitError
from ragkit.core.events import Retrieved, Run, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.core.runs import UsageTracker
from ragkit.core.turns import Turn, TurnInput
from ragkit.loaders.limits import Limits
from ragkit.retrievers.base import Query
from ragkit.retrievers.pipeline import SearchPipeline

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
    extract_answer: Callable[[str, Sequence[Hit], GetDocument], Answer]  # used with no chain
    chain: "CombineChain | None"
    limits: Limits

    def run(self, input: TurnInput, /) -> Run[Answer]:
        turn, tracker = Turn.of(input), UsageTracker()
        self.limits.require_question(turn.text)
        model = self.chain.model if self.chain else None
        question = yield from tracker.watch(standalone_question(turn, model))

        query = Query.parse(question)
        drop_phrases = bool(query.phrases) and not self._has_hits(question)
        hits = yield from tracker.watch(self._search(query.words if drop_phrases else question))
        warnings = self.search_pipeline.warnings_for(hits)
        if drop_phrases and hits:
            warnings.append(_PHRASES_DROPPED)
        yield Retrieved(question, hits)

        if self.chain is None:
            try:
                answer = self.extract_answer(query.words, hits, self.get_document)
            except LimitError as error:
                raise LimitError(f"{error} Or ask a language model: --model, or model=.") from error
            yield TextDelta(answer.text)
        else:
            values = {**turn.values, "history": list(turn.history), "question": question}
            answer = yield from self.chain.conclude(as_passages(hits), values, tracker)
            answer = replace(answer, citations=list(self._verify_citations(answer.citations)))
        return replace(answer, warnings=[*answer.warnings, *warnings])

    def _has_hits(self, question: str) -> bool:
        return bool(replace(self.search_pipeline, load_reranker=None).search(question))

    def _search(self, question: str) -> Run[list[Hit]]:
        if self.rewriter is None:
            return self.search_pipeline.search(question)
        return (yield from self.rewriter.search(self.search_pipeline, question))

    def _verify_citations(self, citations: Sequence[Citation]) -> Iterator[Citation]:
        """Check each exact quote against its stored document, and give it its own page."""
        sources = {citation.source for citation in citations}
        documents = {source: self.get_document(source) for source in sources}
        for citation in citations:
            if citation.status in ("quoted", "inferred"):
                yield verify_citation(citation, documents[citation.source])
            else:
                yield citation
