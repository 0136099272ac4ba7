"""These adapters make a library a LangChain retriever, and an embedder LangChain embeddings."""

import asyncio
from dataclasses import asdict
from typing import Any

from pydantic import ConfigDict

from ragkit.core.answers import Hit
from ragkit.core.errors import ConfigError
from ragkit.embeddings.embedder import unit_vectors
from ragkit.embeddings.factory import EmbedderChoice, get_embedder
from ragkit.inference import defaults
from ragkit.library import Library
from ragkit.retrievers.pipeline import Mode

try:
    from langchain_core.documents import Document
    from langchain_core.embeddings import Embeddings
    from langchain_core.retrievers import BaseRetriever
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"ragkit.langchain needs {error.name}. Install ragkit with its `langchain` extra.",
        name=error.name,
    ) from error

__all__ = ["RagkitEmbeddings", "RagkitRetriever"]

_OPTIONS = ("k", "mode", "where", "rerank", "diversity", "min_score")


class RagkitRetriever(BaseRetriever):
    """This LangChain retriever calls `library.search`.

    Its fields are that method's arguments, and `invoke` takes them too, for one call.
    """

    model_config = ConfigDict(extra="forbid")  # else a misnamed filter would filter nothing

    library: Library
    k: int = 5
    mode: Mode = "hybrid"
    where: dict[str, Any] | None = None
    rerank: bool = True
    diversity: float | None = None
    min_score: float | None = None

    def _get_relevant_documents(
        self, query: str, *, run_manager: object, **options: Any
    ) -> list[Document]:
        options.pop("verbose", None)  # LangChain's own
        if unknown := sorted(options.keys() - set(_OPTIONS)):
            raise ConfigError(f"A search has no option {unknown[0]}=, only {', '.join(_OPTIONS)}.")
        options = {name: getattr(self, name) for name in _OPTIONS} | options
        return [_as_document(hit) for hit in self.library.search(query, **options)]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: object, **options: Any
    ) -> list[Document]:
        """Search on a thread. LangChain's own version of this would drop the options."""
        search = self._get_relevant_documents
        return await asyncio.to_thread(search, query, run_manager=run_manager, **options)


class RagkitEmbeddings(Embeddings):
    """These LangChain embeddings are unit vectors from one of ragkit's embedders.

    Args:
        model: An embedder, or a model's name or folder.
        threads: The most cores to use.
    """

    def __init__(
        self, model: EmbedderChoice = defaults.EMBEDDER, *, threads: int | None = None
    ) -> None:
        self._embedder = get_embedder(model, threads=threads)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._as_lists(self._embedder.embed_documents(texts), len(texts)) if texts else []

    def embed_query(self, text: str) -> list[float]:
        return self._as_lists(self._embedder.embed_query(text), 1)[0]

    def _as_lists(self, vectors: Any, count: int) -> list[list[float]]:
        return list(unit_vectors(vectors, count, self._embedder.name).tolist())


def _as_document(hit: Hit) -> Document:
    """Convert a hit. Its own fields go last, so that no file's metadata can name another source."""
    fields = asdict(hit)
    identity, text, metadata = (fields.pop(name) for name in ("id", "text", "metadata"))
    return Document(id=identity, page_content=text, metadata={**metadata, **fields})
