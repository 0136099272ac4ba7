"""These are the messages that a language model takes, and the reply that it returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from ragkit.core.answers import Usage
from ragkit.core.errors import ConfigError
from ragkit.core.text import clean

Role = Literal["system", "user", "assistant", "tool"]
FinishReason = Literal["stop", "length", "tool_calls"]

_ROLES: dict[str, Role] = {
    "system": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "tool": "tool",
}


@dataclass(frozen=True)
class ToolCall:
    """A model asks to run the tool `name` with `arguments`. The result goes back under `id`."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)
    id: str = ""


@dataclass(frozen=True)
class Message:
    """A message is one turn of a conversation.

    Args:
        role: Who speaks. `human` and `ai` become `user` and `assistant`.
        text: What is said.
        tool_calls: The tools that the assistant asks to run.
        tool_call_id: The call that a `tool` message answers.
        provider_data: What a provider needs back on the next turn, such as signed reasoning.

    Raises:
        ConfigError: The role is unknown, the text is not a string, or a `tool` message has no
            `tool_call_id`.
    """

    role: Role | Literal["human", "ai"]
    text: str = ""
    _: KW_ONLY
    tool_calls: Sequence[ToolCall] = ()
    tool_call_id: str = ""
    provider_data: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise ConfigError(f"A message's text must be a str, not {type(self.text).__name__}.")
        vars(self).update(
            role=parse_role(self.role), text=clean(self.text), tool_calls=tuple(self.tool_calls)
        )
        if self.role == "tool" and not self.tool_call_id:
            raise ConfigError("A tool message needs the tool_call_id of the call that it answers.")

    @property
    def content(self) -> str:
        """This is `text`, under the name that LangChain gives it."""
        return self.text

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Reply(Message):
    """A reply is a message from a model.

    Attributes:
        finish_reason: Why the model stopped. `length` means that a token limit ended it early.
        usage: The calls and tokens that it cost.
        model: The name of the model that wrote it.
    """

    finish_reason: FinishReason = "stop"
    usage: Usage = Usage()
    model: str = ""


@dataclass(frozen=True)
class PromptValue:
    """A prompt with its values filled in can be read as messages or as plain text."""

    messages: Sequence[Message]

    def to_messages(self) -> list[Message]:
        """Return the prompt as a list of messages."""
        return list(self.messages)

    def to_string(self) -> str:
        """Return the text of a lone user message, or else a transcript of all the messages."""
        return transcript(self.messages)

    def __str__(self) -> str:
        return self.to_string()


MessageLike = Message | tuple[str, str] | Mapping[str, Any]
ModelInput = str | PromptValue | Message | Sequence[MessageLike]


def parse_role(name: object) -> Role:
    """Return the standard role for a role's name or alias, or raise a ConfigError."""
    if isinstance(name, str) and name in _ROLES:
        return _ROLES[name]
    raise ConfigError(f"A role is one of {', '.join(_ROLES)}, not {name!r}.")


def as_messages(value: ModelInput) -> tuple[Message, ...]:
    """Convert any input that a model takes to messages, or raise a ConfigError."""
    if isinstance(value, PromptValue):
        return tuple(value.messages)
    if isinstance(value, str):
        return (Message("user", value),)
    if isinstance(value, Message):
        return (value,)
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str):
        return (_as_message(value),)
    if isinstance(value, Mapping) or not isinstance(value, Iterable):
        raise ConfigError(
            f"Expected a text or a list of messages, and got a {type(value).__name__}. "
            "To fill in values, use a prompt template."
        )
    return tuple(map(_as_message, value))


def _as_message(value: object) -> Message:
    match value:
        case Message():
            return value
        case (str(role), str(text)):
            return Message(parse_role(role), text)
        case {"role": role, "content": text, **rest} if rest.keys() <= {"tool_call_id"}:
            return Message(parse_role(role), text, tool_call_id=str(rest.get("tool_call_id", "")))
    raise ConfigError(
        'A message is a Message, a pair such as ("user", "Hello"), or a dict of role and content, '
        f"not {value!r}."
    )


def transcript(messages: Sequence[Message]) -> str:
    """Return the text of a lone user message, or else each message after its role."""
    if len(messages) == 1 and messages[0].role == "user":
        return messages[0].text
    return "\n".join(map(format_message, messages))


def format_message(message: Message) -> str:
    """Format a message for a transcript: `Assistant: Let me look. search({'q': 'cats'})`."""
    return f"{message.role.capitalize()}: {content(message)}"


def content(message: Message) -> str:
    """Return a message's text, followed by its tool calls."""
    if not message.tool_calls:
        return message.text
    calls = (f"{call.name}({dict(call.arguments)})" for call in message.tool_calls)
    return " ".join(filter(None, [message.text, *calls]))


def from_record(record: Mapping[str, Any]) -> Message:
    """Rebuild a message from the result of `to_record`."""
    calls = [ToolCall(**call) for call in record.get("tool_calls", ())]
    return Message(**{**record, "tool_calls": calls})


def to_record(message: Message) -> dict[str, Any]:
    """Return a message as JSON values for storage, without its empty optional fields."""
    calls = [
        {"name": c.name, "arguments": dict(c.arguments), "id": c.id} for c in message.tool_calls
    ]
    optional = {
        "tool_calls": calls,
        "tool_call_id": message.tool_call_id,
        "provider_data": dict(message.provider_data),
    }
    return {"role": message.role, "text": message.text} | {k: v for k, v in optional.items() if v}
