"""Language models behind one interface, and the messages that they take."""

from ragkit.core.messages import Message, Reply, ToolCall
from ragkit.inference.hosted.failures import TransientError
from ragkit.llms.choice import get_model
from ragkit.llms.model import Model
from ragkit.llms.moderation import FlaggedError, Moderation, Verdict
from ragkit.llms.requests import Ending, Generation, Request, Traits

__all__ = [
    "Ending",
    "FlaggedError",
    "Generation",
    "Message",
    "Model",
    "Moderation",
    "Reply",
    "Request",
    "ToolCall",
    "Traits",
    "TransientError",
    "Verdict",
    "get_model",
]
