"""These are the events that a step's `events` yields, and `Run`, the return type of its `run`."""

from ragkit.core.events import (
    BestEvidence,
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
    "BestEvidence",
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
