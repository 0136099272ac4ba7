"""An embedder is made here from its name, on the engine that suits it."""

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
    """Return the embedder for a name or a folder.

    A local model runs on ragkit's own engine if it can, and otherwise on sentence-transformers.

    Args:
        model: A hub name, a folder, or an embedder, which is returned as it is. `NAME@REVISION`
            names a commit, tag or branch. `st:NAME` asks for sentence-transformers. `openai:NAME`
            and `ollama:NAME` embed on a server.
        threads: The cores that ragkit's own engine may use. The default is all.

    Returns:
        The embedder.

    Raises:
        ConfigError: `model` is not an embedder, or needs a key or an extra that is missing.
        ModelError: The model cannot be found or downloaded.
    """
    if isinstance(model, str) and model.startswith(("openai:", "ollama:")):
        from ragkit.embeddings.hosted import make_hosted_embedder

        return make_hosted_embedder(model)
    if isinstance(model, str | os.PathLike):
        load_onnx = functools.partial(OnnxEmbedder, threads=threads)
        return pytorch.on_best_engine(model, load_onnx, SentenceTransformerEmbedder)
    if not isinstance(model, Embedder):
        raise ConfigError(
            f"A {type(model).__name__} is not an embedder. Pass a model's name or folder, or an "
            "object with name, max_tokens, count_tokens, embed_documents and embed_query."
        )
    return model
