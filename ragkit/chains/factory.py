"""The combine chain that a name stands for."""

from collections.abc import Callable
from typing import Literal

from ragkit.chains.combine.base import CombineChain
from ragkit.chains.combine.map_reduce import MapReduceChain, StuffOrMapReduceChain
from ragkit.chains.combine.map_rerank import MapRerankChain
from ragkit.chains.combine.refine import RefineChain
from ragkit.chains.combine.stuff import StuffChain
from ragkit.core.errors import ConfigError
from ragkit.llms import Model
from ragkit.llms.factory import ModelChoice, as_model

ChainChoice = Literal["stuff", "map-reduce", "refine", "map-rerank"] | CombineChain

_CHAINS: dict[str | None, Callable[[Model], CombineChain]] = {
    None: lambda model: StuffOrMapReduceChain(StuffChain(model), MapReduceChain(model)),
    "stuff": StuffChain,
    "map-reduce": MapReduceChain,
    "refine": RefineChain,
    "map-rerank": MapRerankChain,
}


def get_chain(chain: ChainChoice | None, model: ModelChoice | None) -> CombineChain | None:
    """Return the chain to answer with, or None if no language model is to be used."""
    if chain is None and model is None:
        return None
    if isinstance(chain, CombineChain):
        if model is not None:
            raise ConfigError("That chain has its model already. Leave model= out.")
        return chain
    if chain not in _CHAINS:
        raise ConfigError(f"chain is stuff, map-reduce, refine or map-rerank, not {chain!r}.")
    if model is None:
        raise ConfigError(f"The {chain} chain needs a model. Name one with model=, or --model.")
    return _CHAINS[chain](as_model(model))
