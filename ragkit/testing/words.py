"""This embedder needs no model, and serves the tests of an index."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from ragkit.embeddings.embedder import Vectors

_DIMENSIONS = 256


class WordEmbedder:
    """This embedder hashes words. `embedded` records the texts that it was given."""

    max_tokens = 40

    def __init__(self, name: str = "words") -> None:
        self.name = name
        self.embedded: list[str] = []

    def count_tokens(self, text: str) -> int:
        return len(text.split())

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        self.embedded += texts
        return np.array([self.embed_query(text) for text in texts])

    def embed_query(self, text: str) -> Vectors:
        buckets = [
            zlib.crc32(word.encode()) % _DIMENSIONS for word in re.findall(r"\w+", text.lower())
        ]
        return np.bincount(np.array(buckets, int), minlength=_DIMENSIONS).astype(np.float32)
