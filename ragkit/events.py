"""What `events` yields, and the type of a step's `run`."""

from ragkit.core.events import (
    Draft,
    Event,
    Finished,
    ModelFinished,
    ModelStarted,
    Notice,
    Retrieved,
    Retrying,
    Run,
    TextDelta,
    ToolFinished,
    ToolStarted,
)

__all__ = [
    "Draft",
    "Event",
    "Finished",
    "ModelFinished",
    "ModelStarted",
    "Notice",
    "Retrieved",
    "Retrying",
    "Run",
    "TextDelta",
    "ToolFinished",
    "ToolStarted",
]
