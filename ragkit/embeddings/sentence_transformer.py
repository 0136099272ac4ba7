"""This embedder runs on sentence-transformers itself, for any architecture and for GPUs."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ragkit.core.text import clean
from ragkit.embeddings.embedder import Vectors, unit_vectors
from ragkit.inference import defaults, hub, pytorch
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.embedding_config import choose_prefixes, choose_window


class SentenceTransformerEmbedder:
    """This embedder runs a model on sentence-transformers. It needs the `transformers` extra.

    Args:
        model: A hub name, which may end in `@REVISION`, or a folder.
        device: A PyTorch device. The default is a GPU if there is one.
        batch_size: The number of texts in one pass of the model.

    Raises:
        ConfigError: sentence-transformers is not installed.
        ModelError: The model cannot be loaded on this device.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = defaults.EMBEDDER,
        *,
        device: str | None = None,
        batch_size: int = 32,
    ) -> None:
        self._model = pytorch.load("SentenceTransformer", model, device)
        checkpoint = Checkpoint.find(model, hub.EMBEDDER_FILES)
        self.name, self.revision = checkpoint.name, checkpoint.revision
        self._is_pinned = os.fspath(model) != self.name
        self._model.max_seq_length = choose_window(self.name, self._model.max_seq_length)
        self._device, self._batch_size = device, batch_size
        self._query_prefix, self._passage_prefix = choose_prefixes(
            self.name, self._model.prompts, self._model.default_prompt_name
        )
        special_tokens = self._model.tokenizer.num_special_tokens_to_add()
        self.max_tokens: int = (
            self._model.max_seq_length - special_tokens - self.count_tokens(self._passage_prefix)
        )

    def count_tokens(self, text: str) -> int:
        """Return the number of tokens in a text, without special tokens."""
        with pytorch.lock:
            return len(self._model.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        """Embed passages. One that is longer than `max_tokens` is embedded by its start.

        Args:
            texts: The passages.

        Returns:
            A unit vector for each text, in order.
        """
        if not texts:
            return np.empty((0, 0), np.float32)
        return self._embed(self._model.encode_document, self._passage_prefix, texts)

    def embed_query(self, text: str) -> Vectors:
        """Embed a query. One that is longer than the window is embedded by its start.

        Args:
            text: The query.

        Returns:
            A unit vector.
        """
        return self._embed(self._model.encode_query, self._query_prefix, [text]).ravel()

    def _at_revision(self, revision: str) -> "SentenceTransformerEmbedder":
        """Return the same model at another commit."""
        model = f"{self.name}@{revision}"
        return SentenceTransformerEmbedder(model, device=self._device, batch_size=self._batch_size)

    def _embed(self, encode: Any, prefix: str, texts: Sequence[str]) -> Vectors:
        options = {"prompt": prefix, "batch_size": self._batch_size, "show_progress_bar": False}
        with pytorch.lock:
            vectors = encode([clean(text) for text in texts], **options)
        return unit_vectors(vectors, len(texts), self.name)
