"""This defines the `Embedder` protocol, and checks each vector on its way into an index."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ragkit.core.errors import ModelError

Vectors = NDArray[np.float32]
"""ragkit's embedders return this array: one vector, or a row for each text."""


@runtime_checkable
class Embedder(Protocol):
    """An embedder is any object with these members. Its vectors need not be normalized."""

    @property
    def name(self) -> str:
        """The name identifies the vectors: an index refuses an embedder of another name."""

    @property
    def max_tokens(self) -> int:
        """This many tokens of a passage are embedded at most, as `count_tokens` counts them."""

    def count_tokens(self, text: str) -> int:
        """Return the number of tokens in a text. Splitters size their chunks by it."""

    def embed_documents(self, texts: Sequence[str]) -> ArrayLike:
        """Embed passages.

        Args:
            texts: The passages.

        Returns:
            One row for each text, in order.
        """

    def embed_query(self, text: str) -> ArrayLike:
        """Embed a query.

        Args:
            text: The query.

        Returns:
            One vector, with as many dimensions as a passage's.
        """


def unit_vectors(vectors: ArrayLike, count: int, embedder: str) -> Vectors:
    """Return an embedder's output as rows of length 1, so that an inner product is a cosine.

    Raises:
        ModelError: The output is not `count` rows of finite numbers.
    """
    try:
        rows = np.array(vectors, dtype=np.float32, ndmin=2)
    except (TypeError, ValueError) as error:
        raise ModelError(f"The embedder {embedder} did not return rows of numbers.") from error
    if rows.ndim != 2 or len(rows) != count or not rows.size:
        raise ModelError(
            f"The embedder {embedder} returned the shape {rows.shape} for {count} texts. "
            "It must return one vector for each."
        )
    if not np.isfinite(rows).all():
        raise ModelError(
            f"The embedder {embedder} returned NaN or infinity, which cannot be ranked."
        )
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return rows
