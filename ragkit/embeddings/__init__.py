"""An embedder turns texts into vectors that are near when the texts mean the same."""

from typing import TYPE_CHECKING

from ragkit.core.exports import lazy_exports

if TYPE_CHECKING:
    from ragkit.embeddings.embedder import Embedder, Vectors
    from ragkit.embeddings.factory import get_embedder
    from ragkit.embeddings.hosted import OllamaEmbedder, OpenAIEmbedder
    from ragkit.embeddings.onnx import OnnxEmbedder
    from ragkit.embeddings.sentence_transformer import SentenceTransformerEmbedder
    from ragkit.inference.encoder import Precision
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "ragkit.embeddings.factory": ["get_embedder"],
            "ragkit.embeddings.embedder": ["Embedder", "Vectors"],
            "ragkit.embeddings.hosted": ["OllamaEmbedder", "OpenAIEmbedder"],
            "ragkit.embeddings.onnx": ["OnnxEmbedder"],
            "ragkit.embeddings.sentence_transformer": ["SentenceTransformerEmbedder"],
            "ragkit.inference.encoder": ["Precision"],
        },
    )

__all__ = [
    "Embedder",
    "OllamaEmbedder",
    "OnnxEmbedder",
    "OpenAIEmbedder",
    "Precision",
    "SentenceTransformerEmbedder",
    "Vectors",
    "get_embedder",
]
