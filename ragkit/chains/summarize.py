"""Summaries of any length of text, by the same strategies that answer questions."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from ragkit.answering.checks import check_draft
from ragkit.chains.combine.base import CombineChain, resolve_prompt
from ragkit.chains.combine.map_reduce import MapReduceChain, StuffOrMapReduceChain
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
    """A chain that writes one cited summary of documents, with as many in each call as fit.

    Args:
        model: The language model, or its name.
        chain: The strategy. By default it is stuff if the text fits, and else map-reduce.
        prompt: The prompt that summarises passages, which it gets as `{context}`.
        reduce_prompt: The prompt by which map-reduce joins its summaries.
        refine_prompt: The prompt by which refine updates its `{answer}`.
        concurrency: The most calls to make at once.

    Raises:
        ConfigError: `chain` is unknown, or a prompt lacks a variable that it needs.
    """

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
        model, prompt = as_model(model), resolve_prompt(prompt, "summary")
        stuff = StuffChain(model, prompt=prompt)
        map_reduce = MapReduceChain(
            model,
            map_prompt=prompt,
            reduce_prompt=resolve_prompt(reduce_prompt, "summary-reduce"),
            concurrency=concurrency,
        )
        refine_prompt = resolve_prompt(refine_prompt, "summary-refine", "answer")
        chains: dict[str | None, CombineChain] = {
            None: StuffOrMapReduceChain(stuff, map_reduce),
            "stuff": stuff,
            "map-reduce": map_reduce,
            "refine": RefineChain(model, prompt=prompt, refine_prompt=refine_prompt),
        }
        if chain not in chains:
            raise ConfigError(f"A summary's chain is stuff, map-reduce or refine, not {chain!r}.")
        self._chain = chains[chain]

    def run(self, documents: Iterable[PassageInput] | PassageInput, /) -> Run[Answer]:
        """Summarise documents, yielding events on the way."""
        if not (passages := as_passages(documents)):
            raise ConfigError("There is no text to summarise.")
        as_one = [replace(passage, origin=0) for passage in passages]
        tracker = UsageTracker()
        draft, hits = yield from tracker.watch(self._chain.draft(as_one, {}))
        return check_draft(draft, hits, tracker)
