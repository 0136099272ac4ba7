"""This module speaks OpenAI's Responses API, which its newer models need for tool calls.

Nothing is stored on the server. The model's reasoning comes encrypted, and is sent back with the
results of its calls.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ragkit.core.answers import Usage
from ragkit.core.errors import ModelError
from ragkit.core.events import Draft
from ragkit.core.messages import Message
from ragkit.http.client import ApiClient, Json
from ragkit.llms.refusals import Refused, Setting
from ragkit.llms.requests import Ending, Request, parse_tool_call, truncated_call_error
from ragkit.llms.schemas import strict

PATH = "responses"
_PROVIDER = "openai-responses"
_INCLUDED = ["reasoning.encrypted_content"]
_DRAFT_EVENTS = (
    "response.reasoning_text.delta",
    "response.reasoning_summary_text.delta",
    "response.function_call_arguments.delta",
)


def encode_request(request: Request, model: str, refused: Refused) -> Json:
    """Return a request's body. The API has no stop sequences, so ragkit alone applies those."""
    schema, text_format = request.schema, None
    if schema and schema.get("type") == "object" and Setting.SCHEMA not in refused:
        strict_form = strict(schema)
        described = {"name": "reply", "schema": strict_form or schema, "strict": bool(strict_form)}
        text_format = {"format": {"type": "json_schema", **described}}
    else:
        request = request.with_schema_in_words()
    choice: object = request.tool_choice
    if choice not in (None, "auto", "none", "required"):
        choice = {"type": "function", "name": choice}
    # A tool is strict by default, which would make each optional argument a required one.
    tools = [{"type": "function", **asdict(tool), "strict": False} for tool in request.tools]
    body = {
        "model": model,
        "input": [item for message in request.messages for item in _encode_message(message)],
        "stream": True,
        "store": False,
        "include": None if Setting.ENCRYPTED_REASONING in refused else _INCLUDED,
        "max_output_tokens": request.max_tokens,
        "temperature": request.temperature,
        "tools": tools or None,
        "tool_choice": choice,
        "text": text_format,
    }
    extra = dict(request.extra)
    if "reasoning_effort" in extra:
        extra["reasoning"] = {"effort": extra.pop("reasoning_effort"), **extra.get("reasoning", {})}
    return {k: v for k, v in body.items() if v is not None} | extra


def _encode_message(message: Message) -> Iterator[Json]:
    if message.role == "tool":
        call_id = message.tool_call_id
        yield {"type": "function_call_output", "call_id": call_id, "output": message.text}
        return
    stored = message.provider_data.get(_PROVIDER, {})
    yield from stored.get("reasoning", ())
    if message.text or not message.tool_calls:
        phase = {"phase": stored["phase"]} if "phase" in stored else {}
        yield {"role": message.role, "content": message.text, **phase}
    for call in message.tool_calls:
        arguments = json.dumps(dict(call.arguments))
        yield {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": arguments,
        }


class ResponsesParser:
    """This parser collects one reply from its events."""

    def __init__(self, client: ApiClient, model: str) -> None:
        self._client, self._model = client, model
        self._items: list[Json] = []
        self._response: Json | None = None
        self._refusal = ""

    def feed(self, event: Json) -> Iterator[str | Draft]:
        """Take in an event, and yield its text and drafts."""
        match event.get("type"):
            case "response.output_text.delta":
                yield event["delta"]
            case kind if kind in _DRAFT_EVENTS:
                yield Draft(event["delta"])
            case "response.refusal.delta":
                self._refusal += event["delta"]
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self._response = event["response"]
            case "response.failed":
                raise self._client.error_from(event["response"])
            case "error":
                raise self._client.error_from(event)

    def ending(self) -> Ending:
        """Return how the reply ended, or raise ModelError if it is incomplete or refused."""
        if (response := self._response) is None:
            raise self._client.incomplete_reply_error()
        reason = (response.get("incomplete_details") or {}).get("reason")
        if self._refusal or reason == "content_filter":
            why = self._refusal or "its content filter stopped the reply"
            raise ModelError(f"{self._model} refused: {why.rstrip('.')}. Reword the request.")
        is_cut = reason == "max_output_tokens"
        if response.get("status") == "incomplete" and not is_cut:
            raise ModelError(f"{self._model} did not finish its reply ({reason}). Try again.")
        items = self._items or response.get("output") or []
        calls = [item for item in items if item["type"] == "function_call"]
        if calls and is_cut:
            raise truncated_call_error(self._model)
        return Ending(
            finish_reason="length" if is_cut else "stop",
            tool_calls=[parse_tool_call(c["name"], c["arguments"], c["call_id"]) for c in calls],
            usage=_read_usage(response.get("usage")),
            provider_data=_data_to_send_back(items),
        )


def _read_usage(usage: Json | None) -> Usage | None:
    if not usage:
        return None
    return Usage(calls=1, input_tokens=usage["input_tokens"], output_tokens=usage["output_tokens"])


def _data_to_send_back(items: list[Json]) -> Json:
    data: dict[str, Any] = {}
    # Reasoning that is not encrypted is only an id, which a server that stores nothing refuses.
    if reasoning := [
        it for it in items if it["type"] == "reasoning" and it.get("encrypted_content")
    ]:
        fields = ("type", "id", "summary", "encrypted_content")
        data["reasoning"] = [{key: it[key] for key in fields if key in it} for it in reasoning]
    if phases := [item["phase"] for item in items if item.get("phase")]:
        data["phase"] = phases[-1]
    return {_PROVIDER: data} if data else {}
