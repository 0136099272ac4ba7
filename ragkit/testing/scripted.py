"""A model that says what it was told to say, and records what it was asked."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Unpack

from ragkit.core.errors import ConfigError, ContextWindowError, ModelError
from ragkit.core.messages import Message, Reply, ToolCall, content
from ragkit.llms.model import Model
from ragkit.llms.options import Settings
from ragkit.llms.requests import Ending, Generation, Request

Line = str | ToolCall | Sequence[ToolCall] | Message | Exception

_WORD = re.compile(r"\s*\S+|\s+")


class ScriptedModel(Model):
    """Gives its replies in turn, a word at a time. An exception among them is raised.

    Where calls run side by side, their order is not fixed: give a function of the request instead
    of a list. Like a real model, it refuses a prompt that overflows its window. `delay` is the
    seconds that each call takes.
    """

    def __init__(
        self,
        replies: Iterable[Line] | Callable[[Request], Line],
        *,
        delay: float = 0,
        **settings: Unpack[Settings],
    ) -> None:
        super().__init__("scripted", **settings)
        self.requests: list[Request] = []
        listed = [replies] if isinstance(replies, str) else replies
        self._script = listed if callable(listed) else iter(listed)
        self._delay, self._lock = delay, threading.Lock()

    def generate(self, request: Request) -> Generation:
        line, number = self._next_line(request)
        if self._delay:
            time.sleep(self._delay)
        if isinstance(line, Exception):
            raise line
        if isinstance(line, str):
            yield from _WORD.findall(line)
            return None
        message = _as_message(line)
        yield from _WORD.findall(message.text)
        calls = enumerate(message.tool_calls)
        return Ending(
            finish_reason=message.finish_reason if isinstance(message, Reply) else "stop",
            tool_calls=[replace(call, id=call.id or f"call_{number}_{n}") for n, call in calls],
        )

    def _next_line(self, request: Request) -> tuple[Line, int]:
        with self._lock:
            self.requests.append(request)
            number = len(self.requests)
            self._require_fit(request)
            if not callable(self._script):
                if (line := next(self._script, None)) is None:
                    raise ModelError(f"The script has no reply for call {number}. Add one.")
                return line, number
        return self._script(request), number

    def _require_fit(self, request: Request) -> None:
        window = self.context_window
        short = 8 * sum(len(content(message)) + 1 for message in request.messages) <= window
        if not short and (tokens := self.count_prompt(request.messages)) > window:
            raise ContextWindowError(
                f"The prompt has {tokens:,} tokens, and the scripted model's window is {window:,}. "
                "Shorten it, or raise context_window=."
            )


def _as_message(line: Line) -> Message:
    match line:
        case Message():
            return line
        case ToolCall():
            return Message("assistant", tool_calls=[line])
        case [*calls] if all(isinstance(call, ToolCall) for call in calls):
            return Message("assistant", tool_calls=calls)
    raise ConfigError(
        f"A scripted reply is a text, tool calls, a message or an error, not {line!r}."
    )
