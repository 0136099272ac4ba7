"""Ask a folder of documents a question, and get an answer with a checked citation."""

import os
from typing import TYPE_CHECKING

from ragkit.core.exports import lazy_exports
from ragkit.core.version import __version__ as __version__

# In a clone, ragkit/indexes and ragkit/loaders are links to the folders beside this package. Where
# git writes links as text files, as on Windows, those folders are found on the package's path.
if os.path.isfile(os.path.join(__path__[0], "loaders")):  # noqa: PTH113, PTH118 (pathlib is slow to import)
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120

if TYPE_CHECKING:
    from ragkit.agents import Agent
    from ragkit.answering.review.table import Review
    from ragkit.core.answers import Answer, Citation, CitationStatus, Hit, QueryResult, Usage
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
    from ragkit.core.filters import Where
    from ragkit.core.messages import Message
    from ragkit.core.metadata import Metadata
    from ragkit.core.runnable import Runnable
    from ragkit.core.turns import TurnInput
    from ragkit.library import Library
    from ragkit.llms import get_model
    from ragkit.memory import Session
    from ragkit.tools import tool
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "ragkit.agents": ["Agent"],
            "ragkit.answering.review.table": ["Review"],
            "ragkit.core.answers": [
                "Answer",
                "Citation",
                "CitationStatus",
                "Hit",
                "QueryResult",
                "Usage",
            ],
            "ragkit.core.documents": ["Chunk", "Document"],
            "ragkit.core.errors": [
                "ConfigError",
                "ContextWindowError",
                "LimitError",
                "LoadError",
                "ModelError",
                "ParseError",
                "RagkitError",
                "StoreError",
            ],
            "ragkit.core.filters": ["Where"],
            "ragkit.core.messages": ["Message"],
            "ragkit.core.metadata": ["Metadata"],
            "ragkit.core.runnable": ["Runnable"],
            "ragkit.core.turns": ["TurnInput"],
            "ragkit.library": ["Library"],
            "ragkit.llms": ["get_model"],
            "ragkit.memory": ["Session"],
            "ragkit.tools": ["tool"],
        },
    )

__all__ = [
    "Agent",
    "Answer",
    "Chunk",
    "Citation",
    "CitationStatus",
    "ConfigError",
    "ContextWindowError",
    "Document",
    "Hit",
    "Library",
    "LimitError",
    "LoadError",
    "Message",
    "Metadata",
    "ModelError",
    "ParseError",
    "QueryResult",
    "RagkitError",
    "Review",
    "Runnable",
    "Session",
    "StoreError",
    "TurnInput",
    "Usage",
    "Where",
    "get_model",
    "tool",
]
