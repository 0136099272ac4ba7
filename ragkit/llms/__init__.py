"""Language models of every provider share one interface, and take the same messages."""

from typing import TYPE_CHECKING

from ragkit.core.exports import lazy_exports

if TYPE_CHECKING:
    from ragkit.core.messages import Message, Reply, ToolCall
    from ragkit.http.errors import TransientError
    from ragkit.llms.factory import get_model
    from ragkit.llms.model import Model
    from ragkit.llms.moderation import FlaggedError, Moderation, ModerationResult
    from ragkit.llms.requests import Ending, Generation, Request, Traits
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "ragkit.core.messages": ["Message", "Reply", "ToolCall"],
            "ragkit.http.errors": ["TransientError"],
            "ragkit.llms.factory": ["get_model"],
            "ragkit.llms.model": ["Model"],
            "ragkit.llms.moderation": ["FlaggedError", "Moderation", "ModerationResult"],
            "ragkit.llms.requests": ["Ending", "Generation", "Request", "Traits"],
        },
    )

__all__ = [
    "Ending",
    "FlaggedError",
    "Generation",
    "Message",
    "Model",
    "Moderation",
    "ModerationResult",
    "Reply",
    "Request",
    "ToolCall",
    "Traits",
    "TransientError",
    "get_model",
]
