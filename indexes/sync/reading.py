"""A file is read in two steps: its bytes are fetched where it lies, and may be parsed anywhere."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ragkit.core.causes import cause_of
from ragkit.core.documents import Document
from ragkit.core.errors import LimitError, LoadError
from ragkit.indexes.sync.chunker import ChunkedDocument, Chunker
from ragkit.indexes.sync.failures import Retry
from ragkit.indexes.sync.rereading import retry_condition
from ragkit.loaders import Loader
from ragkit.loaders.descriptions import describe
from ragkit.loaders.limits import (
    LoaderCrashError,
    LoadOptions,
    TooLargeForMemoryError,
)
from ragkit.loaders.registry import MEMORY_PER_FILE_BYTE
from ragkit.loaders.walk import unreadable_message
from ragkit.loaders.workers import WorkerPool
from ragkit.system.files import file_version
from ragkit.system.memory import fits_in_memory

T = TypeVar("T")


@dataclass(frozen=True)
class ReadJob:
    """This is a file to read, with its loader."""

    source: str
    path: Path
    loader: Loader
    known_hash: str  # if the file still has it, there is no need to parse
    options: LoadOptions
    size: int


@dataclass(frozen=True)
class ReadResult:
    """This is the outcome of reading a file.

    With neither a document nor an error, the file still has its known hash.
    """

    file_hash: str = ""
    document: Document | None = None
    split: ChunkedDocument | None = None  # of a document that has any text
    error: str = ""
    retry: Retry = "any sync"  # after an error


def fetch(job: ReadJob, use: Callable[[bytes], T]) -> T | ReadResult:
    """Return what `use` makes of the file's bytes, or a result that needs no parsing."""
    try:
        before = file_version(job.path)
        result = _result_without_parsing(job, before.size) or use(job.path.read_bytes())
        if file_version(job.path) == before:
            return result
    except FileNotFoundError:
        pass
    except MemoryError:
        return _too_large(job.source)
    except OSError as error:
        return ReadResult(error=unreadable_message(job.source, error))
    return ReadResult(
        error=f"{job.source} changed while it was read. The next sync tries it again."
    )


def parse(
    workers: WorkerPool, loader: Loader, data: bytes, source: str, options: LoadOptions
) -> ReadResult:
    file_hash = hashlib.sha256(data).hexdigest()
    try:
        return ReadResult(file_hash, workers.parse(loader, data, source, options))
    except LoadError as error:
        return ReadResult(file_hash, error=str(error), retry=_when_to_retry(error, loader, options))


def _when_to_retry(error: LoadError, loader: Loader, options: LoadOptions) -> Retry:
    is_unexplained = "custom" in describe(loader) and not isinstance(error, LimitError)
    if options.passwords and (cause_of(error) == "password" or is_unexplained):
        return "any sync"  # It may bring other passwords, and there is no telling.
    is_left_for_ocr = cause_of(error) == "ocr" and not options.ocr
    return "full sync" if is_left_for_ocr or isinstance(error, LoaderCrashError) else "change"


def when_to_retry_empty(document: Document, job: ReadJob) -> Retry:
    """Return when a file that gave no text is worth another try."""
    if "custom" in describe(job.loader) and not job.options.ocr:
        return "full sync"  # The user's own loader may have left it for OCR without saying so.
    awaited = retry_condition(document, job.options)
    is_open = awaited == "full sync" or (awaited == "password" and job.options.passwords)
    return "full sync" if is_open else "change"


def with_chunks(reading: ReadResult, chunker: Chunker) -> ReadResult:
    document = reading.document
    if document is None or not document.text or document.text.isspace():
        return reading
    try:
        return replace(reading, split=chunker.split(document))
    except MemoryError:
        return _too_large(document.source)


def _too_large(source: str) -> ReadResult:
    return ReadResult(error=str(TooLargeForMemoryError.of(source)), retry="full sync")


def _result_without_parsing(job: ReadJob, size: int) -> ReadResult | None:
    # This comes first, so that a file that was indexed under a higher limit stays.
    if job.known_hash:
        with job.path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == job.known_hash:
                return ReadResult(job.known_hash)
    if job.options.limits.is_too_large(size):
        error = job.options.limits.exceeded(job.source, "file_megabytes")
        return ReadResult(error=str(error), retry="change")
    return None if fits_in_memory(MEMORY_PER_FILE_BYTE * size) else _too_large(job.source)
