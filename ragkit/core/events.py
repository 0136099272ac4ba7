"""A run yields these events. Streaming, verbose output and usage totals are all built on them."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ragkit.core.answers import Citation, Hit
from ragkit.core.messages import Message, Reply, ToolCall


class Event:
    """This is the base class of events. Later releases may add kinds, so skip unknown ones."""


T = TypeVar("T")
Run = Generator[Event, None, T]
"""A run is a generator that yields events and returns a result."""


@dataclass(frozen=True)
class TextDelta(Event):
    """The next piece of the result's text has been written."""

    text: str


@dataclass(frozen=True)
class Draft(Event):
    """A model wrote text that is not part of the result: reasoning, or an inner step's reply.

    It is yielded so that the consumer has a moment at which to stop the run.
    """

    text: str


@dataclass(frozen=True)
class ModelStarted(Event):
    """The model of this name is being called with these messages."""

    model: str
    messages: Sequence[Message]


@dataclass(frozen=True)
class ModelFinished(Event):
    """The model of this name gave `reply` to these messages, which took `seconds`."""

    model: str
    messages: Sequence[Message]
    reply: Reply
    seconds: float


@dataclass(frozen=True)
class Retrying(Event):
    """A call failed for this `reason`, and will be made again after `seconds`."""

    reason: str
    seconds: float = 0


@dataclass(frozen=True)
class Notice(Event):
    """The result's reader should see this `text`. A chain moves it to `Answer.warnings`."""

    text: str


@dataclass(frozen=True)
class Retrieved(Event):
    """A retriever found these hits for this query."""

    query: str
    hits: Sequence[Hit]


@dataclass(frozen=True)
class BestEvidence(Event):
    """Code is not sure that these `citations` answer the question, so `auto` asks its model."""

    citations: Sequence[Citation]


@dataclass(frozen=True)
class ToolStarted(Event):
    """An agent is about to run this tool call."""

    call: ToolCall


@dataclass(frozen=True)
class ToolFinished(Event):
    """A tool call ended after `seconds`. `output` is its result, or its error if it `failed`."""

    call: ToolCall
    output: str
    failed: bool
    seconds: float


@dataclass(frozen=True)
class Finished(Event):
    """The run is over. This is the last of `events`, and `result` is what `invoke` returns."""

    result: Any
