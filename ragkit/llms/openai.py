"""These providers use OpenAI's chat and completions APIs, which most other servers offer too."""

import json
import re
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any, Unpack

from ragkit.core.messages import Message
from ragkit.core.runs import log
from ragkit.http.client import Json
from ragkit.http.endpoints import openai_endpoint
from ragkit.http.errors import RejectedError
from ragkit.llms.hosted import HostedModel, HostedSettings
from ragkit.llms.ollama import OllamaDetector
from ragkit.llms.openai_stream import StreamParser
from ragkit.llms.requests import SMALL_MODEL_PARAMETERS, Generation, Request, Traits
from ragkit.llms.schemas import strict
from ragkit.system.threads import Lazy

_MAX_STOPS = 4
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window")  # vLLM, OpenRouter, Groq
_PERMANENT_REFUSAL = re.compile(r"unavailable|unsupported|not support|unrecognized|unknown", re.I)
# Some servers refuse these fields, and a request can do without them or use another.
_OPTIONAL_FIELDS = ("stream_options", "stop", "max_tokens", "response_format")


class OpenAIModel(HostedModel):
    """This model uses chat completions. `legacy_functions` sends tools in the older form."""

    _scheme, _path = "openai", "chat/completions"

    def __init__(
        self, model: str, *, legacy_functions: bool = False, **settings: Unpack[HostedSettings]
    ) -> None:
        super().__init__(self._scheme, model, openai_endpoint, **settings)
        self._legacy = legacy_functions
        self._listing = Lazy(self._find_listing)
        self._ollama = OllamaDetector(self._client, model)
        self._refused: set[str] = set()
        if self._client.endpoint.host.endswith(("openai.com", "aliyuncs.com")):
            self._refused.add("max_tokens")

    def traits(self) -> Traits:
        if traits := self._ollama.traits():
            return traits
        listing = self._listing()
        windows = [listing.get(field) for field in _WINDOW_FIELDS]
        if listing.get("owned_by") == "llamacpp":
            settings = self._client.probe("../props").get("default_generation_settings") or {}
            windows.append(settings.get("n_ctx"))
        reported = next((size for size in windows if isinstance(size, int) and size > 0), None)
        small = (
            (listing.get("meta") or {}).get("n_params") or SMALL_MODEL_PARAMETERS
        ) < SMALL_MODEL_PARAMETERS
        return Traits(
            context_window=reported or Traits.context_window, style="small" if small else "chat"
        )

    def generate(self, request: Request) -> Generation:
        self._ollama.refuse_if_too_long(request)
        refused = set(self._refused)
        while True:
            body, parser = self._body(request, refused), StreamParser(self._client, self.name)
            try:
                with (
                    self._client.parsing_reply(),
                    closing(self._client.stream(self._path, body)) as chunks,
                ):
                    for chunk in chunks:
                        yield from parser.feed(chunk)
                    return parser.ending()
            except RejectedError as error:
                self._record_refused_field(body, error.response_text, refused)
                if parser.has_started or self._body(request, refused) == body:
                    raise

    def _record_refused_field(self, body: Json, response_text: str, refused: set[str]) -> None:
        """Note the field that the server refused: for good, unless only its value was at fault."""
        field = next(
            (f for f in _OPTIONAL_FIELDS if f in body and re.search(rf"\b{f}\b", response_text)), ""
        )
        if not field or (field == "max_tokens" and "max_completion_tokens" not in response_text):
            return
        if field == "response_format" and "json_schema" in body[field]:
            field = "json_schema"
            log.warning("%s does not enforce this schema, so the prompt asks for it.", self.name)
        refused.add(field)
        if (
            _PERMANENT_REFUSAL.search(response_text)
            and "invalid schema" not in response_text.lower()
        ):
            self._refused.add(field)

    def _body(self, request: Request, refused: set[str]) -> Json:
        cap = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        body = {
            "model": self._model,
            "stream": True,
            "stream_options": {"include_usage": True},
            "stop": list(request.stop[:_MAX_STOPS]) or None,
            cap: request.max_tokens,
            "temperature": request.temperature,
        } | self._prompt(request, refused)
        sent = {k: v for k, v in body.items() if v is not None and k not in refused}
        return sent | dict(request.extra)

    def _prompt(self, request: Request, refused: set[str]) -> dict[str, Any]:
        fields = _encode_tools(request, self._legacy)
        schema = request.schema
        if schema and schema.get("type") == "object" and "json_schema" not in refused:
            strict_form = strict(schema)
            named = {
                "name": "reply",
                "schema": strict_form or schema,
                "strict": strict_form is not None,
            }
            fields["response_format"] = {"type": "json_schema", "json_schema": named}
        elif schema is not None:
            request = request.with_schema_in_words()
            if schema.get("type") == "object":
                fields["response_format"] = {"type": "json_object"}
        names = {call.id: call.name for m in request.messages for call in m.tool_calls}
        messages = [
            _encode_legacy_message(m, names) if self._legacy else _encode_message(m)
            for m in request.messages
        ]
        return fields | {"messages": messages}

    def _find_listing(self) -> Json:
        """Find the model in the server's list. llama.cpp serves its one model under any name."""
        listed = [m for m in self._client.probe("models").get("data") or () if isinstance(m, dict)]
        only = listed[0] if len(listed) == 1 and listed[0].get("owned_by") == "llamacpp" else {}
        return next((model for model in listed if model.get("id") == self._model), only)

    def _count_on_server(self, text: str) -> int | None:
        if self._listing().get("owned_by") not in ("vllm", "llamacpp"):
            return None
        field = "prompt" if self._listing()["owned_by"] == "vllm" else "content"
        reported = self._client.probe("../tokenize", {"model": self._model, field: text})
        return len(reported.get("tokens") or ())


class OpenAICompletionModel(OpenAIModel):
    """This model uses plain completions, for a base model that only continues text."""

    _scheme, _path = "openai-completions", "completions"

    def traits(self) -> Traits:
        return replace(super().traits(), style="completion", calls_tools=False)

    def _prepare_request(self, request: Request) -> Request:
        return request.as_completion(self.name)

    def _body(self, request: Request, refused: set[str]) -> Json:
        # With no cap, some servers stop after 16 tokens, and others never.
        cap = {"max_tokens": request.max_tokens or self.reply_room}
        return {
            k: v for k, v in super()._body(request, refused).items() if k != "max_completion_tokens"
        } | cap

    def _prompt(self, request: Request, refused: set[str]) -> dict[str, Any]:
        return {"prompt": request.text}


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
    if "reasoning_content" in provider_data:
        wire["reasoning_content"] = provider_data["reasoning_content"]
    return wire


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
