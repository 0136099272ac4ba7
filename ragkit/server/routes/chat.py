"""The routes under /v1, by which an OpenAI client takes the library for a chat model."""

import time
import uuid
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from ragkit.core.answers import Answer
from ragkit.core.events import Event, Finished, ModelFinished, TextDelta
from ragkit.core.messages import Message, parse_role
from ragkit.server.config import ServerConfig
from ragkit.server.responses import KEEP_ALIVE, OR_EVENTS, event_response, server_sent
from ragkit.server.routes import markdown
from ragkit.server.routes.chat_schemas import (
    ChatChoice,
    ChatCompletion,
    ChatMessage,
    ChatReply,
    ChatRequest,
    ChatUsage,
    FinishReason,
    ListedModel,
    ModelList,
)
from ragkit.server.routes.wire import json_response
from ragkit.server.runner import Silence, Work
from ragkit.server.sessions import latest

_NAME = "ragkit"


def router(served: ServerConfig, work: Work) -> APIRouter:
    routes = APIRouter(prefix="/v1")
    listed = ListedModel(_NAME, "model", int(time.time()), _NAME)

    @routes.post("/chat/completions", response_model=ChatCompletion, responses=OR_EVENTS)
    async def complete_chat(body: ChatRequest, request: Request) -> Response:
        """Answer the last message from the documents, in Markdown, with the sources below."""
        reply = _Reply(work.events(served.qa(), _conversation(body.messages), request))
        if not body.stream:
            return json_response(await reply.whole())
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return await event_response(reply.chunks(with_usage=with_usage))

    @routes.get("/models")
    async def list_models() -> ModelList:
        """The one model, `ragkit`, which stands for the library."""
        return ModelList("list", [listed])

    @routes.get(f"/models/{_NAME}")
    async def get_model() -> ListedModel:
        """That model by itself."""
        return listed

    return routes


def _conversation(messages: Sequence[ChatMessage]) -> list[Message]:
    """A front end's system prompt is left out, as it would undo the rules on citing."""
    spoken = [message for message in messages if message.role in ("user", "assistant")]
    if not spoken or spoken[-1].role != "user":
        raise HTTPException(400, "The messages must end with a question, in the role user.")
    parts = spoken[-1].content if isinstance(spoken[-1].content, list) else []
    if unread := [part.type for part in parts if part.type != "text"]:
        raise HTTPException(400, f"This server reads only text. Leave out the {unread[0]} part.")
    *history, question = map(_as_message, spoken)
    if not question.text.strip():
        raise HTTPException(400, "The last message is empty. Ask a question in it.")
    return [*latest(history), question]


def _as_message(message: ChatMessage) -> Message:
    text = message.content or ""
    if not isinstance(text, str):
        text = "\n".join(part.text for part in text if part.type == "text")
    own = message.role == "assistant"
    return Message(parse_role(message.role), markdown.without_appendix(text) if own else text)


class _Reply:
    """A run's events in either of OpenAI's forms. Both have the same text."""

    def __init__(self, events: AsyncIterator[Event]) -> None:
        self._id, self._created = f"chatcmpl-{uuid.uuid4().hex}", int(time.time())
        self._finish_reason: FinishReason = "stop"
        self._usage = ChatUsage(0, 0, 0)
        self._pieces = self._written(events)

    async def whole(self) -> ChatCompletion:
        text = "".join([piece async for piece in self._pieces])
        choice = ChatChoice(0, ChatReply("assistant", text), self._finish_reason)
        return ChatCompletion(
            self._id, "chat.completion", self._created, _NAME, [choice], self._usage
        )

    async def chunks(self, *, with_usage: bool) -> AsyncIterator[str]:
        yield self._delta({"role": "assistant", "content": await anext(self._pieces)})
        async for piece in self._pieces:
            yield self._delta({"content": piece}) if piece else KEEP_ALIVE
        yield self._delta({}, self._finish_reason)
        if with_usage:
            yield self._chunk(choices=[], usage=asdict(self._usage))
        yield "data: [DONE]\n\n"

    async def _written(self, events: AsyncIterator[Event]) -> AsyncIterator[str]:
        defuser = markdown.Defuser()
        async for event in events:
            match event:
                case TextDelta(text):
                    yield defuser.feed(text)
                case ModelFinished(reply=reply):
                    self._finish_reason = "length" if reply.finish_reason == "length" else "stop"
                case Finished(Answer() as answer):
                    read, written = answer.usage.input_tokens, answer.usage.output_tokens
                    self._usage = ChatUsage(read, written, read + written)
                    yield defuser.feed(markdown.appendix(answer))
                case Silence():
                    yield ""

    def _delta(self, delta: dict[str, str], finish_reason: FinishReason | None = None) -> str:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, **fields: Any) -> str:
        head = {"id": self._id, "object": "chat.completion.chunk", "created": self._created}
        return server_sent({**head, "model": _NAME, **fields})
