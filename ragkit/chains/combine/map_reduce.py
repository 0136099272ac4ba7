"""The map-reduce chain: a note on each document, and one answer from the notes."""

from collections.abc import Sequence
from typing import Any

from ragkit.chains.combine.base import CombineChain, CombineResult, resolve_prompt
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.calls import ask, stream_answer
from ragkit.chains.combine.notes import Note, make_note
from ragkit.chains.combine.replies import NOTHING_FOUND
from ragkit.chains.combine.stuff import StuffChain
from ragkit.chains.passages import NumberedPassage, number_passages
from ragkit.core.errors import LimitError
from ragkit.core.events import Run
from ragkit.core.runs import run_parallel
from ragkit.llms.factory import ModelChoice
from ragkit.prompts import Prompt

# A round must leave the notes at most this share of their size, which bounds the calls of all
# rounds at five times those of the first.
_MAX_COLLAPSED_SHARE = 0.8
_STUFF_MARGIN_TOKENS = 8


class MapReduceChain(CombineChain):
    """A chain that takes a note on each document in parallel, and then answers from the notes.

    Notes that do not fit one call are merged in rounds until they do. The chain takes
    `{"question": ..., "documents": [...]}` or, with a retriever, just the question.

    Args:
        model: The language model, or its name.
        retriever: A retriever, step or function that finds the documents for a question.
        map_prompt: The prompt for a note, with passages as its `{context}`. By default, the
            built-in `answer-map`.
        reduce_prompt: The prompt that merges notes, which are its `{context}`. By default, the
            built-in `answer-reduce`.
        concurrency: The most calls to make at once. By default, the model's own limit, or 8.

    Raises:
        ConfigError: A prompt does not use `{context}`, or `concurrency` is under 1.
    """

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
        self.map_prompt = resolve_prompt(map_prompt, "answer-map")
        self.reduce_prompt = resolve_prompt(reduce_prompt, "answer-reduce")

    def combine(
        self, budget: PromptBudget, passages: Sequence[NumberedPassage]
    ) -> Run[CombineResult]:
        """Take the notes, collapse them until one call holds them all, and stream the answer."""
        passages = budget.sized(self.map_prompt, passages)
        groups = budget.pack_by_origin(self.map_prompt, passages)
        notes = yield from self._take_notes(budget, self.map_prompt, groups)
        while notes and not budget.fits(self.reduce_prompt, notes):
            notes = yield from self._collapse(budget, notes)
        if not notes:
            return CombineResult(NOTHING_FOUND, passages)
        reply = yield from stream_answer(ask(budget, self.reduce_prompt, notes))
        return CombineResult(reply, passages)

    def _collapse(self, budget: PromptBudget, notes: Sequence[Note]) -> Run[list[Note]]:
        """Merge the notes for one round, and raise LimitError if they do not shrink."""
        if all(budget.fits(self.reduce_prompt, [note]) for note in notes):
            groups = budget.pack(self.reduce_prompt, notes)
            merged = yield from self._take_notes(budget, self.reduce_prompt, groups)
            if _total_length(merged) <= _MAX_COLLAPSED_SHARE * _total_length(notes):
                return merged
        raise LimitError(
            f"The notes that {budget.model.name} writes are too long to combine in its window, and "
            "do not shrink. Cap them with max_tokens=, or use a larger window (context_window=)."
        )

    def _take_notes(
        self,
        budget: PromptBudget,
        prompt: Prompt,
        groups: Sequence[Sequence[NumberedPassage | Note]],
    ) -> Run[list[Note]]:
        """Ask for a note on each group, and drop those that say nothing."""
        calls = (ask(budget, prompt, group) for group in groups)
        replies = yield from run_parallel(calls, self.concurrency)
        return [make_note(budget, reply) for reply in replies if reply.informative]


class StuffOrMapReduceChain(CombineChain):
    """The default chain, which stuffs if all the passages fit, and else uses map-reduce."""

    def __init__(self, stuff: StuffChain, map_reduce: MapReduceChain) -> None:
        super().__init__(stuff.model)
        self._stuff = stuff
        self._map_reduce = map_reduce

    def combine(
        self, budget: PromptBudget, passages: Sequence[NumberedPassage]
    ) -> Run[CombineResult]:
        if budget.fits(self._stuff.prompt, number_passages(passages), _STUFF_MARGIN_TOKENS):
            return self._stuff.combine(budget, passages)
        return self._map_reduce.combine(budget, passages)


def _total_length(notes: Sequence[Note]) -> int:
    return sum(len(note.shown("chat")) for note in notes)
