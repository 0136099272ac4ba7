"""Where the costly steps of indexing run. The local executor uses this machine's cores."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import Protocol

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError
from ragkit.embeddings.embedder import Embedder, Vectors, unit_vectors
from ragkit.indexes.sync.reading import Reading, ReadJob, fetch, parse, with_split
from ragkit.indexes.sync.splitting import Split, Splitting
from ragkit.loaders.workers import WorkerPool

TEXTS_TO_A_CORE = 32  # about a second's work, which is all that an interruption loses


class Executor(Protocol):
    """Each step gives a result for each item, in order, with a bounded number in flight."""

    def read(
        self, jobs: Iterable[ReadJob], splitting: Splitting
    ) -> Generator[Reading, None, None]: ...

    def split(
        self, documents: Iterable[Document], splitting: Splitting
    ) -> Generator[Split, None, None]: ...

    def embed(
        self, batches: Iterable[Sequence[str]], embedder: Embedder
    ) -> Generator[Vectors, None, None]: ...

    def batch_size(self, embedder: Embedder) -> int:
        """The texts to a batch."""


class LocalExecutor:
    """Only files are parsed side by side. A user's splitter or embedder may not expect threads."""

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def read(self, jobs: Iterable[ReadJob], splitting: Splitting) -> Generator[Reading, None, None]:
        workers, pool = WorkerPool(), ThreadPoolExecutor(self.threads)
        in_flight: deque[Future[Reading]] = deque()
        try:
            for job in jobs:
                in_flight.append(pool.submit(_read, job, workers))
                if len(in_flight) > 4 * self.threads:
                    yield with_split(in_flight.popleft().result(), splitting)
            while in_flight:
                yield with_split(in_flight.popleft().result(), splitting)
        finally:
            workers.close()
            pool.shutdown(cancel_futures=True)

    def split(
        self, documents: Iterable[Document], splitting: Splitting
    ) -> Generator[Split, None, None]:
        return (splitting.split(document) for document in documents)

    def embed(
        self, batches: Iterable[Sequence[str]], embedder: Embedder
    ) -> Generator[Vectors, None, None]:
        return (embed(texts, embedder) for texts in batches)

    def batch_size(self, embedder: Embedder) -> int:
        return TEXTS_TO_A_CORE * self.threads


def choose_executor(local: LocalExecutor, ray: str | None) -> AbstractContextManager[Executor]:
    if ray is None:
        return nullcontext(local)
    if not isinstance(ray, str):
        raise ConfigError(f'ray= takes "local" or a cluster\'s address, not {ray!r}.')
    if find_spec("ray") is None:
        raise ConfigError("Indexing on Ray needs Ray. Install ragkit with its `ray` extra.")
    from ragkit.indexes.ray.executor import on_ray

    return on_ray(ray, local)


def embed(texts: Sequence[str], embedder: Embedder) -> Vectors:
    return unit_vectors(embedder.embed_documents(texts), len(texts), embedder.name)


def _read(job: ReadJob, workers: WorkerPool) -> Reading:
    return fetch(job, lambda data: parse(workers, job.loader, data, job.source, job.terms))
