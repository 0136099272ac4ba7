"""Where the costly steps of indexing run. The local executor uses this machine's cores."""

import hashlib
import os
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.embeddings.embedder import Embedder, Vectors, unit_vectors
from ragkit.loaders import Loader
from ragkit.loaders.limits import FileLimitError, Terms
from ragkit.loaders.walk import unreadable
from ragkit.loaders.workers import Workers


@dataclass(frozen=True)
class ReadJob:
    source: str
    path: Path
    loader: Loader
    known_hash: str  # if the file still has it, there is no need to parse
    terms: Terms


@dataclass(frozen=True)
class Reading:
    """With neither a document nor an error, the file has the known hash.

    An error's `cause` is the file's content, a limit, or something that may pass by itself.
    """

    file_hash: str = ""
    document: Document | None = None
    error: str = ""
    cause: Literal["content", "limit", "passing"] = "passing"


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
        before = job.path.stat()
        reading = _parse(job, before.st_size, workers)
        if _version(job.path.stat()) == _version(before):
            return reading
    except FileNotFoundError:
        pass
    except OSError as error:
        return Reading(error=unreadable(job.source, error))
    return Reading(error=f"{job.source} changed while it was read. The next sync tries it again.")


def _parse(job: ReadJob, size: int, workers: Workers) -> Reading:
    if job.known_hash:  # before the limit: what is in the index under a higher one stays there
        with job.path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == job.known_hash:
                return Reading(job.known_hash)
    try:
        if job.terms.limits.is_too_large(size):
            raise job.terms.limits.exceeded(job.source, "file_megabytes")
        data = job.path.read_bytes()
        document = workers.parse(job.loader, data, job.source, job.terms)
    except FileLimitError as error:
        return Reading(error=str(error), cause="limit")
    except LoadError as error:
        return Reading(error=str(error), cause="content")
    return Reading(hashlib.sha256(data).hexdigest(), document)


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
