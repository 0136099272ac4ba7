"""What a run tells as it goes. Streaming, verbose output and usage totals all read these."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ragkit.core.answers import Hit
from ragkit.core.messages import Message, Reply, ToolCall


class Event:
    """The parent of all events. Later releases may add kinds, so pass over any you don't know."""


T = TypeVar("T")
Run = Generator[Event, None, T]
"""A generator that yields events and returns a result."""


@dataclass(frozen=True)
class TextDelta(Event):
    """The next piece of the result's text."""

    text: str


@dataclass(frozen=True)
class Draft(Event):
    """A piece of what a model writes on the way: its reasoning, or an inner step's reply.

    Unlike silence, it gives the consumer a moment at which to stop the run.
    """

    text: str


@dataclass(frozen=True)
class ModelStarted(Event):
    model: str
    messages: Sequence[Message]


@dataclass(frozen=True)
class ModelFinished(Event):
    model: str
    messages: Sequence[Message]
    reply: Reply
    seconds: float


@dataclass(frozen=True)
class Retrying(Event):
    """A call failed, and will be made again after `seconds`."""

    reason: str
    seconds: float = 0


@dataclass(frozen=True)
class Notice(Event):
    """Something that the result's reader should know. A chain puts it in `Answer.warnings`."""

    text: str


@dataclass(frozen=True)
class Retrieved(Event):
    query: str
    hits: Sequence[Hit]


@dataclass(frozen=True)
class ToolStarted(Event):
    call: ToolCall


@dataclass(frozen=True)
class ToolFinished(Event):
    """`output` is what the model is told."""

    call: ToolCall
    output: str
    failed: bool
    seconds: float


@dataclass(frozen=True)
class Finished(Event):
    """The last of `events`, with what `invoke` would return."""

    result: Any
