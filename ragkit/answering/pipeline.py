"""A library's search, joined to the reader or to a chain."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ragkit.answering.best_sentence import best_sentence
from ragkit.answering.text import Lookup, extract_answer
from ragkit.chains.citations.build import checked
from ragkit.chains.follow_ups import standalone_question
from ragkit.chains.passages import as_passages
from ragkit.chains.readers import Reader
from ragkit.core.answers import Answer, Citation, Hit
from ragkit.core.errors import LimitError
from ragkit.core.events import Retrieved, Run, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.core.runs import UsageTracker
from ragkit.core.turns import Turn, TurnInput
from ragkit.indexes.analysis.languages import all_english
from ragkit.loaders.limits import Limits
from ragkit.retrievers.pipeline import SearchPipeline
from ragkit.retrievers.query import Query
from ragkit.retrievers.rerankers import DefaultReranker, Reranker

if TYPE_CHECKING:
    from ragkit.chains.combine.base import CombineChain
    from ragkit.chains.rewriting import Rewriter

_LEAST_FOREIGN = 0.02  # on XQuAD, the best hit of 19 in 20 off-topic questions has less relevance
_SEARCHED_FREELY = "No passage has the exact words in quotes, so they were searched freely."


@dataclass(frozen=True)
class ExtractiveAnswerer:
    """Answers with no language model. A reader that was named is trusted with any language."""

    reader: Callable[[], Reader]
    english_only: bool
    reranker: Callable[[], Reranker] | None

    def __call__(self, question: str, hits: Sequence[Hit], lookup: Lookup) -> Answer:
        if self.english_only and not all_english(question, [hit.text for hit in hits]):
            reranker = self.reranker() if self.reranker else None
            if isinstance(reranker, DefaultReranker):  # a sentence is too little to go by
                reranker = reranker.multilingual
            return best_sentence(reranker, question, hits, lookup, least_hit=_LEAST_FOREIGN)
        return extract_answer(question, hits, lookup, self.reader())


@dataclass(frozen=True)
class AnswerPipeline(Runnable[TurnInput, Answer]):
    finder: SearchPipeline
    rewriter: "Rewriter | None"
    lookup: Lookup
    extract: Callable[[str, Sequence[Hit], Lookup], Answer]
    chain: "CombineChain | None"
    limits: Limits

    def run(self, input: TurnInput, /) -> Run[Answer]:
        turn, tally = Turn.of(input), UsageTracker()
        self.limits.require_question(turn.text)
        question = yield from tally.watch(
            standalone_question(turn, self.chain.model if self.chain else None)
        )
        asked = Query.parse(question)
        freely = bool(asked.phrases) and not replace(self.finder, reranker=None).find(question)
        hits = yield from tally.watch(self._find(asked.words if freely else question))
        warnings = self.finder.gaps(hits) + [_SEARCHED_FREELY] * bool(freely and hits)
        yield Retrieved(question, hits)
        if self.chain is None:
            try:
                answer = self.extract(asked.words, hits, self.lookup)
            except LimitError as error:
                raise LimitError(f"{error} Or ask a language model: --model, or model=.") from error
            yield TextDelta(answer.text)
        else:
            values = {**turn.values, "history": list(turn.history), "question": question}
            answer = yield from self.chain.conclude(as_passages(hits), values, tally)
            answer = replace(answer, citations=list(self._placed(answer.citations)))
        return replace(answer, warnings=[*answer.warnings, *warnings])

    def _find(self, question: str) -> Run[list[Hit]]:
        if self.rewriter is None:
            return self.finder.find(question)
        return (yield from self.rewriter.find(self.finder, question))

    def _placed(self, citations: Sequence[Citation]) -> Iterator[Citation]:
        documents = {source: self.lookup(source) for source in {c.source for c in citations}}
        for citation in citations:
            exact = citation.status in ("quoted", "inferred")
            yield checked(citation, documents[citation.source]) if exact else citation
