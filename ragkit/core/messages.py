"""What is said to a language model, and what it says back."""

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
    """A model's request to run a tool. The result goes back under the same `id`."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)
    id: str = ""


@dataclass(frozen=True)
class Message:
    """One turn. The roles `human` and `ai` become `user` and `assistant`.

    `provider_data` is what a provider needs back on the next turn, such as signed reasoning.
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
        """`text`, by the name that LangChain gives it."""
        return self.text

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Reply(Message):
    """A model's message. If `finish_reason` is `length`, a token limit ended it early."""

    finish_reason: FinishReason = "stop"
    usage: Usage = Usage()
    model: str = ""


@dataclass(frozen=True)
class PromptValue:
    """A filled prompt, for a model that takes messages or one that takes plain text."""

    messages: Sequence[Message]

    def to_messages(self) -> list[Message]:
        return list(self.messages)

    def to_string(self) -> str:
        """A lone user message as it is. Anything else, as a transcript."""
        return transcript(self.messages)

    def __str__(self) -> str:
        return self.to_string()


MessageLike = Message | tuple[str, str] | Mapping[str, Any]
ModelInput = str | PromptValue | Message | Sequence[MessageLike]


def parse_role(name: object) -> Role:
    if isinstance(name, str) and name in _ROLES:
        return _ROLES[name]
    raise ConfigError(f"A role is one of {', '.join(_ROLES)}, not {name!r}.")


def as_messages(given: ModelInput) -> tuple[Message, ...]:
    if isinstance(given, PromptValue):
        return tuple(given.messages)
    if isinstance(given, str):
        return (Message("user", given),)
    if isinstance(given, Message):
        return (given,)
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str):
        return (_as_message(given),)
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise ConfigError(
            f"Expected a text or a list of messages, and got a {type(given).__name__}. "
            "To fill in values, use a prompt template."
        )
    return tuple(map(_as_message, given))


def _as_message(given: object) -> Message:
    match given:
        case Message():
            return given
        case (str(role), str(text)):
            return Message(parse_role(role), text)
        case {"role": role, "content": text, **rest} if rest.keys() <= {"tool_call_id"}:
            return Message(parse_role(role), text, tool_call_id=str(rest.get("tool_call_id", "")))
    raise ConfigError(
        'A message is a Message, a pair such as ("user", "Hello"), or a dict of role and content, '
        f"not {given!r}."
    )


def transcript(messages: Sequence[Message]) -> str:
    if len(messages) == 1 and messages[0].role == "user":
        return messages[0].text
    return "\n".join(map(format_message, messages))


def format_message(message: Message) -> str:
    """`Assistant: Let me look. search({'q': 'cats'})`."""
    return f"{message.role.capitalize()}: {content(message)}"


def content(message: Message) -> str:
    """All that a message says, its calls too."""
    if not message.tool_calls:
        return message.text
    calls = (f"{call.name}({dict(call.arguments)})" for call in message.tool_calls)
    return " ".join(filter(None, [message.text, *calls]))


def from_record(record: Mapping[str, Any]) -> Message:
    calls = [ToolCall(**call) for call in record.get("tool_calls", ())]
    return Message(**{**record, "tool_calls": calls})


def to_record(message: Message) -> dict[str, Any]:
    """A message in JSON values, without its empty fields."""
    calls = [
        {"name": c.name, "arguments": dict(c.arguments), "id": c.id} for c in message.tool_calls
    ]
    optional = {
        "tool_calls": calls,
        "tool_call_id": message.tool_call_id,
        "provider_data": dict(message.provider_data),
    }
    return {"role": message.role, "text": message.text} | {k: v for k, v in optional.items() if v}
