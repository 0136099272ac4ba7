"""This module holds what a server answers from, and with which models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ragkit.chains.combine.base import CombineChain
from ragkit.core.answers import Answer, Hit
from ragkit.core.errors import ConfigError
from ragkit.core.runnable import Runnable
from ragkit.core.turns import TurnInput
from ragkit.library import Library

_WARM_UP_QUESTION = "What is this about?"


@dataclass(frozen=True)
class ServerConfig:
    """The configuration is fixed when the server starts: no request picks a library or a model.

    `search_defaults` holds the search arguments to use where a request gives none. `spare_chain`
    answers in place of code only when a request asks for a model.
    """

    library: Library
    chain: CombineChain | None
    search_defaults: Mapping[str, Any]
    verbose: bool
    spare_chain: CombineChain | None = None

    def chain_for(self, use_model: bool | None) -> CombineChain | None:
        """Return the chain that a request asks for, or None if code is to answer."""
        if not use_model:
            return self.chain if use_model is None else None
        if chain := self.chain or self.spare_chain:
            return chain
        raise ConfigError("This server has no language model. Start it with --model auto.")

    def qa(
        self, *, exact: bool = False, use_model: bool | None = None, **overrides: Any
    ) -> Runnable[TurnInput, Answer]:
        """Return the step that answers a question, with a request's own search arguments."""
        options = {"where": None, **self.search_defaults, **overrides}
        qa = self.library._answer_pipeline(
            model=None, chain=self.chain_for(use_model), rewrite=None, exact=exact, **options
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
