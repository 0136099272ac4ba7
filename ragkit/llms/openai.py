"""OpenAI's protocol, for chat and for plain completions. Most other servers speak it too."""

import json
import re
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any, Unpack

from ragkit.core.messages import Message
from ragkit.core.runs import log
from ragkit.core.threads import Lazy
from ragkit.http.addresses import openai_address
from ragkit.http.client import Json
from ragkit.http.errors import RejectedError
from ragkit.llms.ollama import OllamaWatch
from ragkit.llms.openai_stream import Assembly
from ragkit.llms.requests import SMALL, Generation, Request, Traits
from ragkit.llms.schemas import strict
from ragkit.llms.served import ServedModel, ServedSettings

_MOST_STOPS = 4
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window")  # vLLM, OpenRouter, Groq
_LASTING = re.compile(r"unavailable|unsupported|not support|unrecognized|unknown", re.I)
# Fields that some servers refuse, and that we can do without or say another way.
_NEGOTIABLE = ("stream_options", "stop", "max_tokens", "response_format")


class OpenAIModel(ServedModel):
    """Chat completions. `legacy_functions` sends tools in the older form, one call at a time."""

    _scheme, _path = "openai", "chat/completions"

    def __init__(
        self, model: str, *, legacy_functions: bool = False, **settings: Unpack[ServedSettings]
    ) -> None:
        super().__init__(self._scheme, model, openai_address, **settings)
        self._legacy = legacy_functions
        self._listing = Lazy(self._find_listing)
        self._ollama = OllamaWatch(self._server, model)
        self._refused: set[str] = set()
        if self._server.address.host.endswith(("openai.com", "aliyuncs.com")):
            self._refused.add("max_tokens")

    def traits(self) -> Traits:
        if traits := self._ollama.traits():
            return traits
        listing = self._listing()
        windows = [listing.get(field) for field in _WINDOW_FIELDS]
        if listing.get("owned_by") == "llamacpp":
            settings = self._server.inquire("../props").get("default_generation_settings") or {}
            windows.append(settings.get("n_ctx"))
        told = next((size for size in windows if isinstance(size, int) and size > 0), None)
        small = ((listing.get("meta") or {}).get("n_params") or SMALL) < SMALL
        return Traits(
            context_window=told or Traits.context_window, style="small" if small else "chat"
        )

    def generate(self, request: Request) -> Generation:
        self._ollama.refuse_if_too_long(request)
        refused = set(self._refused)
        while True:
            body, assembly = self._body(request, refused), Assembly(self._server, self.name)
            try:
                with (
                    self._server.understanding(),
                    closing(self._server.stream(self._path, body)) as chunks,
                ):
                    for chunk in chunks:
                        yield from assembly.take(chunk)
                    return assembly.ending()
            except RejectedError as error:
                self._give_way(body, error.complaint, refused)
                if assembly.begun or self._body(request, refused) == body:
                    raise

    def _give_way(self, body: Json, complaint: str, refused: set[str]) -> None:
        """Note the field that the server objects to: for good, unless it was only this value."""
        field = next(
            (f for f in _NEGOTIABLE if f in body and re.search(rf"\b{f}\b", complaint)), ""
        )
        if not field or (field == "max_tokens" and "max_completion_tokens" not in complaint):
            return
        if field == "response_format" and "json_schema" in body[field]:
            field = "json_schema"
            log.warning("%s does not enforce this schema, so the prompt asks for it.", self.name)
        refused.add(field)
        if _LASTING.search(complaint) and "invalid schema" not in complaint.lower():
            self._refused.add(field)

    def _body(self, request: Request, refused: set[str]) -> Json:
        cap = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        body = {
            "model": self._model,
            "stream": True,
            "stream_options": {"include_usage": True},
            "stop": list(request.stop[:_MOST_STOPS]) or None,
            cap: request.max_tokens,
            "temperature": request.temperature,
        } | self._prompt(request, refused)
        sent = {k: v for k, v in body.items() if v is not None and k not in refused}
        return sent | dict(request.extra)

    def _prompt(self, request: Request, refused: set[str]) -> dict[str, Any]:
        fields = _tools(request, self._legacy)
        schema = request.schema
        if schema and schema.get("type") == "object" and "json_schema" not in refused:
            closed = strict(schema)
            named = {"name": "reply", "schema": closed or schema, "strict": closed is not None}
            fields["response_format"] = {"type": "json_schema", "json_schema": named}
        elif schema is not None:
            request = request.with_schema_in_words()
            if schema.get("type") == "object":
                fields["response_format"] = {"type": "json_object"}
        names = {call.id: call.name for m in request.messages for call in m.tool_calls}
        messages = [_legacy(m, names) if self._legacy else _current(m) for m in request.messages]
        return fields | {"messages": messages}

    def _find_listing(self) -> Json:
        """llama.cpp serves its one model under any name."""
        listed = [
            m for m in self._server.inquire("models").get("data") or () if isinstance(m, dict)
        ]
        only = listed[0] if len(listed) == 1 and listed[0].get("owned_by") == "llamacpp" else {}
        return next((model for model in listed if model.get("id") == self._model), only)

    def _count_on_server(self, text: str) -> int | None:
        if self._listing().get("owned_by") not in ("vllm", "llamacpp"):
            return None
        field = "prompt" if self._listing()["owned_by"] == "vllm" else "content"
        told = self._server.inquire("../tokenize", {"model": self._model, field: text})
        return len(told.get("tokens") or ())


class OpenAICompletionModel(OpenAIModel):
    """Plain completions, for a base model that only continues text."""

    _scheme, _path = "openai-completions", "completions"

    def traits(self) -> Traits:
        return replace(super().traits(), style="completion", calls_tools=False)

    def _prepared(self, request: Request) -> Request:
        return request.as_completion(self.name)

    def _body(self, request: Request, refused: set[str]) -> Json:
        # With no cap, some servers stop after 16 tokens, and others never.
        cap = {"max_tokens": request.max_tokens or self.reply_room}
        return {
            k: v for k, v in super()._body(request, refused).items() if k != "max_completion_tokens"
        } | cap

    def _prompt(self, request: Request, refused: set[str]) -> dict[str, Any]:
        return {"prompt": request.text}


def _tools(request: Request, legacy: bool) -> dict[str, Any]:
    tools, choice = [asdict(tool) for tool in request.tools], request.tool_choice
    if named := [tool for tool in tools if tool["name"] == choice]:
        tools, choice = named, "required"  # llama.cpp takes a name for "auto"
    if not tools:
        return {}
    if legacy:
        forced = {"name": tools[0]["name"]} if len(tools) == 1 else "auto"
        return {"functions": tools, "function_call": forced if choice == "required" else choice}
    return {"tools": [{"type": "function", "function": t} for t in tools], "tool_choice": choice}


def _current(message: Message) -> Json:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    kept = message.provider_data.get("openai", {})
    if message.role == "tool":
        wire["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        wire["content"] = message.text or None
        wire["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(dict(call.arguments))},
                **kept.get("calls", {}).get(call.id, {}),
            }
            for call in message.tool_calls
        ]
    if "reasoning_content" in kept:
        wire["reasoning_content"] = kept["reasoning_content"]
    return wire


def _legacy(message: Message, names: dict[str, str]) -> Json:
    if message.role == "tool":
        return {
            "role": "function",
            "name": names.get(message.tool_call_id),
            "content": message.text,
        }
    wire = dict(_current(message))
    if calls := wire.pop("tool_calls", None):
        wire["function_call"] = calls[0]["function"]
    return wire
