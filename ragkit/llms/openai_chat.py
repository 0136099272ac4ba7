"""This module speaks OpenAI's chat completions, allowing for the quirks of each server."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from ragkit.core.answers import Usage
from ragkit.core.errors import ModelError
from ragkit.core.events import Draft
from ragkit.core.messages import Message
from ragkit.http.client import ApiClient, Json
from ragkit.llms.refusals import Refused, Setting
from ragkit.llms.requests import Ending, Request, parse_tool_call, truncated_call_error
from ragkit.llms.schemas import strict

PATH = "chat/completions"
_COMPLETE_FINISH_REASONS = {
    "stop",
    "length",
    "tool_calls",
    "function_call",
    "eos",
    "eos_token",
    "end_turn",
}


def encode_prompt(request: Request, refused: Refused, *, legacy_functions: bool) -> dict[str, Any]:
    """Return the fields for a request's messages, tools and schema."""
    fields = _encode_tools(request, legacy_functions)
    schema = request.schema
    if schema and schema.get("type") == "object" and Setting.SCHEMA not in refused:
        strict_form = strict(schema)
        named = {"name": "reply", "schema": strict_form or schema, "strict": bool(strict_form)}
        fields["response_format"] = {"type": "json_schema", "json_schema": named}
    elif schema is not None:
        request = request.with_schema_in_words()
        if schema.get("type") == "object" and Setting.JSON_MODE not in refused:
            fields["response_format"] = {"type": "json_object"}
    names = {call.id: call.name for m in request.messages for call in m.tool_calls}
    messages = [
        _encode_legacy_message(m, names) if legacy_functions else _encode_message(m)
        for m in request.messages
    ]
    if Setting.REPLIES_WITHOUT_REASONING in refused:
        messages = [
            {"reasoning_content": "", **m} if m["role"] == "assistant" else m for m in messages
        ]
    return fields | {"messages": messages}


def _encode_tools(request: Request, legacy: bool) -> dict[str, Any]:
    tools, choice = [asdict(tool) for tool in request.tools], request.tool_choice
    if named := [tool for tool in tools if tool["name"] == choice]:
        tools, choice = named, "required"  # llama.cpp takes a name for "auto"
    if not tools:
        return {}
    if legacy:
        forced = {"name": tools[0]["name"]} if len(tools) == 1 else "auto"
        return {"functions": tools, "function_call": forced if choice == "required" else choice}
    return {"tools": [{"type": "function", "function": t} for t in tools], "tool_choice": choice}


def _encode_message(message: Message) -> Json:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    provider_data = message.provider_data.get("openai", {})
    if message.role == "tool":
        wire["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        wire["content"] = message.text or None
        wire["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(dict(call.arguments))},
                **provider_data.get("calls", {}).get(call.id, {}),
            }
            for call in message.tool_calls
        ]
    reasoning = ("reasoning_content", "reasoning_details")
    return wire | {field: provider_data[field] for field in reasoning if field in provider_data}


def _encode_legacy_message(message: Message, names: dict[str, str]) -> Json:
    if message.role == "tool":
        return {
            "role": "function",
            "name": names.get(message.tool_call_id),
            "content": message.text,
        }
    wire = dict(_encode_message(message))
    if calls := wire.pop("tool_calls", None):
        wire["function_call"] = calls[0]["function"]
    return wire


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
        self._reasoning_details: list[dict[str, Any]] = []
        self._usage: Usage | None = None

    def feed(self, chunk: Json) -> Iterator[str | Draft]:
        """Take in a chunk, and yield its text and drafts."""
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
            for detail in delta.get("reasoning_details") or ():
                self._feed_reasoning_detail(detail)
            yield from _read_content(delta.get("content") or choice.get("text") or "")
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
        # DeepSeek and OpenRouter want their reasoning back, and Gemini each call's signature.
        provider_data: dict[str, Any] = {}
        if self._reasoning is not None and calls:
            provider_data["reasoning_content"] = self._reasoning
        if self._reasoning_details:
            provider_data["reasoning_details"] = self._reasoning_details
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

    def _feed_reasoning_detail(self, part: Json) -> None:
        """Add a part of OpenRouter's reasoning. Text comes in pieces, and its signature last."""
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(part.get("type", ""))
        last = self._reasoning_details[-1] if self._reasoning_details else {}
        if field and all(last.get(key) == part.get(key) for key in ("type", "index")):
            joined = (last.get(field) or "") + (part.get(field) or "")
            last.update({key: value for key, value in part.items() if value}, **{field: joined})
        else:
            self._reasoning_details.append(dict(part))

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


def _read_content(content: str | list[Json]) -> Iterator[str | Draft]:
    """Yield a delta's text. Mistral sends a list of parts, of which some are its thinking."""
    if isinstance(content, str):
        yield content
        return
    for part in content:
        if part["type"] == "text":
            yield part["text"]
        elif part["type"] == "thinking":
            yield from (Draft(it) for it in _read_content(part["thinking"]) if isinstance(it, str))
