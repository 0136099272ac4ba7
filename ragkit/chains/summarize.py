"""Summaries of any length of text, by the same strategies as answers."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from ragkit.chains.combine.base import CombineChain, chosen
from ragkit.chains.combine.map_reduce import FittingChain, MapReduceChain
from ragkit.chains.combine.refine import RefineChain
from ragkit.chains.combine.stuff import StuffChain
from ragkit.chains.passages import PassageInput, as_passages
from ragkit.core.answers import Answer
from ragkit.core.errors import ConfigError
from ragkit.core.events import Run
from ragkit.core.runnable import Runnable
from ragkit.core.runs import UsageTracker
from ragkit.llms.factory import ModelChoice, as_model
from ragkit.prompts import Prompt


class SummarizeChain(Runnable[Iterable[PassageInput] | PassageInput, Answer]):
    """Takes documents, and gives one cited summary. Each call holds as many passages as fit."""

    def __init__(
        self,
        model: ModelChoice,
        *,
        chain: Literal["stuff", "map-reduce", "refine"] | None = None,
        prompt: Prompt | str | None = None,
        reduce_prompt: Prompt | str | None = None,
        refine_prompt: Prompt | str | None = None,
        concurrency: int | None = None,
    ) -> None:
        model, prompt = as_model(model), chosen(prompt, "summary")
        stuff = StuffChain(model, prompt=prompt)
        map_reduce = MapReduceChain(
            model,
            map_prompt=prompt,
            reduce_prompt=chosen(reduce_prompt, "summary-reduce"),
            concurrency=concurrency,
        )
        refine_prompt = chosen(refine_prompt, "summary-refine", "answer")
        chains: dict[str | None, CombineChain] = {
            None: FittingChain(stuff, map_reduce),
            "stuff": stuff,
            "map-reduce": map_reduce,
            "refine": RefineChain(model, prompt=prompt, refine_prompt=refine_prompt),
        }
        if chain not in chains:
            raise ConfigError(f"A summary's chain is stuff, map-reduce or refine, not {chain!r}.")
        self._chain = chains[chain]

    def run(self, documents: Iterable[PassageInput] | PassageInput, /) -> Run[Answer]:
        if not (passages := as_passages(documents)):
            raise ConfigError("There is no text to summarise.")
        as_one = [replace(passage, origin=0) for passage in passages]
        return (yield from self._chain.conclude(as_one, {}, UsageTracker()))
