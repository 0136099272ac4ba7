"""A library's search, joined to the reader or to a chain."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ragkit.chains.citations import checked
from ragkit.chains.combine import CombineChain
from ragkit.chains.extractive import Lookup
from ragkit.core.answers import Answer, Citation, Hit
from ragkit.core.events import Retrieved, Run, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.retrievers.query import Query


@dataclass(frozen=True)
class Answering(Runnable[str, Answer]):
    """`find` gives the hits for a question, and what to warn of. `extract` needs no model."""

    find: Callable[[str], tuple[list[Hit], list[str]]]
    lookup: Lookup
    extract: Callable[[str, Sequence[Hit], Lookup], Answer]
    chain: CombineChain | None

    def run(self, question: str, /) -> Run[Answer]:
        words = Query.parse(question).words
        hits, warnings = self.find(question)
        yield Retrieved(question, hits)
        if self.chain is None:
            answer = self.extract(words, hits, self.lookup)
            yield TextDelta(answer.text)
        else:
            answer = yield from self.chain.run({"question": question, "documents": hits})
            answer = replace(answer, citations=list(self._placed(answer.citations)))
        return replace(answer, warnings=[*answer.warnings, *warnings])

    def _placed(self, citations: Sequence[Citation]) -> Iterator[Citation]:
        documents = {source: self.lookup(source) for source in {c.source for c in citations}}
        for citation in citations:
            exact = citation.status in ("quoted", "inferred")
            yield checked(citation, documents[citation.source]) if exact else citation
