"""Puts the chunks of an OpenAI-style stream together, allowing for each server's habits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ragkit.core.answers import Usage
from ragkit.core.errors import ModelError
from ragkit.core.events import Draft
from ragkit.http.client import ApiClient, Json
from ragkit.llms.requests import Ending, cut_call, parsed_call

_WHOLE = {"stop", "length", "tool_calls", "function_call", "eos", "eos_token", "end_turn"}


@dataclass
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: Any = ""
    extra: dict[str, Any] = field(default_factory=dict)


class Assembly:
    def __init__(self, server: ApiClient, model: str) -> None:
        self._server, self._model = server, model
        self._calls: list[_Call] = []
        self._reason, self._refusal = "", ""
        self._reasoning: str | None = None
        self._usage: Usage | None = None
        self.begun = False

    def take(self, chunk: Json) -> Iterator[str | Draft]:
        self.begun = True
        if (told := chunk.get("usage")) and told.get("prompt_tokens") is not None:
            tokens_in, tokens_out = told["prompt_tokens"], told.get("completion_tokens") or 0
            self._usage = Usage(calls=1, input_tokens=tokens_in, output_tokens=tokens_out)
        for choice in chunk.get("choices") or ():
            if choice.get("error"):
                raise self._server.complaint(choice)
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
                yield Draft(self._take_call(part))

    def ending(self) -> Ending:
        if not self._reason:
            raise self._server.cut_short()
        if self._refusal or self._reason == "content_filter":
            why = self._refusal or "its content filter stopped the reply"
            raise ModelError(f"{self._model} refused: {why.rstrip('.')}. Reword the request.")
        if self._reason.lower() not in _WHOLE:
            raise ModelError(f"{self._model} did not finish its reply ({self._reason}). Try again.")
        if self._calls and self._reason == "length":
            raise cut_call(self._model)
        calls = [parsed_call(call.name, call.arguments, call.id) for call in self._calls]
        # DeepSeek wants its reasoning back with the results, and Gemini each call's signature.
        kept: dict[str, Any] = {}
        if self._reasoning is not None and calls:
            kept["reasoning_content"] = self._reasoning
        if extras := {
            c.id: raw.extra for c, raw in zip(calls, self._calls, strict=True) if raw.extra
        }:
            kept["calls"] = extras
        return Ending(
            finish_reason="length" if self._reason == "length" else "stop",
            tool_calls=calls,
            usage=self._usage,
            provider_data={"openai": kept} if kept else {},
        )

    def _take_call(self, part: Json) -> str:
        """A new id begins a new call, as some servers give no index, or the same one to all."""
        function, index, id = part.get("function") or {}, part.get("index"), part.get("id")
        name, arguments = function.get("name"), function.get("arguments") or ""
        call = next((c for c in reversed(self._calls) if index in (None, c.index)), None)
        if id:
            same = (c for c in self._calls if c.id == id and index in (None, c.index))
            call = next(same, call if call and not call.id and not name else None)
        elif call and name and call.name and (index is None or name != call.name):
            call = None
        if call is None:
            self._calls.append(call := _Call(index))
        call.id, call.name = id or call.id, name or call.name
        call.arguments = call.arguments + arguments if isinstance(arguments, str) else arguments
        if "extra_content" in part:
            call.extra["extra_content"] = part["extra_content"]
        return str(arguments)
