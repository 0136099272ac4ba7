"""Embedders: each turns texts into vectors that are near when the texts mean the same."""

from typing import TYPE_CHECKING

from ragkit.core.exports import lazy_exports

if TYPE_CHECKING:
    from ragkit.embeddings.embedder import Embedder
    from ragkit.embeddings.factory import get_embedder
    from ragkit.embeddings.hosted import OllamaEmbedder, OpenAIEmbedder
    from ragkit.embeddings.onnx import OnnxEmbedder
    from ragkit.embeddings.sentence_transformer import SentenceTransformerEmbedder
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "ragkit.embeddings.factory": ["get_embedder"],
            "ragkit.embeddings.embedder": ["Embedder"],
            "ragkit.embeddings.hosted": ["OllamaEmbedder", "OpenAIEmbedder"],
            "ragkit.embeddings.onnx": ["OnnxEmbedder"],
            "ragkit.embeddings.sentence_transformer": ["SentenceTransformerEmbedder"],
        },
    )

__all__ = [
    "Embedder",
    "OllamaEmbedder",
    "OnnxEmbedder",
    "OpenAIEmbedder",
    "SentenceTransformerEmbedder",
    "get_embedder",
]
