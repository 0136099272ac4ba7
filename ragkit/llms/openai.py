"""These providers use OpenAI's APIs."""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

from ragkit.http.client import Json
from ragkit.http.endpoints import openai_endpoint
from ragkit.http.errors import NotFoundError, WrongApiError
from ragkit.llms import openai_chat, openai_responses
from ragkit.llms.hosted import UNKNOWN_WINDOW, HostedModel, HostedSettings, ParsedReply
from ragkit.llms.ollama import OllamaDetector
from ragkit.llms.refusals import Refused, Setting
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
        if self._client.endpoint.host.endswith(("openai.com", "aliyuncs.com")):
            self._refusals.assume(Setting.OLD_TOKEN_CAP)
        if self._client.endpoint.host.endswith("deepseek.com"):
            self._refusals.assume(Setting.REPLIES_WITHOUT_REASONING)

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
        uses_chat = Setting.CHAT_API not in self._refusals.known(request)
        try:
            return (yield from self._generate(request, set()))
        except WrongApiError as error:
            if not uses_chat or self._path != openai_chat.PATH:
                raise
            refusal = error
        with suppress(NotFoundError):  # A gateway may not have this API.
            return (yield from self._generate(request, {Setting.CHAT_API}))
        if "reasoning_effort" not in refusal.response_text or "reasoning_effort" in request.extra:
            raise refusal
        return (yield from self._generate(request, {Setting.REASONING_WITH_TOOLS}))

    def _stream(self, body: Json, refused: Refused) -> Generator[Json, None, None]:
        path = openai_responses.PATH if Setting.CHAT_API in refused else self._path
        return self._client.stream(path, body)

    def _parse(self, events: Iterator[Json], refused: Refused) -> ParsedReply:
        uses_chat = Setting.CHAT_API not in refused
        make_parser = openai_chat.StreamParser if uses_chat else openai_responses.ResponsesParser
        parser = make_parser(self._client, self.name)
        for event in events:
            yield from parser.feed(event)
        return parser.ending()

    def _body(self, request: Request, refused: Refused) -> Json:
        if Setting.CHAT_API in refused:
            return openai_responses.encode_request(request, self._model, refused)
        cap = "max_completion_tokens" if Setting.OLD_TOKEN_CAP in refused else "max_tokens"
        stops_reasoning = request.tools and Setting.REASONING_WITH_TOOLS in refused
        body = {
            "model": self._model,
            "stream": True,
            "stream_options": None if Setting.STREAM_USAGE in refused else {"include_usage": True},
            "stop": list(request.stop[:_MAX_STOPS]) or None,
            cap: request.max_tokens,
            "temperature": request.temperature,
            "reasoning_effort": "none" if stops_reasoning else None,
        } | self._prompt(request, refused)
        return {k: v for k, v in body.items() if v is not None} | dict(request.extra)

    def _prompt(self, request: Request, refused: Refused) -> dict[str, Any]:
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
        self._refusals.assume(Setting.CHAT_API)


class OpenAICompletionModel(OpenAIModel):
    """This model uses plain completions, for a base model that only continues text."""

    _scheme, _path = "openai-completions", "completions"

    def traits(self) -> Traits:
        return replace(super().traits(), style="completion", calls_tools=False)

    def _prepare_request(self, request: Request) -> Request:
        return request.as_completion(self.name)

    def _body(self, request: Request, refused: Refused) -> Json:
        # With no cap, some servers stop after 16 tokens, and others never.
        cap = {"max_tokens": request.max_tokens or self.reply_room}
        return {
            k: v for k, v in super()._body(request, refused).items() if k != "max_completion_tokens"
        } | cap

    def _prompt(self, request: Request, refused: Refused) -> dict[str, Any]:
        return {"prompt": request.text}
