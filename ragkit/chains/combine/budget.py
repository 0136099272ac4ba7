"""Keeping a chain's prompts within the window, and packing less after an overflow."""

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Protocol, TypeVar

from ragkit.answering.yes_no import asks_yes_or_no
from ragkit.chains.passages import NumberedPassage, number_passages, split_passage
from ragkit.core.errors import ContextWindowError, LimitError
from ragkit.core.events import Notice, Retrying, Run
from ragkit.core.messages import PromptValue, Reply
from ragkit.core.tokens import estimate_tokens
from ragkit.llms import Model
from ragkit.llms.requests import Style
from ragkit.llms.schemas import JsonSchema
from ragkit.prompts import Prompt


class ContextItem(Protocol):
    """A passage or a note, which goes into a prompt's `{context}`."""

    @property
    def text(self) -> str: ...

    def shown(self, style: Style) -> str:
        """Return the item as a model of this style is shown it."""

    def shown_briefly(self) -> str:
        """Return the item in as few tokens as tell where it is from."""


T = TypeVar("T")
Item = TypeVar("Item", bound=ContextItem)
Replies = dict[bytes, Reply]

_MAX_RETRIES = 10  # These reach from a window of 128,000 tokens down to one of 1,000.
_RETRY_SHRINK = 0.6  # the room of each retry, as a share of the prompt that overflowed

IS_SECOND_TRY = "is_second_try"
"""Among a run's values, this says that the model has declined the question once."""

_CHAT_TEMPLATE_TOKENS = 64  # allowed for what a model wraps around the messages
_MAX_BYTES_PER_TOKEN = 32
_FORM_TOKENS = 200  # for a constrained reply's JSON and its two quotes of up to 300 characters

# One paragraph or list, or the decline alone. A small model would follow either with its reasons.
_BRIEF_GRAMMAR = r"""start: "UNKNOWN" | TEXT
TEXT: /([^\n]|:\n+|\n[-*0-9])+\n?/ & ~/UNKNOWN(?s:.*)/"""

_WIDEST_NUMBER = 99_999  # stands in for a passage's number until that is known
_DELIMITER_TOKENS = 32  # allowed for the tags around a passage
_SAMPLE_CHARS = 4000  # of a passage, to compare the estimate of its tokens with the model's count
_MAX_PIECE_SHARE = 0.8  # of the passage that is split, so that each split makes progress
_MIN_PIECE_TOKENS = 16


class PromptBudget:
    """The room of one attempt at a run, which fills and sizes its prompts and makes its calls.

    In its methods, `reserve` is a number of tokens to leave free, and `values` are more values for
    the prompt.

    Args:
        model: The model to count tokens with, and to call.
        room: The most tokens that a prompt may have.
        values: The values that every prompt of the run gets.
        finished: The replies so far, by prompt. A call that is among them is not made again.
    """

    def __init__(
        self, model: Model, room: int, values: Mapping[str, Any], finished: Replies | None = None
    ) -> None:
        self._finished = {} if finished is None else finished
        self._reusable = dict(self._finished)
        self.model = model
        self.style = model.style
        self.room = room
        self.values = values
        self.is_summary = "question" not in values
        self.is_english = True  # whether the question and the best passage are
        self.received_text = False  # whether any reply had some text
        self.overflow_sizes: list[int] = []  # the tokens of each prompt that the server refused

    def brief_wording(self, prompt: Prompt) -> Prompt | None:
        """Return the prompt's wording for a chat model that cannot quote, if this is one."""
        if self.is_summary or self.style != "chat" or not self.model._is_constrained:
            return None
        if not self.is_english:  # Its plain sentences would mix in English, and decline falsely.
            return None
        name = "brief_second_try" if self.values.get(IS_SECOND_TRY) else "brief"
        name = "brief_yes_no" if asks_yes_or_no(self.values["question"]) else name
        return prompt._wording(name) or prompt._wording("brief")

    def is_constrained(self, prompt: Prompt) -> bool:
        """Return whether the reply to this prompt is held to a schema."""
        has_wording = prompt._wording("constrained") is not None
        return self.model._is_constrained and has_wording and not self.brief_wording(prompt)

    def form_tokens(self, prompt: Prompt) -> int:
        """Return the tokens that a constrained reply gets on top of the user's `max_tokens`.

        Its quotes come first, and would use up a short cap before the answer began.
        """
        has_users_cap = self.model.options.max_tokens and not self.model._has_default_cap
        return _FORM_TOKENS if has_users_cap and self.is_constrained(prompt) else 0

    def fill(self, prompt: Prompt, items: Sequence[ContextItem], **values: str) -> PromptValue:
        """Fill the prompt, with the items as its `{context}`."""
        if chosen := self.brief_wording(prompt):
            shown = (item.shown_briefly() for item in items)
        elif self.model._is_constrained and (chosen := prompt._wording("constrained")):
            shown = (item.shown("chat") for item in items)
        else:
            chosen, shown = prompt.for_model(self.model), (item.shown(self.style) for item in items)
        return chosen.invoke({**self.values, "context": "\n\n".join(shown), **values})

    def ask(
        self,
        prompt: Prompt,
        items: Sequence[ContextItem],
        schema: JsonSchema | None = None,
        /,
        **values: str,
    ) -> Run[Reply]:
        """Call the model with the filled prompt, and record an overflow or an empty reply."""
        model, filled = self.model, self.fill(prompt, items, **values)
        if schema:
            cap = model.reply_room + self.form_tokens(prompt)
            model = model.bind(max_tokens=cap)._held_to(schema=schema)
        elif self.brief_wording(prompt) and model._traits().enforces == "grammar":
            model = model._held_to(grammar=_BRIEF_GRAMMAR)
        key = hashlib.sha256(filled.to_string().encode()).digest()
        try:
            reply = self._reusable.get(key) or (yield from model.run(filled))
        except ContextWindowError:
            self.overflow_sizes.append(self.model.count_prompt(filled))
            raise
        if reply.text.strip():
            self.received_text, self._finished[key] = True, reply
        else:
            yield Notice(f"A reply of {self.model.name} was empty, so its passages went unread.")
        return reply

    def fits(
        self, prompt: Prompt, items: Sequence[ContextItem], reserve: int = 0, **values: str
    ) -> bool:
        """Return whether the filled prompt fits. Tokens are counted only if bytes cannot tell."""
        filled = self.fill(prompt, items, **values)
        room = self.room - reserve - self.form_tokens(prompt)
        size = len(filled.to_string().encode())
        if size + _CHAT_TEMPLATE_TOKENS <= room and not self.model.options.tools:
            return True  # a token is at least a byte
        return size <= _MAX_BYTES_PER_TOKEN * room and self.model.count_prompt(filled) <= room

    def count_fitting(
        self, prompt: Prompt, items: Sequence[ContextItem], reserve: int = 0, **values: str
    ) -> int:
        """Return how many of the first items fit in one prompt.

        The search is exponential, as each count of tokens may be a request to a server.
        """

        def too_many(count: int) -> bool:
            return not self.fits(prompt, items[:count], reserve, **values)

        known_to_fit, bound = 0, 1
        while bound <= len(items) and not too_many(bound):
            known_to_fit, bound = bound, bound * 4
        untried = range(known_to_fit + 1, min(bound, len(items) + 1))
        return known_to_fit + bisect_left(untried, True, key=too_many)

    def pack(
        self, prompt: Prompt, items: Sequence[Item], reserve: int = 0, **values: str
    ) -> list[list[Item]]:
        """Group the items, in order, into as few prompts as hold them. Each must fit by itself."""
        groups, rest = [], list(items)
        while rest:
            count = max(self.count_fitting(prompt, rest, reserve, **values), 1)
            groups.append(rest[:count])
            rest = rest[count:]
        return groups

    def pack_by_origin(
        self, prompt: Prompt, passages: Sequence[NumberedPassage], reserve: int = 0, **values: str
    ) -> list[list[NumberedPassage]]:
        """Group the passages into one prompt for each document or hit, or as many as it needs."""
        groups = []
        for _, same_origin in groupby(passages, lambda passage: passage.origin):
            groups += self.pack(prompt, list(same_origin), reserve, **values)
        return groups

    def sized(
        self, prompt: Prompt, passages: Sequence[NumberedPassage], reserve: int = 0, **values: str
    ) -> list[NumberedPassage]:
        """Split each passage until its pieces fit the prompt by themselves, and number them all."""

        def split(passage: NumberedPassage) -> list[NumberedPassage]:
            if self.fits(prompt, [passage], reserve, **values):
                return [passage]
            empty = self.model.count_prompt(self.fill(prompt, [], **values))
            free = self.room - reserve - self.form_tokens(prompt) - empty
            parts = split_passage(passage, self._piece_size(passage.text, free))
            return [piece for part in parts for piece in split(part)]

        unnumbered = [replace(p, number=_WIDEST_NUMBER) for p in passages]
        return number_passages(piece for passage in unnumbered for piece in split(passage))

    def _piece_size(self, text: str, free_tokens: int) -> int:
        """Return the size to split a text at, in estimated tokens, given the model's free ones."""
        sample = text[:_SAMPLE_CHARS]
        estimate_ratio = estimate_tokens(sample) / max(self.model.count_tokens(sample), 1)
        available = (free_tokens - _DELIMITER_TOKENS) * estimate_ratio
        size = int(min(available, _MAX_PIECE_SHARE * estimate_tokens(text)))
        if size < _MIN_PIECE_TOKENS:
            raise LimitError(
                f"The prompt and the reply leave no room for a passage in the window of "
                f"{self.model.name}. Shorten the question or the prompt, lower max_tokens, "
                "or use a larger window (context_window=)."
            )
        return size


def retry_on_overflow(
    model: Model,
    values: Mapping[str, Any],
    work: Callable[[PromptBudget], Run[T]],
    finished: Replies | None = None,
) -> Run[T]:
    """Do the work, and if a prompt overflows after all, do it again with a smaller budget."""
    model, finished = _constrain(model), {} if finished is None else finished
    room = model.prompt_room
    for _ in range(_MAX_RETRIES):
        budget = PromptBudget(model, room, values, finished)
        try:
            return (yield from work(budget))
        except ContextWindowError as error:
            too_large = min([room, *budget.overflow_sizes])
            has_learned = model.prompt_room < too_large  # The refusal told the window.
            room = model.prompt_room if has_learned else int(too_large * _RETRY_SHRINK)
            yield Retrying(f"{error} Packing at most {room:,} tokens.")
    return (yield from work(PromptBudget(model, room, values, finished)))


def _constrain(model: Model) -> Model:
    """Hold a small or completion model to short, greedy replies, unless the user set otherwise."""
    options = model.options
    if model.style == "chat" and not model._is_constrained:
        return model
    stop = list(options.stop)
    if model.style == "completion" and not model._is_constrained:
        stop += ["\nQuestion:", '\n"""']
    return model._with_short_replies().bind(temperature=options.temperature or 0, stop=stop)
