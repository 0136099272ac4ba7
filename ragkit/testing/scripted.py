"""A scripted model gives prepared replies, and records what it was asked."""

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

ScriptedReply = str | ToolCall | Sequence[ToolCall] | Message | Exception

_WORD = re.compile(r"\s*\S+|\s+")


class ScriptedModel(Model):
    """This model gives its replies in turn, a word at a time, and records its `requests`.

    Like a real model, it refuses a prompt that overflows its window.

    Args:
        replies: Texts, tool calls, messages, or exceptions to raise. Parallel calls come in no
            fixed order, so for those give a function of the request.
        delay: The seconds that each call takes.
        **settings: The settings of `Model`.
    """

    def __init__(
        self,
        replies: Iterable[ScriptedReply] | Callable[[Request], ScriptedReply],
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
        reply, number = self._next_reply(request)
        if self._delay:
            time.sleep(self._delay)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, str):
            yield from _WORD.findall(reply)
            return None
        message = _as_message(reply)
        yield from _WORD.findall(message.text)
        calls = enumerate(message.tool_calls)
        return Ending(
            finish_reason=message.finish_reason if isinstance(message, Reply) else "stop",
            tool_calls=[replace(call, id=call.id or f"call_{number}_{n}") for n, call in calls],
        )

    def _next_reply(self, request: Request) -> tuple[ScriptedReply, int]:
        with self._lock:
            self.requests.append(request)
            number = len(self.requests)
            self._require_fit(request)
            if not callable(self._script):
                if (reply := next(self._script, None)) is None:
                    raise ModelError(f"The script has no reply for call {number}. Add one.")
                return reply, number
        return self._script(request), number

    def _require_fit(self, request: Request) -> None:
        window = self.context_window
        short = 8 * sum(len(content(message)) + 1 for message in request.messages) <= window
        if not short and (tokens := self.count_prompt(request.messages)) > window:
            raise ContextWindowError(
                f"The prompt has {tokens:,} tokens, and the scripted model's window is {window:,}. "
                "Shorten it, or raise context_window=."
            )


def _as_message(reply: ScriptedReply) -> Message:
    match reply:
        case Message():
            return reply
        case ToolCall():
            return Message("assistant", tool_calls=[reply])
        case [*calls] if all(isinstance(call, ToolCall) for call in calls):
            return Message("assistant", tool_calls=calls)
    raise ConfigError(
        f"A scripted reply is a text, tool calls, a message or an error, not {reply!r}."
    )
