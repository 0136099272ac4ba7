"""These providers use OpenAI's APIs, and learn from a server's refusals what it takes."""

import math
import re
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, Unpack

from ragkit.core.runs import log
from ragkit.http.client import Json
from ragkit.http.endpoints import openai_endpoint
from ragkit.http.errors import NotFoundError, RejectedError, WrongApiError
from ragkit.llms import openai_chat, openai_responses
from ragkit.llms.hosted import UNKNOWN_WINDOW, HostedModel, HostedSettings
from ragkit.llms.ollama import OllamaDetector
from ragkit.llms.requests import (
    CONSTRAINED_MODEL_PARAMETERS,
    SMALL_MODEL_PARAMETERS,
    Generation,
    Request,
    Traits,
)
from ragkit.system.threads import Lazy

_MAX_STOPS = 4
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window")  # vLLM, OpenRouter, Groq
_PERMANENT_REFUSAL = re.compile(r"unavailable|unsupported|not support|unrecognized|unknown", re.I)
# Some servers refuse these fields, and a request can do without them or use another.
_OPTIONAL_FIELDS = (
    "stream_options",
    "stop",
    "max_tokens",
    "response_format",
    "text",
    "include",
    "temperature",
)
# These stand among the refused fields too, for what is more than a field.
_CHAT_API, _REASONING_WITH_TOOLS = "the chat API", "reasoning with tools"


class OpenAIModel(HostedModel):
    """This model uses chat completions, or the Responses API once those are refused.

    `legacy_functions` sends tools in the older form.
    """

    _scheme, _path = "openai", openai_chat.PATH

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
        if self._client.endpoint.host.endswith("deepseek.com"):
            self._refused.add(openai_chat.MISSING_REASONING)

    def traits(self) -> Traits:
        if traits := self._ollama.traits():
            return traits
        listing = self._listing()
        windows = [listing.get(field) for field in _WINDOW_FIELDS]
        if listing.get("owned_by") == "llamacpp":
            settings = self._client.probe("../props").get("default_generation_settings") or {}
            windows.append(settings.get("n_ctx"))
        reported = next((size for size in windows if isinstance(size, int) and size > 0), None)
        size = (listing.get("meta") or {}).get("n_params") or math.inf
        return Traits(
            context_window=reported or UNKNOWN_WINDOW,
            style="small" if size < SMALL_MODEL_PARAMETERS else "chat",
            enforces="schema",
            needs_constraints=size < CONSTRAINED_MODEL_PARAMETERS,
        )

    def generate(self, request: Request) -> Generation:
        self._ollama.refuse_if_too_long(request)
        refused = set(self._refused)
        try:
            return (yield from self._generate(request, refused))
        except WrongApiError as error:
            if _CHAT_API in refused or self._path != openai_chat.PATH:
                raise
            refusal = error
        with suppress(NotFoundError):  # A gateway may not have this API.
            ending = yield from self._generate(request, refused | {_CHAT_API})
            self._refused.add(_CHAT_API)
            return ending
        if "reasoning_effort" not in refusal.response_text or "reasoning_effort" in request.extra:
            raise refusal
        log.warning("%s takes tools on this server only with its reasoning off.", self.name)
        self._refused.add(_REASONING_WITH_TOOLS)
        return (yield from self._generate(request, refused | {_REASONING_WITH_TOOLS}))

    def _generate(self, request: Request, refused: set[str]) -> Generation:
        """Make the call, and make it again without each optional field that is refused."""
        uses_responses = _CHAT_API in refused
        path = openai_responses.PATH if uses_responses else self._path
        make_parser = (
            openai_responses.ResponsesParser if uses_responses else openai_chat.StreamParser
        )
        while True:
            body, parser = self._body(request, refused), make_parser(self._client, self.name)
            try:
                with (
                    self._client.parsing_reply(),
                    closing(self._client.stream(path, body)) as chunks,
                ):
                    for chunk in chunks:
                        yield from parser.feed(chunk)
                    return parser.ending()
            except RejectedError as error:
                if isinstance(error, WrongApiError) and not uses_responses:
                    raise
                self._record_refused_field(body, error.response_text, refused)
                if parser.has_started or self._body(request, refused) == body:
                    raise

    def _record_refused_field(self, body: Json, response_text: str, refused: set[str]) -> None:
        """Note the field that the server refused: for good, unless only its value was at fault."""
        is_permanent = bool(_PERMANENT_REFUSAL.search(response_text))
        named = (f for f in _OPTIONAL_FIELDS if f in body and re.search(rf"\b{f}\b", response_text))
        field = next(named, "")
        if "reasoning_content" in response_text and not is_permanent:
            field, is_permanent = openai_chat.MISSING_REASONING, True
        elif field == "text" or (field == "response_format" and "json_schema" in body[field]):
            field = "json_schema"
            log.warning("%s does not enforce this schema, so the prompt asks for it.", self.name)
        elif field == "temperature" and is_permanent:
            log.warning("%s does not take this temperature, so it uses its own.", self.name)
        elif field in ("", "temperature") or (
            field == "max_tokens" and "max_completion_tokens" not in response_text
        ):
            return
        refused.add(field)
        if is_permanent and "invalid schema" not in response_text.lower():
            self._refused.add(field)

    def _body(self, request: Request, refused: set[str]) -> Json:
        if _CHAT_API in refused:
            return openai_responses.encode_request(request, self._model, refused)
        cap = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        body = {
            "model": self._model,
            "stream": True,
            "stream_options": {"include_usage": True},
            "stop": list(request.stop[:_MAX_STOPS]) or None,
            cap: request.max_tokens,
            "temperature": request.temperature,
            "reasoning_effort": "none"
            if request.tools and _REASONING_WITH_TOOLS in refused
            else None,
        } | self._prompt(request, refused)
        sent = {k: v for k, v in body.items() if v is not None and k not in refused}
        return sent | dict(request.extra)

    def _prompt(self, request: Request, refused: set[str]) -> dict[str, Any]:
        return openai_chat.encode_prompt(request, refused, legacy_functions=self._legacy)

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


class OpenAIResponsesModel(OpenAIModel):
    """This model uses the Responses API from its first call."""

    _scheme = "openai-responses"

    def __init__(self, model: str, **settings: Unpack[HostedSettings]) -> None:
        super().__init__(model, **settings)
        self._refused.add(_CHAT_API)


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
