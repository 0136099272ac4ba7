"""This module holds what a server answers from, and with which models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ragkit.chains.combine.base import CombineChain
from ragkit.core.answers import Answer, Hit
from ragkit.core.runnable import Runnable
from ragkit.core.turns import TurnInput
from ragkit.library import Library

_WARM_UP_QUESTION = "What is this about?"


@dataclass(frozen=True)
class ServerConfig:
    """The configuration is fixed when the server starts: no request picks a library or a model.

    `search_defaults` holds the search arguments to use where a request gives none.
    """

    library: Library
    chain: CombineChain | None
    search_defaults: Mapping[str, Any]
    verbose: bool

    def qa(self, *, exact: bool = False, **overrides: Any) -> Runnable[TurnInput, Answer]:
        """Return the step that answers a question, with a request's own search arguments."""
        options = {"where": None, **self.search_defaults, **overrides}
        qa = self.library._answer_pipeline(
            model=None, chain=self.chain, rewrite=None, exact=exact, **options
        )
        return qa.verbose() if self.verbose else qa

    def retriever(self, **overrides: Any) -> Runnable[str, list[Hit]]:
        """Return the step that searches, with a request's own search arguments."""
        return self.library.retriever(**{**self.search_defaults, **overrides})

    def warm_up(self) -> None:
        """Load the models that every question needs. A language model is not called."""
        if self.chain is None or self.chain.model._is_auto:
            self.library.ask(_WARM_UP_QUESTION, **self.search_defaults)
        else:
            self.retriever().invoke(_WARM_UP_QUESTION)
            self.chain.model._load()
