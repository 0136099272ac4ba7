"""This provider uses Ollama's own API, which alone can set the window and forbid truncation."""

import functools
import math
import re
from collections.abc import Generator, Iterator
from dataclasses import asdict
from typing import Any, Unpack

from ragkit.core.answers import Usage
from ragkit.core.errors import ConfigError, ContextWindowError, ModelError
from ragkit.core.events import Draft
from ragkit.core.messages import Message
from ragkit.core.tokens import estimate_tokens
from ragkit.http.client import ApiClient, Json
from ragkit.http.endpoints import ollama_endpoint
from ragkit.llms.hosted import HostedModel, HostedSettings, ParsedReply
from ragkit.llms.refusals import Refused, Setting
from ragkit.llms.requests import (
    CONSTRAINED_MODEL_PARAMETERS,
    SMALL_MODEL_PARAMETERS,
    Ending,
    Request,
    Traits,
    parse_tool_call,
)
from ragkit.system.threads import Lazy

_DEFAULT_WINDOW = 8192  # a model's full window can take many gigabytes
_MIN_WINDOW = 4096  # what a server allots unless it is told otherwise
_CLOUD_TAG = re.compile(r":(.*-)?cloud$")
_TOP_LEVEL_FIELDS = {"think", "keep_alive", "logprobs", "top_logprobs"}


class OllamaModel(HostedModel):
    """This model runs on an Ollama server."""

    def __init__(self, model: str, **settings: Unpack[HostedSettings]) -> None:
        settings.setdefault("concurrency", 4)  # more would only wait in its queue, and time out
        super().__init__(
            "ollama", model, functools.partial(ollama_endpoint, model=model), **settings
        )
        self._refusals.assume(Setting.FORCED_TOOL)  # The API has no field for it.

    def traits(self) -> Traits:
        details = self._client.probe("api/show", {"model": self._model})
        window = _DEFAULT_WINDOW if details else _MIN_WINDOW
        return _parse_traits(details, window, self._model, self._client.endpoint.host)

    def _stream(self, body: Json, refused: Refused) -> Generator[Json, None, None]:
        return self._client.stream("api/chat", body)

    def _parse(self, events: Iterator[Json], refused: Refused) -> ParsedReply:
        calls, thinking = list[Any](), ""
        for line in events:
            message = line.get("message") or {}
            if thought := message.get("thinking"):
                thinking += thought
                yield Draft(thought)
            yield message.get("content") or ""
            calls += message.get("tool_calls") or []
            if line.get("done"):
                return self._ending(line, calls, thinking)
        raise self._client.incomplete_reply_error()

    def _body(self, request: Request, refused: Refused) -> Json:
        if Setting.SCHEMA in refused:
            request = request.with_schema_in_words()
        if "num_ctx" in request.extra:
            raise ConfigError("Set Ollama's num_ctx with context_window=, so that chains know it.")
        # An old server ignores `truncate`, so the prompt is counted here too.
        window, tokens = self.context_window, self.count_prompt(request.messages)
        if tokens > window:
            raise ContextWindowError(
                f"The prompt has about {tokens:,} tokens, and the window of {self.name} is "
                f"{window:,}. Shorten it, or raise context_window= if the model allows."
            )
        options = {
            "num_ctx": window,
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            "stop": list(request.stop) or None,
        } | {key: value for key, value in request.extra.items() if key not in _TOP_LEVEL_FIELDS}
        names = {call.id: call.name for m in request.messages for call in m.tool_calls}
        tools = [{"type": "function", "function": asdict(tool)} for tool in request.tools]
        body = {
            "model": self._model,
            "messages": [_encode_message(message, names) for message in request.messages],
            "tools": tools if tools and request.tool_choice != "none" else None,
            "format": request.schema,
            "options": {key: value for key, value in options.items() if value is not None},
            "stream": True,
            "truncate": False,
            "shift": False,
        } | {key: value for key, value in request.extra.items() if key in _TOP_LEVEL_FIELDS}
        return {key: value for key, value in body.items() if value is not None}

    def _ending(self, last: Json, calls: list[Any], thinking: str) -> Ending:
        reason = last.get("done_reason") or "stop"
        if reason not in ("stop", "length"):
            raise ModelError(f"{self.name} did not finish its reply ({reason}). Try again.")
        usage = Usage(
            calls=1,
            input_tokens=last.get("prompt_eval_count", 0),
            output_tokens=last.get("eval_count", 0),
        )
        return Ending(
            finish_reason="length" if reason == "length" else "stop",
            tool_calls=[
                parse_tool_call(
                    c["function"]["name"], c["function"].get("arguments"), c.get("id", "")
                )
                for c in calls
            ],
            usage=usage,
            provider_data={"ollama": {"thinking": thinking}} if thinking else {},
        )


def _encode_message(message: Message, names: dict[str, str]) -> Json:
    """Convert a message to Ollama's JSON. `names` has the tool's name for each call's id."""
    wire = {
        "role": message.role,
        "content": message.text,
        **message.provider_data.get("ollama", {}),
    }
    if message.tool_calls:
        wire["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": dict(call.arguments)}}
            for call in message.tool_calls
        ]
    if message.role == "tool":
        wire["tool_call_id"] = message.tool_call_id
        wire["tool_name"] = names.get(message.tool_call_id, "")
    return wire


def _parse_traits(details: Json, default_window: int, model: str, host: str) -> Traits:
    """Read a model's traits from the reply of `api/show`."""
    model_info = details.get("model_info") or {}
    configured = re.search(r"^num_ctx\s+(\d+)", details.get("parameters") or "", re.M)
    size = model_info.get("general.parameter_count") or math.inf
    thinks = "thinking" in (details.get("capabilities") or ())  # and so needs a long reply
    is_cloud = details.get("remote_host") or _CLOUD_TAG.search(model) or host == "ollama.com"
    return Traits(
        context_window=int(configured[1]) if configured else default_window,
        largest_window=model_info.get(f"{model_info.get('general.architecture')}.context_length"),
        style="small" if size < SMALL_MODEL_PARAMETERS and not thinks else "chat",
        enforces=None if is_cloud else "schema",  # A cloud model ignores `format`.
        needs_constraints=size < CONSTRAINED_MODEL_PARAMETERS and not thinks,
        calls_tools="tools" in (details.get("capabilities") or ["tools"]),
    )


class OllamaDetector:
    """This detects an Ollama server behind another protocol, where it truncates silently."""

    def __init__(self, client: ApiClient, model: str) -> None:
        self._client, self._model = client, model
        self.traits = Lazy(self._find_traits)

    def refuse_if_too_long(self, request: Request) -> None:
        """Raise ContextWindowError if the server is Ollama and might truncate the prompt."""
        tokens = estimate_tokens(request.text + "".join(map(repr, request.tools)))
        if tokens < _MIN_WINDOW // 2 or (traits := self.traits()) is None:
            return
        if tokens > min(traits.context_window, traits.largest_window or tokens):
            raise ContextWindowError(
                f"The prompt has about {tokens:,} tokens, and through this protocol Ollama may "
                f"cut it without a word. Name the model ollama:{self._model} instead."
            )

    def _find_traits(self) -> Traits | None:
        """Return the model's traits, or None if the server is not Ollama."""
        if not self._client.is_ollama():
            return None
        details = self._client.probe("../api/show", {"model": self._model})
        return _parse_traits(details, _MIN_WINDOW, self._model, self._client.endpoint.host)
