"""These values pass between a model and its provider: the request, and how the reply ended."""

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

SMALL_MODEL_PARAMETERS = (
    1_000_000_000  # with fewer parameters, a model follows only the plainest prompt
)
CONSTRAINED_MODEL_PARAMETERS = 5_000_000_000  # With fewer, it cannot be trusted to quote.
TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@runtime_checkable
class Described(Protocol):
    """This is what a model needs to know of a tool."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def parameters(self) -> JsonSchema: ...


@dataclass(frozen=True)
class ToolSpec:
    """This is a tool's name, description and JSON schema, as sent to a provider."""

    name: str
    description: str = ""
    parameters: JsonSchema = field(default_factory=lambda: {"type": "object", "properties": {}})

    @staticmethod
    def of(tool: Described | Mapping[str, Any]) -> "ToolSpec":
        """Validate a tool or a dict, and return its specification."""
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
    """A request is one call to a provider. A field that is None or empty is not sent.

    Attributes:
        messages: The conversation.
        stop: The texts at which the reply ends.
        tools: The tools that the model may call.
        tool_choice: `auto`, `none`, `required` or a tool's name.
        schema: The JSON schema that the reply must follow.
        max_tokens: The most tokens in the reply.
        temperature: The sampling temperature.
        extra: Fields of the provider's own, which are sent as they are.
        grammar: A Lark grammar for the reply. Only a model that enforces one is given it.
    """

    messages: Sequence[Message] = ()
    stop: Sequence[str] = ()
    tools: Sequence[ToolSpec] = ()
    tool_choice: str | None = None  # "auto", "none", "required" or a tool's name
    schema: JsonSchema | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    grammar: str | None = None

    @property
    def text(self) -> str:
        """This is the whole prompt as one text."""
        return transcript(self.messages)

    def saying(self, messages: Sequence[Message]) -> "Request":
        """Copy the request with other messages. This is faster than `dataclasses.replace`."""
        request = object.__new__(Request)
        vars(request).update(vars(self), messages=messages)
        return request

    def with_schema_in_words(self) -> "Request":
        """Ask for the schema in the last message, for a provider that cannot enforce one."""
        if self.schema is None:
            return self
        *earlier, last = self.messages
        instruction = schema_instruction(self.schema)
        if instruction in last.text:
            return replace(self, schema=None)
        if last.role == "user":
            ending = [replace(last, text=f"{last.text}\n\n{instruction}")]
        else:
            ending = [last, Message("user", instruction)]
        return replace(self, messages=(*earlier, *ending), schema=None)

    def as_completion(self, model: str) -> "Request":
        """Turn the conversation into a transcript, for a model that only continues text.

        Args:
            model: The model's name, for the error.

        Returns:
            A request of one user message.

        Raises:
            ConfigError: The request has tools.
        """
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
    """A provider returns this once its reply is complete.

    Attributes:
        finish_reason: Why the reply ended.
        tool_calls: The calls that the model asked for.
        usage: The tokens that were used. With None, ragkit estimates them.
        provider_data: What the provider needs back with this message, such as its reasoning.
    """

    finish_reason: FinishReason = "stop"
    tool_calls: Sequence[ToolCall] = ()
    usage: Usage | None = None
    provider_data: Mapping[str, Any] = field(default_factory=dict)


Generation = Generator[str | Draft, None, Ending | None]


@dataclass(frozen=True, kw_only=True)
class Traits:
    """This is what a provider reports of its model.

    Attributes:
        context_window: The tokens that a call may have by default.
        largest_window: The most that `context_window=` can raise it to, if that is known.
        style: The kind of prompt that suits the model.
        reply_shares_window: Whether the reply's tokens count toward the window.
        calls_tools: Whether the model has native tool calls.
        enforces: What a reply can be held to: a JSON `schema`, a `grammar` too, or nothing.
        needs_constraints: Whether chains and agents should hold its replies to their form. They
            do so for the `small` style in any case, where they can.
    """

    context_window: int = 4096  # cautious: Ollama's own default, and the least in common use
    largest_window: int | None = None  # where the window is ours to set
    style: Style = "chat"
    reply_shares_window: bool = True
    calls_tools: bool = True
    enforces: Literal["schema", "grammar"] | None = None
    needs_constraints: bool = False


def truncated_call_error(model: str) -> ModelError:
    return ModelError(f"{model} reached its token limit within a tool call. Raise max_tokens=.")


def parse_tool_call(name: str, arguments: object, id: str) -> ToolCall:
    """Build a tool call from a response, where the arguments may be text and the id absent."""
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
