"""The default embedder runs a sentence-transformers model on ONNX Runtime, without PyTorch."""

import os
from collections.abc import Callable, Sequence

import numpy as np

from ragkit.core.text import clean
from ragkit.embeddings.embedder import Vectors, unit_vectors
from ragkit.inference import defaults, hub
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.embedding_config import EmbeddingConfig
from ragkit.inference.encoder import Precision, shared_encoder
from ragkit.system.threads import thread_count

_POOLINGS: dict[str, Callable[[Vectors], Vectors]] = {
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=0) / len(tokens) ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, 0, np.arange(1, len(tokens) + 1)),
}
_BATCH_SIZE = 256  # bounds the memory that token vectors take before they are pooled


class OnnxEmbedder:
    """This embedder runs a model of BERT's kind, or a ModernBERT, on ragkit's own engine.

    Args:
        model: A hub name, which may end in `@REVISION`, or a folder.
        precision: `int8` is faster, and `float32` is exact.
        threads: The cores to use. The default is all.

    Raises:
        ConfigError: `precision` or `threads` is invalid.
        ModelError: The model cannot be found or downloaded, or is of another architecture.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = defaults.EMBEDDER,
        *,
        precision: Precision = "int8",
        threads: int | None = None,
    ) -> None:
        checkpoint = Checkpoint.find(model, hub.EMBEDDER_FILES)
        self.name, self.revision = checkpoint.name, checkpoint.revision
        self._is_pinned = os.fspath(model) != self.name
        self._config = EmbeddingConfig.of(checkpoint)
        self._encoder = shared_encoder(checkpoint, self._config.head, precision)
        self._threads = thread_count(threads)

    @property
    def max_tokens(self) -> int:
        """A passage may have this many tokens, beside its prefix and the special tokens."""
        return self._max_text_tokens() - self.count_tokens(self._config.passage_prefix)

    def count_tokens(self, text: str) -> int:
        """Return the number of tokens in a text, without special tokens."""
        return self._encoder.tokenizer().count(text.lower() if self._config.lowercase else text)

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        """Embed passages. One that is longer than `max_tokens` is embedded by its start.

        Args:
            texts: The passages.

        Returns:
            A unit vector for each text, in order.
        """
        batches = [
            self._embed(self._config.passage_prefix, texts[start : start + _BATCH_SIZE])
            for start in range(0, len(texts), _BATCH_SIZE)
        ]
        return np.concatenate(batches) if batches else np.empty((0, 0), np.float32)

    def embed_query(self, text: str) -> Vectors:
        """Embed a query. One that is longer than the window is embedded by its start.

        Args:
            text: The query.

        Returns:
            A unit vector.
        """
        return self._embed(self._config.query_prefix, [text]).ravel()

    def _at_revision(self, revision: str) -> "OnnxEmbedder":
        """Return the same model at another commit."""
        model = f"{self.name}@{revision}"
        return OnnxEmbedder(model, precision=self._encoder._precision, threads=self._threads)

    def _max_text_tokens(self) -> int:
        return self._config.window - self._encoder.tokenizer().frame_size(pair=False)

    def _embed(self, prefix: str, texts: Sequence[str]) -> Vectors:
        """Return the pooled unit vector of each text, with `prefix` before it."""
        tokenizer, config = self._encoder.tokenizer(), self._config
        inputs = []
        for text in texts:
            text = clean(prefix + text)
            tokens = tokenizer.encode(text.lower() if config.lowercase else text)
            tokens.truncate(self._max_text_tokens())
            inputs.append(tokenizer.add_special_tokens(tokens))
        skipped = 0
        if prefix and not config.pooling_includes_prefix:
            skipped = 1 + self.count_tokens(prefix)  # the first special token, and the prefix
        pooled = [
            np.concatenate([_POOLINGS[mode](tokens[skipped:]) for mode in config.pooling])
            for tokens in self._encoder.run(inputs, self._threads)
        ]
        return unit_vectors(pooled, len(texts), self.name)
