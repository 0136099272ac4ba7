"""The parts of OpenAI's chat protocol that the server reads and writes."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

FinishReason = Literal["stop", "length"]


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
    finish_reason: FinishReason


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
