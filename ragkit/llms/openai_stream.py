"""This module parses the chunks of an OpenAI-style stream, allowing for each server's quirks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ragkit.core.answers import Usage
from ragkit.core.errors import ModelError
from ragkit.core.events import Draft
from ragkit.http.client import ApiClient, Json
from ragkit.llms.requests import Ending, parse_tool_call, truncated_call_error

_COMPLETE_FINISH_REASONS = {
    "stop",
    "length",
    "tool_calls",
    "function_call",
    "eos",
    "eos_token",
    "end_turn",
}


@dataclass
class _PartialCall:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: Any = ""
    extra: dict[str, Any] = field(default_factory=dict)


class StreamParser:
    """This parser collects one reply's tool calls, reasoning and usage from its chunks."""

    def __init__(self, client: ApiClient, model: str) -> None:
        self._client, self._model = client, model
        self._calls: list[_PartialCall] = []
        self._reason, self._refusal = "", ""
        self._reasoning: str | None = None
        self._usage: Usage | None = None
        self.has_started = False

    def feed(self, chunk: Json) -> Iterator[str | Draft]:
        """Take in a chunk, and yield its text and drafts."""
        self.has_started = True
        if (usage := chunk.get("usage")) and usage.get("prompt_tokens") is not None:
            tokens_in, tokens_out = usage["prompt_tokens"], usage.get("completion_tokens") or 0
            self._usage = Usage(calls=1, input_tokens=tokens_in, output_tokens=tokens_out)
        for choice in chunk.get("choices") or ():
            if choice.get("error"):
                raise self._client.error_from(choice)
            if choice.get("index"):
                continue
            self._reason = choice.get("finish_reason") or self._reason
            delta = choice.get("delta") or choice.get("message") or {}
            self._refusal += delta.get("refusal") or ""
            if delta.get("reasoning_content") is not None:
                self._reasoning = (self._reasoning or "") + delta["reasoning_content"]
            if thought := delta.get("reasoning_content") or delta.get("reasoning"):
                yield Draft(thought)
            yield "" + (delta.get("content") or choice.get("text") or "")
            legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else []
            for part in delta.get("tool_calls") or legacy:
                yield Draft(self._feed_tool_call(part))

    def ending(self) -> Ending:
        """Return how the reply ended, or raise ModelError if it is incomplete or refused."""
        if not self._reason:
            raise self._client.incomplete_reply_error()
        if self._refusal or self._reason == "content_filter":
            why = self._refusal or "its content filter stopped the reply"
            raise ModelError(f"{self._model} refused: {why.rstrip('.')}. Reword the request.")
        if self._reason.lower() not in _COMPLETE_FINISH_REASONS:
            raise ModelError(f"{self._model} did not finish its reply ({self._reason}). Try again.")
        if self._calls and self._reason == "length":
            raise truncated_call_error(self._model)
        calls = [parse_tool_call(call.name, call.arguments, call.id) for call in self._calls]
        # DeepSeek wants its reasoning back with the results, and Gemini each call's signature.
        provider_data: dict[str, Any] = {}
        if self._reasoning is not None and calls:
            provider_data["reasoning_content"] = self._reasoning
        if extras := {
            c.id: raw.extra for c, raw in zip(calls, self._calls, strict=True) if raw.extra
        }:
            provider_data["calls"] = extras
        return Ending(
            finish_reason="length" if self._reason == "length" else "stop",
            tool_calls=calls,
            usage=self._usage,
            provider_data={"openai": provider_data} if provider_data else {},
        )

    def _feed_tool_call(self, part: Json) -> str:
        """Add a fragment to its tool call, and return its arguments.

        A new id begins a new call, since some servers give no index, or the same one to all calls.
        """
        function, index, id = part.get("function") or {}, part.get("index"), part.get("id")
        name, arguments = function.get("name"), function.get("arguments") or ""
        call = next((c for c in reversed(self._calls) if index in (None, c.index)), None)
        if id:
            same = (c for c in self._calls if c.id == id and index in (None, c.index))
            call = next(same, call if call and not call.id and not name else None)
        elif call and name and call.name and (index is None or name != call.name):
            call = None
        if call is None:
            self._calls.append(call := _PartialCall(index))
        call.id, call.name = id or call.id, name or call.name
        call.arguments = call.arguments + arguments if isinstance(arguments, str) else arguments
        if "extra_content" in part:
            call.extra["extra_content"] = part["extra_content"]
        return str(arguments)
