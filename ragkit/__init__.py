"""Ask a folder of documents a question, and get an answer with a checked citation."""

import importlib
from typing import TYPE_CHECKING

from ragkit.core.answers import Answer, Citation, Hit, Usage
from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import (
    ConfigError,
    ContextWindowError,
    LimitError,
    LoadError,
    ModelError,
    ParseError,
    RagkitError,
    StoreError,
)
from ragkit.core.messages import Message
from ragkit.core.runnable import Runnable

__version__ = "0.1.0"
__all__ = [
    "Agent",
    "Answer",
    "Chunk",
    "Citation",
    "ConfigError",
    "ContextWindowError",
    "Document",
    "Hit",
    "Library",
    "LimitError",
    "LoadError",
    "Message",
    "ModelError",
    "ParseError",
    "RagkitError",
    "Runnable",
    "Session",
    "StoreError",
    "Usage",
    "get_model",
    "tool",
]

if TYPE_CHECKING:
    from ragkit.agents import Agent
    from ragkit.library import Library
    from ragkit.llms import get_model
    from ragkit.memory import Session
    from ragkit.tools import tool
else:
    _ON_DEMAND = {
        "Agent": "agents",
        "Library": "library",
        "Session": "memory",
        "get_model": "llms",
        "tool": "tools",
    }

    def __getattr__(name: str) -> object:
        """These bring other packages with them, so they are imported when they are asked for."""
        if name in _ON_DEMAND:
            return getattr(importlib.import_module(f"ragkit.{_ON_DEMAND[name]}"), name)
        raise AttributeError(f"module 'ragkit' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
