"""An agent returns its answer with the steps that led to it."""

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
    """A step is one call of a tool.

    Attributes:
        tool: The tool's name.
        arguments: The arguments that it was called with.
        output: What the model was told, which is the cause if the call failed.
        failed: Whether the call failed or was refused.
    """

    tool: str
    arguments: Mapping[str, Any] = field(hash=False)
    output: str
    failed: bool = False


@dataclass(frozen=True, kw_only=True)
class AgentResult(Answer):
    """This is an agent's `Answer`, with the record of its run.

    Attributes:
        stop_reason: `answered`, or the limit that ended the run.
        steps: The tool calls, in order.
        messages: The turn as a session stores it, with the tool calls, their results and the
            answer. A passage among the results is named, without its text.
    """

    stop_reason: StopReason
    steps: list[Step] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list, repr=False)
