"""Ask a folder of documents a question, and get an answer with a checked citation."""

from typing import TYPE_CHECKING

from ragkit.core.answers import Answer, Citation, Hit, Usage
from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import (
    ConfigError,
    LimitError,
    LoadError,
    ModelError,
    RagkitError,
    StoreError,
)

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "Chunk",
    "Citation",
    "ConfigError",
    "Document",
    "Hit",
    "Library",
    "LimitError",
    "LoadError",
    "ModelError",
    "RagkitError",
    "StoreError",
    "Usage",
]

if TYPE_CHECKING:
    from ragkit.library import Library
else:

    def __getattr__(name: str) -> object:
        """`Library` brings NumPy with it, so it is imported when it is asked for."""
        if name == "Library":
            from ragkit.library import Library

            return Library
        raise AttributeError(f"module 'ragkit' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
