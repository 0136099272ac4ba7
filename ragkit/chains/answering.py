"""A library's search, joined to the reader or to a chain."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ragkit.chains.citations import checked
from ragkit.chains.combine import CombineChain
from ragkit.chains.extractive import Lookup
from ragkit.chains.follow_ups import full_question
from ragkit.chains.passages import as_passages
from ragkit.core.answers import Answer, Citation, Hit
from ragkit.core.events import Retrieved, Run, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.core.runs import Tally
from ragkit.core.turns import Turn, TurnInput
from ragkit.loaders import Limits
from ragkit.retrievers.query import Query


@dataclass(frozen=True)
class Answering(Runnable[TurnInput, Answer]):
    """`find` gives the hits for a question, and what to warn of. `extract` needs no model."""

    find: Callable[[str], tuple[list[Hit], list[str]]]
    lookup: Lookup
    extract: Callable[[str, Sequence[Hit], Lookup], Answer]
    chain: CombineChain | None
    limits: Limits

    def run(self, input: TurnInput, /) -> Run[Answer]:
        turn, tally = Turn.of(input), Tally()
        self.limits.require_question(turn.text)
        question = yield from tally.watch(
            full_question(turn, self.chain.model if self.chain else None)
        )
        hits, warnings = self.find(question)
        yield Retrieved(question, hits)
        if self.chain is None:
            answer = self.extract(Query.parse(question).words, hits, self.lookup)
            yield TextDelta(answer.text)
        else:
            values = {**turn.values, "history": list(turn.history), "question": question}
            answer = yield from self.chain.conclude(as_passages(hits), values, tally)
            answer = replace(answer, citations=list(self._placed(answer.citations)))
        return replace(answer, warnings=[*answer.warnings, *warnings])

    def _placed(self, citations: Sequence[Citation]) -> Iterator[Citation]:
        documents = {source: self.lookup(source) for source in {c.source for c in citations}}
        for citation in citations:
            exact = citation.status in ("quoted", "inferred")
            yield checked(citation, documents[citation.source]) if exact else citation
