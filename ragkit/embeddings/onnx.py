"""The default embedder: a sentence-transformers model on ragkit's own engine, without PyTorch."""

import os
from collections.abc import Callable, Sequence

import numpy as np

from ragkit.core.text import clean
from ragkit.core.threads import thread_count
from ragkit.embeddings.embedder import Vectors, unit_vectors
from ragkit.inference import defaults
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.embedding_config import EmbeddingConfig
from ragkit.inference.encoder import Precision, shared_encoder

_POOLINGS: dict[str, Callable[[Vectors], Vectors]] = {
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=0) / len(tokens) ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, 0, np.arange(1, len(tokens) + 1)),
}
_TEXTS_AT_ONCE = 256  # bounds the memory that token vectors take before they are pooled


class OnnxEmbedder:
    """Embeds with a BERT, DistilBERT, RoBERTa or XLM-R model from the hub or a folder."""

    def __init__(
        self,
        model: str | os.PathLike[str] = defaults.EMBEDDER,
        *,
        precision: Precision = "int8",
        threads: int | None = None,
    ) -> None:
        checkpoint = Checkpoint.find(model)
        self.name = checkpoint.name
        self._encoder = shared_encoder(checkpoint, "tokens", precision)
        self._recipe = EmbeddingConfig.of(checkpoint)
        self._threads = thread_count(threads)

    @property
    def max_tokens(self) -> int:
        return self._room() - self.count_tokens(self._recipe.passage_prefix)

    def count_tokens(self, text: str) -> int:
        return self._encoder.tokenizer().count(text.lower() if self._recipe.lowercase else text)

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each text. One longer than `max_tokens` is embedded by its start."""
        batches = [
            self._embed(self._recipe.passage_prefix, texts[start : start + _TEXTS_AT_ONCE])
            for start in range(0, len(texts), _TEXTS_AT_ONCE)
        ]
        return np.concatenate(batches) if batches else np.empty((0, 0), np.float32)

    def embed_query(self, text: str) -> Vectors:
        return self._embed(self._recipe.query_prefix, [text]).ravel()

    def _room(self) -> int:
        return self._recipe.window - self._encoder.tokenizer().frame_size(pair=False)

    def _embed(self, prefix: str, texts: Sequence[str]) -> Vectors:
        tokenizer, recipe = self._encoder.tokenizer(), self._recipe
        framed = []
        for text in texts:
            text = clean(prefix + text)
            tokens = tokenizer.encode(text.lower() if recipe.lowercase else text)
            tokens.truncate(self._room())
            framed.append(tokenizer.frame(tokens))
        skipped = self.count_tokens(prefix) + 1 if prefix and not recipe.pools_prefix else 0
        pooled = [
            np.concatenate([_POOLINGS[mode](tokens[skipped:]) for mode in recipe.pooling])
            for tokens in self._encoder.run(framed, self._threads)
        ]
        return unit_vectors(pooled, len(texts), self.name)
