"""What an agent gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ragkit.core.answers import Answer
from ragkit.core.messages import Message

StopReason = Literal[
    "answered", "max_steps", "max_errors", "max_tokens", "max_seconds", "context_window"
]


@dataclass(frozen=True)
class Step:
    """One call of a tool. `output` is what the model was told: if `failed`, why it did not work."""

    tool: str
    arguments: Mapping[str, Any] = field(hash=False)
    output: str
    failed: bool = False


@dataclass(frozen=True, kw_only=True)
class AgentResult(Answer):
    """`messages` is the turn as a session stores it: the tool calls, their results, the answer."""

    stop_reason: StopReason
    steps: list[Step] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list, repr=False)
