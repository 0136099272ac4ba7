"""What runs on Ray's workers: the steps that the local executor takes, on what they are sent."""

import functools
from collections.abc import Sequence
from typing import Any

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.ray.serialization import Parcel
from ragkit.indexes.sync.executor import embed
from ragkit.indexes.sync.reading import Reading, parse, with_split
from ragkit.indexes.sync.splitting import Split, Splitting
from ragkit.loaders import ocr
from ragkit.loaders.limits import LoadOptions
from ragkit.loaders.workers import WorkerPool


class TextWorker:
    """It too parses in a process of its own, which the limit on seconds can end."""

    def __init__(
        self, splitter: Parcel, setting: dict[str, Any], embedder: Parcel, *, needs_ocr: bool
    ) -> None:
        if needs_ocr and not ocr.is_installed():
            raise ConfigError(
                "This machine has the `ocr` extra and a Ray worker lacks it, so scans would go "
                "unread. Install it on every machine of the cluster."
            )
        self._splitting = Splitting(splitter.open(), setting, embedder.open)
        self._workers, self._opened = WorkerPool(), functools.cache(Parcel.open)

    def read(self, loader: Parcel, data: bytes, source: str, terms: LoadOptions) -> Reading:
        reading = parse(self._workers, self._opened(loader), data, source, terms)
        return with_split(reading, self._splitting)

    def split(self, document: Document) -> Split:
        return self._splitting.split(document)


class VectorWorker:
    def __init__(self, embedder: Parcel) -> None:
        self._embedder = embedder.open()

    def embed(self, texts: Sequence[str]) -> Vectors:
        return embed(texts, self._embedder)
