"""What a server answers from, and with which models. No request has a say in these."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ragkit.chains.combine.base import CombineChain
from ragkit.core.answers import Answer, Hit
from ragkit.core.runnable import Runnable
from ragkit.core.turns import TurnInput
from ragkit.library import Library

_ANY_QUESTION = "What is this about?"


@dataclass(frozen=True)
class ServerConfig:
    """`searching` holds the arguments of a search that a request has not given."""

    library: Library
    chain: CombineChain | None
    searching: Mapping[str, Any]
    verbose: bool

    def qa(self, **searching: Any) -> Runnable[TurnInput, Answer]:
        qa = self.library.qa(chain=self.chain, **{**self.searching, **searching})
        return qa.verbose() if self.verbose else qa

    def retriever(self, **searching: Any) -> Runnable[str, list[Hit]]:
        return self.library.retriever(**{**self.searching, **searching})

    def warm(self) -> None:
        """Load what a question needs. A language model is asked only for its window."""
        if self.chain is None:
            self.library.ask(_ANY_QUESTION, **self.searching)
        else:
            self.retriever().invoke(_ANY_QUESTION)
            _ = self.chain.model.context_window
