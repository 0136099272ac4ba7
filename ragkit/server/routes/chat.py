"""These routes, under /v1, let an OpenAI client use the library as if it were a chat model.

The request and reply classes are the parts of OpenAI's chat protocol that the server needs.
"""

import time
import uuid
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from ragkit.core.answers import Answer
from ragkit.core.events import Event, Finished, ModelFinished, TextDelta
from ragkit.core.messages import Message, parse_role
from ragkit.server.config import ServerConfig
from ragkit.server.responses import (
    KEEP_ALIVE,
    STREAMING_RESPONSES,
    format_sse,
    json_response,
    sse_response,
)
from ragkit.server.routes import markdown
from ragkit.server.routes.front_end_tasks import reply_to_task
from ragkit.server.runner import Heartbeat, StepRunner
from ragkit.server.sessions import trim_history

_MODEL_NAME = "ragkit"

_CompletionEnding = Literal["stop", "length"]


class ContentPart(BaseModel):
    type: str = Field(description="The question may have only parts of the type `text`.")
    text: str = ""


class ChatMessage(BaseModel):
    role: str = Field(description="Only the messages of `user` and `assistant` are read.")
    content: str | list[ContentPart] | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """Other fields, `model` among them, are accepted and have no effect."""

    messages: list[ChatMessage] = Field(
        description="The last is the question, and the others are its history.",
        examples=[[{"role": "user", "content": "How long is parental leave?"}]],
    )
    stream: bool | None = None
    stream_options: StreamOptions | None = None


@dataclass(frozen=True)
class ChatReply:
    role: Literal["assistant"]
    content: str


@dataclass(frozen=True)
class ChatChoice:
    index: int
    message: ChatReply
    finish_reason: _CompletionEnding


@dataclass(frozen=True)
class ChatUsage:
    """The tokens of all the calls to the language model. With no model, they are 0."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


@dataclass(frozen=True)
class ChatCompletion:
    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[ChatChoice]
    usage: ChatUsage


@dataclass(frozen=True)
class ListedModel:
    id: str
    object: Literal["model"]
    created: int
    owned_by: str


@dataclass(frozen=True)
class ModelList:
    object: Literal["list"]
    data: list[ListedModel]


def create_router(config: ServerConfig, runner: StepRunner) -> APIRouter:
    """Create the routes for chat completions and for the list of models."""
    router = APIRouter(prefix="/v1")
    model = ListedModel(_MODEL_NAME, "model", int(time.time()), _MODEL_NAME)

    @router.post("/chat/completions", response_model=ChatCompletion, responses=STREAMING_RESPONSES)
    async def complete_chat(body: ChatRequest, request: Request) -> Response:
        """Answer the last message from the documents, in Markdown, with the sources below."""
        conversation = _parse_conversation(body.messages)
        if (reply := reply_to_task(conversation[-1].text)) is None:
            writer = _CompletionWriter(runner.events(config.qa(), conversation, request))
        else:
            writer = _CompletionWriter(None, reply)
        if not body.stream:
            return json_response(await writer.collect())
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return await sse_response(writer.stream(with_usage=with_usage))

    @router.get("/models")
    async def list_models() -> ModelList:
        """List the one model, `ragkit`, which stands for the library."""
        return ModelList("list", [model])

    @router.get(f"/models/{_MODEL_NAME}")
    async def get_model() -> ListedModel:
        """That model by itself."""
        return model

    return router


def _parse_conversation(messages: Sequence[ChatMessage]) -> list[Message]:
    """Return the recent history followed by the question, or refuse a request with no question.

    A front end's system prompt is left out, as it would undo the rules on citing.
    """
    dialogue = [message for message in messages if message.role in ("user", "assistant")]
    if not dialogue or dialogue[-1].role != "user":
        raise HTTPException(400, "The messages must end with a question, in the role user.")
    parts = dialogue[-1].content if isinstance(dialogue[-1].content, list) else []
    if unsupported := [part.type for part in parts if part.type != "text"]:
        raise HTTPException(
            400, f"This server reads only text. Leave out the {unsupported[0]} part."
        )
    *history, question = map(_convert_message, dialogue)
    if not question.text.strip():
        raise HTTPException(400, "The last message is empty. Ask a question in it.")
    return [*trim_history(history), question]


def _convert_message(message: ChatMessage) -> Message:
    """Convert a message, dropping the list of sources that the server added to its own replies."""
    text = message.content or ""
    if not isinstance(text, str):
        text = "\n".join(part.text for part in text if part.type == "text")
    if message.role == "assistant":
        text = markdown.strip_appendix(text)
    return Message(parse_role(message.role), text)


async def _only(text: str) -> AsyncIterator[str]:
    yield text


class _CompletionWriter:
    """The writer turns a run's events into a completion, whole or streamed, with the same text."""

    def __init__(self, events: AsyncIterator[Event] | None, fixed_text: str = "") -> None:
        self._id = f"chatcmpl-{uuid.uuid4().hex}"
        self._created = int(time.time())
        self._finish_reason: _CompletionEnding = "stop"
        self._usage = ChatUsage(0, 0, 0)
        self._pieces = self._generate_text(events) if events else _only(fixed_text)

    async def collect(self) -> ChatCompletion:
        """Wait for the run to finish, and return the whole completion."""
        text = "".join([piece async for piece in self._pieces])
        choice = ChatChoice(0, ChatReply("assistant", text), self._finish_reason)
        return ChatCompletion(
            self._id, "chat.completion", self._created, _MODEL_NAME, [choice], self._usage
        )

    async def stream(self, *, with_usage: bool) -> AsyncIterator[str]:
        """Yield the completion's chunks as server-sent events."""
        yield self._format_delta({"role": "assistant", "content": await anext(self._pieces)})
        async for piece in self._pieces:
            yield self._format_delta({"content": piece}) if piece else KEEP_ALIVE
        yield self._format_delta({}, self._finish_reason)
        if with_usage:
            yield self._format_chunk(choices=[], usage=asdict(self._usage))
        yield "data: [DONE]\n\n"

    async def _generate_text(self, events: AsyncIterator[Event]) -> AsyncIterator[str]:
        """Yield the reply's text in pieces, and an empty piece for each heartbeat."""
        sanitizer = markdown.MarkdownSanitizer()
        async for event in events:
            match event:
                case TextDelta(text):
                    yield sanitizer.feed(markdown.keep_columns(text))
                case ModelFinished(reply=reply):
                    self._finish_reason = "length" if reply.finish_reason == "length" else "stop"
                case Finished(Answer() as answer):
                    prompt, completion = answer.usage.input_tokens, answer.usage.output_tokens
                    self._usage = ChatUsage(prompt, completion, prompt + completion)
                    yield sanitizer.feed(markdown.format_appendix(answer)) + sanitizer.finish()
                case Heartbeat():
                    yield ""

    def _format_delta(
        self, delta: dict[str, str], finish_reason: _CompletionEnding | None = None
    ) -> str:
        return self._format_chunk(
            choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        )

    def _format_chunk(self, **fields: Any) -> str:
        head = {"id": self._id, "object": "chat.completion.chunk", "created": self._created}
        return format_sse({**head, "model": _MODEL_NAME, **fields})
