"""A memory policy picks what a model sees of the log, and never changes the log."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from itertools import accumulate

from ragkit.core.errors import ContextWindowError, ModelError, require_count
from ragkit.core.events import Run
from ragkit.core.messages import Message, MessageLike, as_messages, content, format_message
from ragkit.core.runnable import Runnable, Transform
from ragkit.core.runs import without_streaming
from ragkit.core.tokens import estimate_tokens
from ragkit.llms.factory import ModelChoice, as_model
from ragkit.loaders.splitters.packing import SizeLimit, pack
from ragkit.memory.history import History
from ragkit.prompts import Prompt
from ragkit.prompts.hub import built_in_prompt
from ragkit.prompts.templates import as_prompt

Messages = Sequence[MessageLike]
Policy = Callable[[list[Message]], Sequence[Message]]

_TOKENS_PER_MESSAGE = 8
_FIRST_READ = 32
_MAX_CACHED_SUMMARIES = 4096


class KeepNewest(Transform[Messages, list[Message]]):
    """This policy keeps the system messages, and the newest others that fit a budget."""

    def __init__(self, budget: int, cost: Callable[[Message], int], *, counts_system: bool) -> None:
        self._budget, self._cost, self._counts_system = budget, cost, counts_system

    def __call__(self, messages: Messages) -> list[Message]:
        return self._apply(messages)

    def _read(self, history: History) -> list[Message]:
        """Apply the policy to a stored session, reading no more of it than may be kept."""
        count = _FIRST_READ
        while True:
            tail = history._tail(count)
            messages = [*tail.earlier_system, *tail.messages]
            system, units = _group_messages(messages)
            kept = self._apply(messages)
            if count >= tail.length or len(kept) < len(system) + sum(map(len, units)):
                return kept
            count *= 4

    def _apply(self, messages: Messages, /) -> list[Message]:
        system, units = _group_messages(messages)
        left = self._budget
        if self._counts_system:
            left -= sum(map(self._cost, system))
        kept: list[Message] = []
        for unit in reversed(units):
            if (left := left - sum(map(self._cost, unit))) < 0:
                break
            kept[:0] = unit
        return [*system, *kept]


class Window(KeepNewest):
    """This policy keeps the newest messages, and every system message.

    Args:
        messages: The most messages to keep. A tool call stays or goes with its results.
    """

    def __init__(self, messages: int) -> None:
        require_count("messages", messages, least=0)
        super().__init__(messages, lambda message: 1, counts_system=False)


class TokenBudget(KeepNewest):
    """This policy keeps the newest messages that fit a budget, and every system message.

    Args:
        tokens: The budget, which counts tool arguments too.
        count_tokens: The counter. The default is an estimate, and `model.count_tokens` is exact.
    """

    def __init__(self, tokens: int, count_tokens: Callable[[str], int] = estimate_tokens) -> None:
        require_count("tokens", tokens, least=0)

        def cost(message: Message) -> int:
            return count_tokens(content(message)) + _TOKENS_PER_MESSAGE

        super().__init__(tokens, cost, counts_system=True)


class RunningSummary(Runnable[Messages, list[Message]]):
    """This policy keeps the newest messages, after a summary of the rest.

    Each summary is built on the one before, which is found by a hash of the messages that it
    covers. Sessions may therefore share a policy, and after a restart the first turn summarises
    anew.

    Args:
        model: The model that writes the summary, or its name.
        keep: The number of messages to keep whole.
        prompt: A prompt with `{summary}` and `{lines}`. By default, the built-in `chat-summary`.
    """

    def __init__(
        self, model: ModelChoice, *, keep: int = 6, prompt: Prompt | str | None = None
    ) -> None:
        self._model, self._window = as_model(model), Window(keep)
        self._prompt = built_in_prompt("chat-summary") if prompt is None else as_prompt(prompt)
        self._summaries: dict[bytes, str] = {}
        self._lock = threading.Lock()

    @property
    def generates(self) -> bool:
        return False

    def __call__(self, messages: Messages) -> list[Message]:
        return self.invoke(messages)

    def run(self, messages: Messages, /) -> Run[list[Message]]:
        system, units = _group_messages(messages)
        conversation = [message for unit in units for message in unit]
        recent = self._window(conversation)
        if not (
            lines := [
                format_message(message)
                for message in conversation[: len(conversation) - len(recent)]
            ]
        ):
            return [*system, *recent]
        keys = list(accumulate(lines, _chain_hash, initial=b""))
        with self._lock:
            done = max(
                count for count, key in enumerate(keys) if not count or key in self._summaries
            )
            summary = self._summaries.get(keys[done], "")
        new_lines, window = "\n".join(lines[done:]), self._model.context_window
        try:
            summary = yield from without_streaming(self._extend(summary, new_lines))
        except ContextWindowError:
            if self._model.context_window >= window:  # Otherwise the refusal has told the window.
                raise
            summary = yield from without_streaming(self._extend(summary, new_lines))
        with self._lock:
            self._summaries[keys[-1]] = summary
            if len(self._summaries) > _MAX_CACHED_SUMMARIES:
                del self._summaries[next(iter(self._summaries))]
        return [
            *system,
            Message("system", f"The conversation so far, in short: {summary}"),
            *recent,
        ]

    def _extend(self, summary: str, lines: str) -> Run[str]:
        model = (
            self._model.bind(max_tokens=self._model.reply_room)
            if self._model.style != "chat"
            else self._model
        )
        for start, end in pack(
            lines, 0, len(lines), SizeLimit(estimate_tokens, model.prompt_room // 2)
        ):
            values = {"summary": summary or "Nothing yet.", "lines": lines[start:end]}
            reply = yield from model.run(self._prompt.for_model(model).invoke(values))
            if not (summary := reply.text.strip()):
                raise ModelError(f"{model.name} gave an empty summary. Try again, or use a Window.")
        return summary


def _group_messages(messages: Messages) -> tuple[list[Message], list[list[Message]]]:
    """Return the system messages, and the rest in groups that keep a call with its results."""
    system, units = [], list[list[Message]]()
    for message in as_messages(messages):
        if message.role == "system":
            system.append(message)
        elif message.role != "tool":
            units.append([message])
        elif units and units[-1][0].tool_calls:
            units[-1].append(message)
    return system, units


def _chain_hash(key: bytes, line: str) -> bytes:
    return hashlib.sha256(key + line.encode(errors="replace")).digest()
