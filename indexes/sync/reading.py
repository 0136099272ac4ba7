"""A file is read in two steps: its bytes are fetched where it lies, and may be parsed anywhere."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.core.files import file_version
from ragkit.indexes.sync.chunker import ChunkedDocument, Chunker
from ragkit.loaders import Loader
from ragkit.loaders.limits import FileLimitError, LoadOptions
from ragkit.loaders.walk import unreadable_message
from ragkit.loaders.workers import WorkerPool

T = TypeVar("T")


@dataclass(frozen=True)
class ReadJob:
    """This is a file to read, with its loader."""

    source: str
    path: Path
    loader: Loader
    known_hash: str  # if the file still has it, there is no need to parse
    options: LoadOptions


@dataclass(frozen=True)
class ReadResult:
    """This is the outcome of reading a file.

    With neither a document nor an error, the file still has its known hash. An error's `cause` is
    the file's content, a limit, or something transient.
    """

    file_hash: str = ""
    document: Document | None = None
    split: ChunkedDocument | None = None  # of a document that has any text
    error: str = ""
    cause: Literal["content", "limit", "transient"] = "transient"


def fetch(job: ReadJob, use: Callable[[bytes], T]) -> T | ReadResult:
    """Return what `use` makes of the file's bytes, or a result that needs no parsing."""
    try:
        before = file_version(job.path)
        result = _result_without_parsing(job, before.size) or use(job.path.read_bytes())
        if file_version(job.path) == before:
            return result
    except FileNotFoundError:
        pass
    except OSError as error:
        return ReadResult(error=unreadable_message(job.source, error))
    return ReadResult(
        error=f"{job.source} changed while it was read. The next sync tries it again."
    )


def parse(
    workers: WorkerPool, loader: Loader, data: bytes, source: str, options: LoadOptions
) -> ReadResult:
    try:
        document = workers.parse(loader, data, source, options)
    except FileLimitError as error:
        return ReadResult(error=str(error), cause="limit")
    except LoadError as error:
        return ReadResult(error=str(error), cause="content")
    return ReadResult(hashlib.sha256(data).hexdigest(), document)


def with_chunks(reading: ReadResult, chunker: Chunker) -> ReadResult:
    if reading.document is None or not reading.document.text.strip():
        return reading
    return replace(reading, split=chunker.split(reading.document))


def _result_without_parsing(job: ReadJob, size: int) -> ReadResult | None:
    # This comes first, so that a file that was indexed under a higher limit stays.
    if job.known_hash:
        with job.path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == job.known_hash:
                return ReadResult(job.known_hash)
    if job.options.limits.is_too_large(size):
        error = job.options.limits.exceeded(job.source, "file_megabytes")
        return ReadResult(error=str(error), cause="limit")
    return None
