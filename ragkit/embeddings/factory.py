"""Picks the engine for an embedder's name."""

import functools
import os

from ragkit.core.errors import ConfigError
from ragkit.embeddings.embedder import Embedder
from ragkit.embeddings.onnx import OnnxEmbedder
from ragkit.embeddings.sentence_transformer import SentenceTransformerEmbedder
from ragkit.inference import defaults, pytorch

EmbedderChoice = Embedder | str | os.PathLike[str]


def get_embedder(
    model: EmbedderChoice = defaults.EMBEDDER, *, threads: int | None = None
) -> Embedder:
    """The embedder for a hub name or a folder. An embedder is returned as it is.

    The model runs on ragkit's own engine if it can, else on sentence-transformers, which
    `st:NAME` asks for outright. `openai:NAME` and `ollama:NAME` are on a server.
    """
    if isinstance(model, str) and model.startswith(("openai:", "ollama:")):
        from ragkit.embeddings.hosted import OllamaEmbedder, OpenAIEmbedder

        provider, _, name = model.partition(":")
        return (OpenAIEmbedder if provider == "openai" else OllamaEmbedder)(name)
    if isinstance(model, str | os.PathLike):
        own = functools.partial(OnnxEmbedder, threads=threads)
        return pytorch.on_best_engine(model, own, SentenceTransformerEmbedder)
    if not isinstance(model, Embedder):
        raise ConfigError(
            f"A {type(model).__name__} is not an embedder. Pass a model's name or folder, or an "
            "object with name, max_tokens, count_tokens, embed_documents and embed_query."
        )
    return model
