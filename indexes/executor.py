"""Where the costly steps of indexing run. The local executor uses this machine's cores."""

import hashlib
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.embeddings.embedder import Embedder, Vectors, unit_vectors
from ragkit.loaders import Loader
from ragkit.loaders.walk import unreadable
from ragkit.loaders.workers import Workers


@dataclass(frozen=True)
class ReadJob:
    source: str
    path: Path
    loader: Loader
    known_hash: str  # if the file still has it, there is no need to parse


@dataclass(frozen=True)
class Reading:
    """With neither a document nor an error, the file has the known hash."""

    file_hash: str = ""
    document: Document | None = None
    error: str = ""


class Executor(Protocol):
    def read(self, jobs: Iterable[ReadJob]) -> Generator[Reading, None, None]:
        """One reading for each job, in order, with a bounded number in flight."""

    def embed(self, embedder: Embedder, texts: Sequence[str]) -> Vectors: ...


class LocalExecutor:
    def __init__(self, threads: int) -> None:
        self._threads = threads

    def read(self, jobs: Iterable[ReadJob]) -> Generator[Reading, None, None]:
        workers, pool = Workers(), ThreadPoolExecutor(self._threads)
        in_flight: deque[Future[Reading]] = deque()
        try:
            for job in jobs:
                in_flight.append(pool.submit(_read, job, workers))
                if len(in_flight) > 4 * self._threads:
                    yield in_flight.popleft().result()
            while in_flight:
                yield in_flight.popleft().result()
        finally:
            workers.close()
            pool.shutdown(cancel_futures=True)

    def embed(self, embedder: Embedder, texts: Sequence[str]) -> Vectors:
        return unit_vectors(embedder.embed_documents(texts), len(texts), embedder.name)


def _read(job: ReadJob, workers: Workers) -> Reading:
    try:
        data = job.path.read_bytes()
    except OSError as error:
        return Reading(error=unreadable(job.source, error))
    file_hash = hashlib.sha256(data).hexdigest()
    if file_hash == job.known_hash:
        return Reading(file_hash)
    try:
        return Reading(file_hash, workers.parse(job.loader, data, job.source))
    except LoadError as error:
        return Reading(file_hash, error=str(error))
