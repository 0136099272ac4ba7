"""An executor runs the costly steps of indexing, on a stream of work in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from importlib.util import find_spec
from itertools import islice
from typing import Protocol, TypeVar

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError
from ragkit.embeddings.embedder import Embedder, Vectors, unit_vectors
from ragkit.indexes.store import DocumentRecord, Snapshot
from ragkit.indexes.sync.chunker import ChunkedDocument, Chunker
from ragkit.indexes.sync.reading import ReadJob, ReadResult, fetch, parse, with_chunks
from ragkit.loaders.workers import WorkerPool

TEXTS_PER_CORE = 32  # about a second's work, which is all that an interruption loses
_LARGE_FILE_BYTES = 20_000_000
T = TypeVar("T")
R = TypeVar("R")
RECORDS_PER_BATCH = 500  # half a megabyte, and one round trip to a database


class Executor(Protocol):
    """Each step yields a result for each item, in order, with a bounded number in flight."""

    def read(
        self, jobs: Iterable[ReadJob], chunker: Chunker
    ) -> Generator[ReadResult, None, None]: ...

    def split(
        self, documents: Iterable[Document], chunker: Chunker
    ) -> Generator[ChunkedDocument, None, None]: ...

    def embed(
        self, batches: Iterable[Sequence[str]], embedder: Embedder
    ) -> Generator[Vectors, None, None]: ...

    def batch_size(self, embedder: Embedder) -> int:
        """Return the number of texts to embed in one batch."""


class LocalExecutor:
    """This parses files in parallel. A user's splitter or embedder may not be thread-safe."""

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def read(self, jobs: Iterable[ReadJob], chunker: Chunker) -> Generator[ReadResult, None, None]:
        workers, pool = WorkerPool(), ThreadPoolExecutor(self.threads)
        in_flight: deque[Future[ReadResult]] = deque()
        try:
            for job in jobs:
                is_large = job.size > _LARGE_FILE_BYTES
                in_flight.append(pool.submit(_read, job, workers))
                # Large files are not read ahead, or their texts would pile up in the memory.
                while is_large and len(in_flight) >= self.threads:
                    yield with_chunks(in_flight.popleft().result(), chunker)
                if len(in_flight) > 4 * self.threads:
                    yield with_chunks(in_flight.popleft().result(), chunker)
            while in_flight:
                yield with_chunks(in_flight.popleft().result(), chunker)
        finally:
            workers.close()
            pool.shutdown(cancel_futures=True)

    def split(
        self, documents: Iterable[Document], chunker: Chunker
    ) -> Generator[ChunkedDocument, None, None]:
        return (chunker.split(document) for document in documents)

    def embed(
        self, batches: Iterable[Sequence[str]], embedder: Embedder
    ) -> Generator[Vectors, None, None]:
        return (embed(texts, embedder) for texts in batches)

    def batch_size(self, embedder: Embedder) -> int:
        return TEXTS_PER_CORE * self.threads


def choose_executor(local: LocalExecutor, ray: str | None) -> AbstractContextManager[Executor]:
    """Return the local executor, or one on the Ray cluster that `ray` names."""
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


def _read(job: ReadJob, workers: WorkerPool) -> ReadResult:
    return fetch(job, lambda data: parse(workers, job.loader, data, job.source, job.options))


def batches(items: Iterable[T], size: int = RECORDS_PER_BATCH) -> Iterator[list[T]]:
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch


def iter_records(
    snapshot: Snapshot, sources: Iterable[str] | None = None
) -> Iterator[DocumentRecord]:
    """Yield the records of these sources, or of all, with only a batch of them in memory."""
    for batch in batches(snapshot.sources() if sources is None else sources):
        yield from snapshot.records(batch)


def zip_results(
    items: Iterable[T], work: Callable[[Iterator[T]], Generator[R, None, None]]
) -> Generator[tuple[T, R], None, None]:
    """Pair each item with its result, where `work` yields results in order and may read ahead."""
    submitted: deque[T] = deque()  # `itertools.tee` would hold on to dozens of finished items.

    def submit() -> Iterator[T]:
        for item in items:
            submitted.append(item)
            yield item

    with closing(work(submit())) as results:
        for result in results:
            yield submitted.popleft(), result
