"""Keeps a chain's prompts within the window, and packs less if the server says they were not."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, Protocol, TypeVar

from ragkit.chains.passages import NumberedPassage, number_passages, split_passage
from ragkit.core.errors import ContextWindowError, LimitError
from ragkit.core.events import Notice, Retrying, Run
from ragkit.core.messages import PromptValue, Reply
from ragkit.core.tokens import estimate_tokens
from ragkit.llms import Model
from ragkit.llms.requests import Style
from ragkit.prompts import Prompt


class Shown(Protocol):
    def shown(self, style: Style) -> str: ...


T = TypeVar("T")
S = TypeVar("S", bound=Shown)

_REPACKS = 6
_SHRINK = 0.6
_SMALLEST_PASSAGE = 16  # tokens
_SMALL_MODEL_REPLY = 256  # such a model may otherwise go on until the window is full


class PromptBudget:
    """One try of one run: the model, the tokens that a prompt may have, and the run's values."""

    def __init__(self, model: Model, room: int, values: Mapping[str, Any]) -> None:
        self.model, self.style, self.room, self.values = model, model.style, room, values
        self.said: list[bool] = []  # whether each reply had any text
        self.refused: list[int] = []  # the sizes of the prompts that overflowed

    def fill(self, prompt: Prompt, items: Sequence[Shown], **values: str) -> PromptValue:
        context = "\n\n".join(item.shown(self.style) for item in items)
        return prompt.for_model(self.model).invoke({**self.values, "context": context, **values})

    def ask(self, prompt: Prompt, items: Sequence[Shown], **values: str) -> Run[Reply]:
        filled = self.fill(prompt, items, **values)
        try:
            reply = yield from self.model.run(filled)
        except ContextWindowError:
            self.refused.append(self.model.count_prompt(filled))
            raise
        self.said.append(bool(reply.text.strip()))
        if not reply.text.strip():
            yield Notice(f"A reply of {self.model.name} was empty, so its passages went unread.")
        return reply

    def fits(self, prompt: Prompt, items: Sequence[Shown], spare: int = 0, **values: str) -> bool:
        filled, room = self.fill(prompt, items, **values), self.room - spare
        size = len(filled.to_string().encode())
        if size + 64 <= room and not self.model.options.tools:  # a token is at least a byte
            return True
        return size <= 32 * room and self.model.count_prompt(filled) <= room

    def leading(self, prompt: Prompt, items: Sequence[Shown], spare: int = 0, **values: str) -> int:
        """How many of the first items fit. It counts few times, as a count may be a request."""

        def too_many(count: int) -> bool:
            return not self.fits(prompt, items[:count], spare, **values)

        enough, bound = 0, 1
        while bound <= len(items) and not too_many(bound):
            enough, bound = bound, bound * 4
        counts = range(enough + 1, min(bound, len(items) + 1))
        return enough + bisect_left(counts, True, key=too_many)

    def groups(
        self, prompt: Prompt, items: Sequence[S], spare: int = 0, **values: str
    ) -> list[list[S]]:
        """The items in order, in as few prompts as hold them. Each must fit by itself."""
        groups, rest = [], list(items)
        while rest:
            count = max(self.leading(prompt, rest, spare, **values), 1)
            groups.append(rest[:count])
            rest = rest[count:]
        return groups

    def calls(
        self, prompt: Prompt, passages: Sequence[NumberedPassage], spare: int = 0, **values: str
    ) -> list[list[NumberedPassage]]:
        """A group for each document or hit, or as many as it needs."""
        origins = (list(same) for _, same in groupby(passages, lambda passage: passage.origin))
        return [group for same in origins for group in self.groups(prompt, same, spare, **values)]

    def sized(
        self, prompt: Prompt, passages: Sequence[NumberedPassage], spare: int = 0, **values: str
    ) -> list[NumberedPassage]:
        """The passages with their numbers, each cut up until it fits by itself."""
        widest = [NumberedPassage(p.hit, p.origin, 99_999) for p in passages]

        def fitted(passage: NumberedPassage) -> list[NumberedPassage]:
            if self.fits(prompt, [passage], spare, **values):
                return [passage]
            free = self.room - spare - self.model.count_prompt(self.fill(prompt, [], **values))
            sample = passage.text[:4000]
            estimated = estimate_tokens(sample) / max(self.model.count_tokens(sample), 1)
            size = int(min((free - 32) * estimated, 0.8 * estimate_tokens(passage.text)))
            if size < _SMALLEST_PASSAGE:
                raise LimitError(
                    f"The prompt and the reply leave no room for a passage in the window of "
                    f"{self.model.name}. Shorten the question or the prompt, lower max_tokens, "
                    "or use a larger window (context_window=)."
                )
            return [piece for part in split_passage(passage, size) for piece in fitted(part)]

        return number_passages(piece for passage in widest for piece in fitted(passage))


def retry_on_overflow(
    model: Model, values: Mapping[str, Any], work: Callable[[PromptBudget], Run[T]]
) -> Run[T]:
    """Do the work, and if a prompt overflows after all, do it again with smaller ones."""
    model = _reined_in(model)
    room = model.prompt_room
    for _ in range(_REPACKS):
        budget = PromptBudget(model, room, values)
        try:
            return (yield from work(budget))
        except ContextWindowError as error:
            room = int(min([room, *budget.refused]) * _SHRINK)
            yield Retrying(f"{error} Packing at most {room:,} tokens.")
    return (yield from work(PromptBudget(model, room, values)))


def _reined_in(model: Model) -> Model:
    if model.style == "chat":
        return model
    options = model.options
    return model.bind(
        max_tokens=options.max_tokens or min(model.reply_room, _SMALL_MODEL_REPLY),
        temperature=options.temperature or 0,
        stop=[*options.stop, *(["\nQuestion:", '\n"""'] if model.style == "completion" else [])],
    )
