"""The seam for retrievers."""

from typing import Protocol

from ragkit.core.answers import Hit
from ragkit.core.filters import Where


class Retriever(Protocol):
    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        """Up to `k` hits that pass `where`, best first."""
