"""What each peer's recipe offers. This folder runs in the peers' environment, without ragkit."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
READER = "deepset/roberta-base-squad2"


class RetrievedItem(NamedTuple):
    source: str
    text: str
    page: int | None


class Recipe(Protocol):
    """Making one loads its embedder. Chunks are of the peer's own type, and come best first."""

    def index(self, files: Sequence[str], texts: Mapping[str, str]) -> list[str]:
        """Read, split, embed and store the files and the texts. Give the chunks' texts."""

    def index_keywords(self) -> None: ...

    def load_reranker(self) -> None: ...

    def dense(self, query: str, k: int) -> list[Any]: ...

    def hybrid(self, query: str, k: int) -> list[Any]:
        """Fuse the top `k` by vector and the top `k` by BM25, by reciprocal rank fusion."""

    def rerank(self, query: str, chunks: list[Any]) -> list[Any]: ...

    def found(self, chunk: Any) -> RetrievedItem: ...


def turn_telemetry_off() -> None:
    """Call it before a peer is imported."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    for name in ("HAYSTACK_TELEMETRY_ENABLED", "LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        os.environ[name] = "false"
