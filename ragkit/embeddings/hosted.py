"""Embedders on a server: one that speaks OpenAI's protocol, or Ollama's own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ragkit.core.errors import LimitError, ModelError, require_count
from ragkit.core.text import clean
from ragkit.core.threads import Lazy
from ragkit.core.tokens import estimate_tokens
from ragkit.embeddings.embedder import Vectors, unit_vectors
from ragkit.http.addresses import Address, ollama_address, openai_address
from ragkit.http.client import RETRIES, TIMEOUT, ApiClient, Json

_TOKENS_A_REQUEST = 100_000
_NEVER_CUT = 120  # characters
_CAUTIOUS_WINDOW = 512  # what most small embedders take, and llama.cpp by default


class _HostedEmbedder(ABC):
    """Tokens are estimated, on the high side. A text that is too long is an error, never cut.

    Args:
        dimensions: For a model that can shorten its vectors.
        query_prefix, passage_prefix: What the model's card asks for, such as `search_query: `.
        batch_size: The most texts in a request.
    """

    _scheme: str

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        dimensions: int | None = None,
        max_tokens: int | None = None,
        query_prefix: str = "",
        passage_prefix: str = "",
        batch_size: int | None = None,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
    ) -> None:
        self._model, self._retries = model, retries
        self._server = ApiClient(self._address(base_url, api_key), model, timeout)
        usual_batch = 10 if self._server.address.host.endswith("aliyuncs.com") else 64
        self._batch_size = usual_batch if batch_size is None else batch_size
        require_count("batch_size", self._batch_size)
        require_count("retries", retries, least=0)
        self._fields = {"model": model} | ({"dimensions": dimensions} if dimensions else {})
        self._query_prefix, self._passage_prefix = query_prefix, passage_prefix
        self._window = Lazy(lambda: max_tokens or self._told_window())
        variant = f"@{dimensions}" * bool(dimensions) + f" after {passage_prefix!r}" * bool(
            passage_prefix
        )
        self.name = f"{self._scheme}:{model}{variant}"

    @property
    def max_tokens(self) -> int:
        return self._window() - 2 - self.count_tokens(self._passage_prefix)

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        batches = self._batches([self._passage_prefix + text for text in texts])
        try:
            rows = [self._embed(batch) for batch in batches]
        except LimitError as error:
            raise ModelError(
                f"{error} For an index, split smaller: SentenceSplitter(size=...)."
            ) from error
        return np.concatenate(rows) if rows else np.empty((0, 0), np.float32)

    def embed_query(self, text: str) -> Vectors:
        return self._embed([self._query_prefix + text]).ravel()

    @abstractmethod
    def _address(self, base_url: str | None, api_key: str | None) -> Address: ...

    @abstractmethod
    def _told_window(self) -> int: ...

    @abstractmethod
    def _request(self, body: Json) -> list[Any]: ...

    def _batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        batch, tokens = list[str](), 0
        for text in texts:
            size = self.count_tokens(text)
            if batch and (len(batch) == self._batch_size or tokens + size > _TOKENS_A_REQUEST):
                yield batch
                batch, tokens = [], 0
            batch.append(text)
            tokens += size
        if batch:
            yield batch

    def _embed(self, texts: Sequence[str]) -> Vectors:
        inputs = [clean(text) or " " for text in texts]  # servers refuse an empty text
        with self._server.understanding():
            rows = self._request(self._fields | {"input": inputs})
        return unit_vectors(rows, len(texts), self.name)


class OpenAIEmbedder(_HostedEmbedder):
    __doc__ = _HostedEmbedder.__doc__
    _scheme = "openai"

    def _address(self, base_url: str | None, api_key: str | None) -> Address:
        return openai_address(base_url, api_key)

    def _told_window(self) -> int:
        return 8192 if self._server.address.host == "api.openai.com" else _CAUTIOUS_WINDOW

    def _request(self, body: Json) -> list[Any]:
        if max(map(len, body["input"])) > _NEVER_CUT and self._server.is_ollama():
            return _from_ollama(self._server, "../api/embed", body, self._retries)
        items = self._server.post("embeddings", body, self._retries)["data"]
        by_index = {item.get("index", 0): item["embedding"] for item in items}  # Gemini omits 0
        return [by_index[index] for index in range(len(items))]


class OllamaEmbedder(_HostedEmbedder):
    __doc__ = _HostedEmbedder.__doc__
    _scheme = "ollama"

    def _address(self, base_url: str | None, api_key: str | None) -> Address:
        return ollama_address(base_url, api_key, self._model)

    def _told_window(self) -> int:
        facts = self._server.inquire("api/show", {"model": self._model}).get("model_info") or {}
        trained = facts.get(f"{facts.get('general.architecture')}.context_length")
        return min(int(trained or _CAUTIOUS_WINDOW), 2048)  # the least that a server allots

    def _request(self, body: Json) -> list[Any]:
        return _from_ollama(self._server, "api/embed", body, self._retries)


def _from_ollama(server: ApiClient, path: str, body: Json, retries: int) -> list[Any]:
    return list(server.post(path, {**body, "truncate": False}, retries)["embeddings"])
