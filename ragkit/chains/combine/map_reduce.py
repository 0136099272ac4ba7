"""A note on each document, side by side. Notes merge in rounds, until one call holds them all."""

from collections.abc import Sequence
from typing import Any

from ragkit.chains.combine.base import CombineChain, Outcome, chosen, is_empty
from ragkit.chains.combine.budget import PromptBudget, Shown
from ragkit.chains.combine.notes import Note, note_on
from ragkit.chains.combine.replies import SIGNAL_LENGTH, aloud, is_signal
from ragkit.chains.combine.stuff import StuffChain
from ragkit.chains.passages import NumberedPassage, number_passages
from ragkit.core.answers import NOT_FOUND
from ragkit.core.errors import LimitError
from ragkit.core.events import Run
from ragkit.core.runs import run_parallel
from ragkit.llms.factory import ModelChoice
from ragkit.prompts import Prompt

_LEAST_SHRINKING = 0.8  # which bounds the calls of all rounds at five times those of the first
_LEAST_OF_BEST = 0.05  # relevance


class MapReduceChain(CombineChain):
    def __init__(
        self,
        model: ModelChoice,
        retriever: Any = None,
        *,
        map_prompt: Prompt | str | None = None,
        reduce_prompt: Prompt | str | None = None,
        concurrency: int | None = None,
    ) -> None:
        super().__init__(model, retriever, concurrency=concurrency)
        self.map_prompt = chosen(map_prompt, "answer-map")
        self.reduce_prompt = chosen(reduce_prompt, "answer-reduce")

    def combine(self, budget: PromptBudget, passages: Sequence[NumberedPassage]) -> Run[Outcome]:
        passages = budget.sized(self.map_prompt, passages)
        calls = budget.calls(self.map_prompt, _worth_a_note(budget, passages))
        notes = yield from self._notes(budget, self.map_prompt, calls, calls)
        while notes and not budget.fits(self.reduce_prompt, notes):
            notes = yield from self._collapse(budget, notes)
        if not notes:
            return Outcome(NOT_FOUND, passages, ())
        reply = yield from aloud(budget.ask(self.reduce_prompt, notes), is_signal, SIGNAL_LENGTH)
        return Outcome(reply.text, passages, _behind(notes))

    def _collapse(self, budget: PromptBudget, notes: Sequence[Note]) -> Run[list[Note]]:
        if all(budget.fits(self.reduce_prompt, [note]) for note in notes):
            groups = budget.groups(self.reduce_prompt, notes)
            fewer = yield from self._notes(
                budget, self.reduce_prompt, groups, [*map(_behind, groups)]
            )
            if _size(fewer) <= _LEAST_SHRINKING * _size(notes):
                return fewer
        raise LimitError(
            f"The notes that {budget.model.name} writes are too long to combine in its window, and "
            "do not shrink. Cap them with max_tokens=, or use a larger window (context_window=)."
        )

    def _notes(
        self,
        budget: PromptBudget,
        prompt: Prompt,
        groups: Sequence[Sequence[Shown]],
        sources: Sequence[Sequence[NumberedPassage]],
    ) -> Run[list[Note]]:
        replies = yield from run_parallel((budget.ask(prompt, g) for g in groups), self.concurrency)
        return [
            note_on(budget, reply.text, passages)
            for reply, passages in zip(replies, sources, strict=True)
            if not is_empty(budget, reply.text)
        ]


class FittingChain(CombineChain):
    """Stuff if all the passages fit, and else map-reduce."""

    def __init__(self, stuff: StuffChain, map_reduce: MapReduceChain) -> None:
        super().__init__(stuff.model)
        self._stuff, self._map_reduce = stuff, map_reduce

    def combine(self, budget: PromptBudget, passages: Sequence[NumberedPassage]) -> Run[Outcome]:
        fit = budget.fits(self._stuff.prompt, number_passages(passages), spare=8)
        return (self._stuff if fit else self._map_reduce).combine(budget, passages)


def _worth_a_note(
    budget: PromptBudget, passages: Sequence[NumberedPassage]
) -> Sequence[NumberedPassage]:
    """Shown only an irrelevant passage, a small model makes an answer up, and that is its note."""
    if budget.style != "small":
        return passages
    least = _LEAST_OF_BEST * max((passage.hit.relevance or 0 for passage in passages), default=0)
    return [p for p in passages if p.hit.relevance is None or p.hit.relevance >= least]


def _behind(notes: Sequence[Note]) -> list[NumberedPassage]:
    return [passage for note in notes for passage in note.passages]


def _size(notes: Sequence[Note]) -> int:
    return sum(len(note.shown("chat")) for note in notes)
