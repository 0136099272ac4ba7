"""This provider uses Anthropic's Messages API."""

import functools
import threading
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack
from urllib.parse import quote

from ragkit.core.answers import Usage
from ragkit.core.errors import ModelError
from ragkit.core.events import Draft
from ragkit.core.messages import Message
from ragkit.core.tokens import estimate_tokens
from ragkit.http.client import Json
from ragkit.http.endpoints import anthropic_endpoint
from ragkit.http.errors import UnreachableError
from ragkit.llms.hosted import UNKNOWN_WINDOW, HostedModel, HostedSettings, ParsedReply
from ragkit.llms.ollama import OllamaDetector
from ragkit.llms.refusals import Refused, Setting
from ragkit.llms.requests import (
    Ending,
    Generation,
    Request,
    Traits,
    parse_tool_call,
    truncated_call_error,
)
from ragkit.llms.schemas import strict
from ragkit.system.threads import Lazy

_VERSION = "2026-10-21"
_VERSION_WITH_SAMPLING = "2023-06-01"  # the later one refuses temperature, top_p and top_k
_MAX_TOKENS = 4096  # The API needs a cap. This one is for a model whose own is not known.
_INPUT_FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_DELTA_FIELDS = {
    "text_delta": "text",
    "input_json_delta": "partial_json",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
}


class AnthropicModel(HostedModel):
    """This model runs behind Anthropic's Messages API."""

    def __init__(self, model: str, **settings: Unpack[HostedSettings]) -> None:
        current, older = (
            functools.partial(anthropic_endpoint, version=version)
            for version in (_VERSION, _VERSION_WITH_SAMPLING)
        )
        super().__init__("anthropic", model, current, **settings)
        self._sampling_client = self._make_client(older)
        self._ollama = OllamaDetector(self._client, model)
        self._listing = Lazy(lambda: self._client.probe(f"../v1/models/{quote(self._model)}"))
        self._cannot_count = threading.Event()  # Bound copies share it.

    def traits(self) -> Traits:
        if traits := self._ollama.traits():
            return replace(traits, enforces=None)
        window = self._listing().get("max_input_tokens") or UNKNOWN_WINDOW
        return Traits(context_window=window, enforces="schema")

    def generate(self, request: Request) -> Generation:
        self._ollama.refuse_if_too_long(request)
        return (yield from super().generate(request))

    def _reply_cap(self, request: Request) -> int:
        """Return the model's own cap, as thinking counts against it, or what the window leaves."""
        try:
            cap = self._listing().get("max_tokens") or _MAX_TOKENS
        except UnreachableError:  # The call itself will wait and retry, or say so.
            return _MAX_TOKENS
        prompt = estimate_tokens(request.text + "".join(map(repr, request.tools)))
        return min(cap, max(self.context_window - prompt, self.reply_room))

    def _stream(self, body: Json, refused: Refused) -> Generator[Json, None, None]:
        sampled = body.keys() & {"temperature", "top_p", "top_k"}
        return (self._sampling_client if sampled else self._client).stream("../v1/messages", body)

    def _parse(self, events: Iterator[Json], refused: Refused) -> ParsedReply:
        blocks, reason, usage = dict[int, dict[str, Any]](), "", dict[str, Any]()
        for event in events:
            match event.get("type"):
                case "message_start":
                    usage |= event["message"].get("usage") or {}
                case "content_block_start":
                    block = blocks[event["index"]] = dict(event["content_block"])
                    yield block.get("text") or ""
                case "content_block_delta":
                    yield from _apply_delta(blocks[event["index"]], event["delta"])
                case "message_delta":
                    reason = event["delta"].get("stop_reason") or reason
                    usage |= {k: v for k, v in (event.get("usage") or {}).items() if v}
                case "message_stop" if reason:
                    return self._ending(reason, list(blocks.values()), usage)
        raise self._client.incomplete_reply_error()

    def _body(self, request: Request, refused: Refused) -> Json:
        # A thinking block is bound to all that precedes it, which memory or a retriever changes
        # from turn to turn. Only those of the turn under way are needed.
        asked = max((n for n, m in enumerate(request.messages) if m.role == "user"), default=0)
        stale = len(request.messages) if Setting.THINKING_BLOCKS in refused else asked
        request = _without_thinking(request, stale)
        schema = None if Setting.SCHEMA in refused else request.schema
        strict_form = strict(schema) if schema else None
        extra = dict(request.extra)
        output_format = {"format": {"type": "json_schema", "schema": strict_form}}
        output_config = (output_format if strict_form else {}) | extra.pop("output_config", {})
        request = request if strict_form else request.with_schema_in_words()
        choice = request.tool_choice
        named = {"type": "tool", "name": choice or ""}
        kinds = {"auto": {"type": "auto"}, "none": {"type": "none"}, "required": {"type": "any"}}
        body = {
            "model": self._model,
            "stream": True,
            "max_tokens": request.max_tokens or self._reply_cap(request),
            "system": "\n\n".join(m.text for m in request.messages if m.role == "system"),
            "messages": _encode_messages(request.messages),
            "stop_sequences": [stop for stop in request.stop if stop.strip()],  # it refuses blanks
            "tools": [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in request.tools
            ],
            "tool_choice": choice and kinds.get(choice, named),
            "output_config": output_config,
        }
        temperature_field = (
            {} if request.temperature is None else {"temperature": request.temperature}
        )
        return {key: value for key, value in body.items() if value} | temperature_field | extra

    def _ending(self, reason: str, blocks: Sequence[Json], usage: Json) -> Ending:
        cut = reason in ("max_tokens", "model_context_window_exceeded")
        if reason == "refusal":
            raise ModelError(f"{self.name} refused to answer. Reword the request.")
        if not cut and reason not in ("end_turn", "stop_sequence", "tool_use"):
            raise ModelError(f"{self.name} did not finish its reply ({reason}). Try again.")
        uses = [block for block in blocks if block["type"] == "tool_use"]
        if uses and cut:
            raise truncated_call_error(self.name)
        thinking = [block for block in blocks if block["type"].endswith("thinking")]
        tokens_in = sum(usage.get(field) or 0 for field in _INPUT_FIELDS)
        tokens_out = usage.get("output_tokens") or 0
        return Ending(
            finish_reason="length" if cut else "stop",
            tool_calls=[
                parse_tool_call(use["name"], use.get("partial_json") or use.get("input"), use["id"])
                for use in uses
            ],
            usage=Usage(calls=1, input_tokens=tokens_in, output_tokens=tokens_out)
            if usage
            else None,
            provider_data={"anthropic": thinking} if thinking else {},
        )

    def _count_on_server(self, text: str) -> int | None:
        if self._cannot_count.is_set() or not text.strip():
            return None
        body = {"model": self._model, "messages": [{"role": "user", "content": text}]}
        count: int | None = self._client.probe("../v1/messages/count_tokens", body).get(
            "input_tokens"
        )
        if count is None:
            self._cannot_count.set()
        return count


def _without_thinking(request: Request, count: int) -> Request:
    """Return a request whose first `count` messages have no thinking blocks."""
    earlier = (replace(message, provider_data={}) for message in request.messages[:count])
    return request.saying([*earlier, *request.messages[count:]])


def _apply_delta(block: dict[str, Any], delta: Json) -> Iterator[str | Draft]:
    """Append a delta to its content block, and yield what there is to stream."""
    if field := _DELTA_FIELDS.get(delta["type"]):
        block[field] = (block.get(field) or "") + delta[field]
        if field != "signature":
            yield delta[field] if field == "text" else Draft(delta[field])


def _encode_messages(messages: Sequence[Message]) -> list[Json]:
    """Convert messages to turns. Tool results are the user's, and each role's run is merged."""
    turns: list[Json] = []
    for message in messages:
        if message.role != "system" and (blocks := _encode_blocks(message)):
            role = "assistant" if message.role == "assistant" else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"].extend(blocks)
    if turns and turns[0]["role"] != "user":  # as a trimmed history may begin
        turns.insert(0, {"role": "user", "content": [{"type": "text", "text": "(continued)"}]})
    return turns


def _encode_blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        return [
            {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.text}
        ]
    return [
        *message.provider_data.get("anthropic", ()),
        *([{"type": "text", "text": message.text}] if message.text.strip() else ()),
        *(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": dict(call.arguments)}
            for call in message.tool_calls
        ),
    ]
