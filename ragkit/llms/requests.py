"""What passes between a model and its provider: the request, and how the reply ended."""

import json
import os
import re
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, runtime_checkable

from ragkit.core.answers import Usage
from ragkit.core.errors import ConfigError, ModelError, ParseError
from ragkit.core.events import Draft
from ragkit.core.messages import FinishReason, Message, ToolCall, transcript
from ragkit.llms.schemas import JsonSchema, schema_instruction

Style = Literal["chat", "completion", "small"]

SMALL = 1_000_000_000  # with fewer parameters, a model follows only the plainest prompt
TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@runtime_checkable
class Described(Protocol):
    """A tool, as far as a model need know it."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def parameters(self) -> JsonSchema: ...


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str = ""
    parameters: JsonSchema = field(default_factory=lambda: {"type": "object", "properties": {}})

    @staticmethod
    def of(tool: Described | Mapping[str, Any]) -> "ToolSpec":
        match tool:
            case Described():
                spec = ToolSpec(tool.name, tool.description, tool.parameters)
            case {"function": Mapping() as inner}:
                return ToolSpec.of(inner)
            case {"name": str()} if tool.keys() <= {"name", "description", "parameters"}:
                spec = ToolSpec(**tool)
            case _:
                raise ConfigError(
                    "A tool is a function under @tool, or a dict of name, description and "
                    f"parameters, not {tool!r}."
                )
        if not TOOL_NAME.fullmatch(spec.name):
            raise ConfigError(
                f"A tool's name is up to 64 letters, digits, _ and -, and {spec.name!r} is not."
            )
        return spec


@dataclass(frozen=True)
class Request:
    """One call. What is None or empty was not set, and is not sent."""

    messages: Sequence[Message] = ()
    stop: Sequence[str] = ()
    tools: Sequence[ToolSpec] = ()
    tool_choice: str | None = None  # "auto", "none", "required" or a tool's name
    schema: JsonSchema | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        """The whole prompt as one text."""
        return transcript(self.messages)

    def saying(self, messages: Sequence[Message]) -> "Request":
        """As `replace` would give it, which takes a tenth of all the time that a pipe adds."""
        request = object.__new__(Request)
        vars(request).update(vars(self), messages=messages)
        return request

    def with_schema_in_words(self) -> "Request":
        """For a provider that cannot enforce a schema: the last message asks for it instead."""
        if self.schema is None:
            return self
        *earlier, last = self.messages
        asking = schema_instruction(self.schema)
        if asking in last.text:
            return replace(self, schema=None)
        if last.role == "user":
            ending = [replace(last, text=f"{last.text}\n\n{asking}")]
        else:
            ending = [last, Message("user", asking)]
        return replace(self, messages=(*earlier, *ending), schema=None)

    def as_completion(self, model: str) -> "Request":
        """For a model that only continues text. A conversation becomes a transcript."""
        if self.tools:
            raise ConfigError(f"{model} has no tool calls. Use a chat model, or a text agent kind.")
        request = self.with_schema_in_words()
        if [message.role for message in request.messages] == ["user"]:
            return request
        cue = "" if request.messages[-1].role == "assistant" else "\nAssistant:"
        messages = (Message("user", request.text + cue),)
        return replace(request, messages=messages, stop=(*request.stop, "\nUser:"))


@dataclass(frozen=True, kw_only=True)
class Ending:
    """What a provider knows once its reply is whole. With no `usage`, that is estimated."""

    finish_reason: FinishReason = "stop"
    tool_calls: Sequence[ToolCall] = ()
    usage: Usage | None = None
    provider_data: Mapping[str, Any] = field(default_factory=dict)


Generation = Generator[str | Draft, None, Ending | None]


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a provider can tell of its model."""

    context_window: int = 4096  # cautious: Ollama's own default, and the least in common use
    largest_window: int | None = None  # where the window is ours to set
    style: Style = "chat"
    reply_shares_window: bool = True
    calls_tools: bool = True


def cut_call(model: str) -> ModelError:
    return ModelError(f"{model} reached its token limit within a tool call. Raise max_tokens=.")


def parsed_call(name: str, arguments: object, id: str) -> ToolCall:
    """A call as it came on the wire, where the arguments may be JSON text and the id absent."""
    try:
        values = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
    except ValueError:
        values = arguments
    if not name or not isinstance(values, Mapping | None):
        raise ParseError(
            f"The model called {name or 'a tool with no name'}, but its arguments are not a JSON "
            f"object: {str(arguments)[:200]}",
            f"{name}({arguments})",
        )
    return ToolCall(name, values or {}, id or f"call_{os.urandom(6).hex()}")
