"""These classes run in Ray's actors, and take the same steps as the local executor."""

import functools
from collections.abc import Sequence
from typing import Any

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.ray.serialization import Serialized
from ragkit.indexes.sync.chunker import ChunkedDocument, Chunker
from ragkit.indexes.sync.executor import embed
from ragkit.indexes.sync.reading import ReadResult, parse, with_chunks
from ragkit.loaders import ocr
from ragkit.loaders.limits import LoadOptions
from ragkit.loaders.workers import WorkerPool


class TextWorker:
    """This worker parses and splits. It parses in a subprocess, which the time limit can end."""

    def __init__(
        self,
        splitter: Serialized,
        setting: dict[str, Any],
        embedder: Serialized,
        *,
        needs_ocr: bool,
    ) -> None:
        if needs_ocr and not ocr.is_installed():
            raise ConfigError(
                "This machine has the `ocr` extra and a Ray worker lacks it, so scans would go "
                "unread. Install it on every machine of the cluster."
            )
        self._splitting = Chunker(splitter.load(), setting, embedder.load)
        self._parsers = WorkerPool()
        self._load_once = functools.cache(Serialized.load)

    def read(
        self, loader: Serialized, data: bytes, source: str, options: LoadOptions
    ) -> ReadResult:
        reading = parse(self._parsers, self._load_once(loader), data, source, options)
        return with_chunks(reading, self._splitting)

    def split(self, document: Document) -> ChunkedDocument:
        return self._splitting.split(document)


class EmbeddingWorker:
    """This worker embeds texts, with a model that it loads once."""

    def __init__(self, embedder: Serialized) -> None:
        self._embedder = embedder.load()

    def embed(self, texts: Sequence[str]) -> Vectors:
        return embed(texts, self._embedder)
