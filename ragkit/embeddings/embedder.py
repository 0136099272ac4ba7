"""The seam for embedders, and the check that every vector passes on its way into an index."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ragkit.core.errors import ModelError

Vectors = NDArray[np.float32]


@runtime_checkable
class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Identifies the vectors: an index refuses an embedder of another name."""

    @property
    def max_tokens(self) -> int:
        """The most tokens of a passage that are embedded, as `count_tokens` counts them."""

    def count_tokens(self, text: str) -> int: ...

    def embed_documents(self, texts: Sequence[str]) -> ArrayLike:
        """One row for each text."""

    def embed_query(self, text: str) -> ArrayLike: ...


def unit_vectors(vectors: ArrayLike, count: int, embedder: str) -> Vectors:
    """`count` rows of length 1, so that an inner product is a cosine."""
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
