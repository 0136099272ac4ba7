"""These embedders call a server, by OpenAI's protocol or by Ollama's own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ragkit.core.errors import LimitError, ModelError, require_count
from ragkit.core.text import clean
from ragkit.core.tokens import estimate_tokens
from ragkit.embeddings.embedder import Vectors, unit_vectors
from ragkit.http.client import DEFAULT_RETRIES, DEFAULT_TIMEOUT, ApiClient, Json
from ragkit.http.endpoints import Endpoint, ollama_endpoint, openai_endpoint
from ragkit.system.threads import Lazy

_MAX_REQUEST_TOKENS = 100_000
_MAX_UNCUT_CHARACTERS = 120  # a text this short fits any window, so Ollama never truncates it
_DEFAULT_BATCH_SIZE = 64
_DASHSCOPE_BATCH_SIZE = 10
_SPECIAL_TOKENS = 2  # a model adds one at each end of a text
_DEFAULT_WINDOW = 512  # what most small embedders take, and llama.cpp by default
_OPENAI_WINDOW = 8192
_MAX_OLLAMA_WINDOW = 2048  # the least that a server allots


class _HostedEmbedder(ABC):
    """This embedder calls a server. A text that is too long is an error, and is never cut.

    Args:
        model: The model's name on the server.
        base_url, api_key: The server and its key. The defaults come from the environment.
        dimensions: The length of the vectors, for a model that can shorten them.
        max_tokens: The model's window. The default is what the server is known to take.
        query_prefix, passage_prefix: What the model's card asks for, such as `search_query: `.
        batch_size: The most texts in a request.
        timeout: The longest that the server may be silent, in seconds.
        retries: How many times a request is repeated after a transient failure.

    Raises:
        ConfigError: A setting is invalid, or the server needs a key and has none.
    """

    _provider: str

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
        timeout: float = DEFAULT_TIMEOUT,
        retries: int = DEFAULT_RETRIES,
    ) -> None:
        self._model, self._retries = model, retries
        self._client = ApiClient(self._resolve_endpoint(base_url, api_key), model, timeout)
        if batch_size is None:
            is_dashscope = self._client.endpoint.host.endswith("aliyuncs.com")
            batch_size = _DASHSCOPE_BATCH_SIZE if is_dashscope else _DEFAULT_BATCH_SIZE
        require_count("batch_size", batch_size)
        self._batch_size = batch_size
        require_count("retries", retries, least=0)
        self._query_prefix, self._passage_prefix = query_prefix, passage_prefix
        self._window = Lazy(lambda: max_tokens or self._find_window())
        self._fields: dict[str, Any] = {"model": model}
        # An index stores the name, so it holds each setting that changes a passage's vector.
        self.name = f"{self._provider}:{model}"
        if dimensions:
            self._fields["dimensions"] = dimensions
            self.name += f"@{dimensions}"
        if passage_prefix:
            self.name += f" after {passage_prefix!r}"

    @property
    def max_tokens(self) -> int:
        """A passage may have this many tokens, beside its prefix and the special tokens."""
        return self._window() - _SPECIAL_TOKENS - self.count_tokens(self._passage_prefix)

    def count_tokens(self, text: str) -> int:
        """Estimate the number of tokens in a text, erring high."""
        return estimate_tokens(text)

    def embed_documents(self, texts: Sequence[str]) -> Vectors:
        """Embed passages, in as many requests as it takes.

        Args:
            texts: The passages.

        Returns:
            A unit vector for each text, in order.

        Raises:
            ModelError: The server fails, or finds a text too long.
        """
        batches = self._split_batches([self._passage_prefix + text for text in texts])
        try:
            rows = [self._embed(batch) for batch in batches]
        except LimitError as error:
            raise ModelError(
                f"{error} For an index, split smaller: SentenceSplitter(size=...)."
            ) from error
        return np.concatenate(rows) if rows else np.empty((0, 0), np.float32)

    def embed_query(self, text: str) -> Vectors:
        """Embed a query.

        Args:
            text: The query.

        Returns:
            A unit vector.

        Raises:
            ContextWindowError: The server finds the query too long.
            ModelError: The server fails.
        """
        return self._embed([self._query_prefix + text]).ravel()

    @abstractmethod
    def _resolve_endpoint(self, base_url: str | None, api_key: str | None) -> Endpoint:
        """Return the server's endpoint, from the arguments or the environment."""

    @abstractmethod
    def _find_window(self) -> int:
        """Return the number of tokens that the server takes in one text."""

    @abstractmethod
    def _request(self, body: Json) -> list[Any]:
        """Send one request, and return a vector for each of its inputs, in order."""

    def _split_batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        """Split texts into batches that keep to both the batch size and the token limit."""
        batch, tokens = list[str](), 0
        for text in texts:
            size = self.count_tokens(text)
            if batch and (len(batch) == self._batch_size or tokens + size > _MAX_REQUEST_TOKENS):
                yield batch
                batch, tokens = [], 0
            batch.append(text)
            tokens += size
        if batch:
            yield batch

    def _embed(self, texts: Sequence[str]) -> Vectors:
        inputs = [clean(text) or " " for text in texts]  # servers refuse an empty text
        with self._client.parsing_reply():
            rows = self._request(self._fields | {"input": inputs})
        return unit_vectors(rows, len(texts), self.name)


class OpenAIEmbedder(_HostedEmbedder):
    __doc__ = _HostedEmbedder.__doc__
    _provider = "openai"

    def _resolve_endpoint(self, base_url: str | None, api_key: str | None) -> Endpoint:
        return openai_endpoint(base_url, api_key)

    def _find_window(self) -> int:
        return _OPENAI_WINDOW if self._client.endpoint.host == "api.openai.com" else _DEFAULT_WINDOW

    def _request(self, body: Json) -> list[Any]:
        # By this protocol Ollama truncates a long text silently, so its own API is used instead.
        if max(map(len, body["input"])) > _MAX_UNCUT_CHARACTERS and self._client.is_ollama():
            return _embed_on_ollama(self._client, "../api/embed", body, self._retries)
        items = self._client.post("embeddings", body, self._retries)["data"]
        by_index = {item.get("index", 0): item["embedding"] for item in items}  # Gemini omits 0
        return [by_index[index] for index in range(len(items))]


class OllamaEmbedder(_HostedEmbedder):
    __doc__ = _HostedEmbedder.__doc__
    _provider = "ollama"

    def _resolve_endpoint(self, base_url: str | None, api_key: str | None) -> Endpoint:
        return ollama_endpoint(base_url, api_key, self._model)

    def _find_window(self) -> int:
        details = self._client.probe("api/show", {"model": self._model})
        model_info = details.get("model_info") or {}
        trained = model_info.get(f"{model_info.get('general.architecture')}.context_length")
        return min(int(trained or _DEFAULT_WINDOW), _MAX_OLLAMA_WINDOW)

    def _request(self, body: Json) -> list[Any]:
        return _embed_on_ollama(self._client, "api/embed", body, self._retries)


def _embed_on_ollama(client: ApiClient, path: str, body: Json, retries: int) -> list[Any]:
    return list(client.post(path, {**body, "truncate": False}, retries)["embeddings"])


def make_hosted_embedder(name: str, base_url: str | None = None) -> OpenAIEmbedder | OllamaEmbedder:
    """Return the embedder for `openai:NAME` or `ollama:NAME`."""
    provider, _, model = name.partition(":")
    return (OpenAIEmbedder if provider == "openai" else OllamaEmbedder)(model, base_url=base_url)
