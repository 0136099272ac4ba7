"""The steps of reading one file: its bytes are fetched where it lies, and parsed anywhere."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.core.files import file_version
from ragkit.indexes.sync.splitting import Split, Splitting
from ragkit.loaders import Loader
from ragkit.loaders.limits import FileLimitError, LoadOptions
from ragkit.loaders.walk import unreadable_message
from ragkit.loaders.workers import WorkerPool

T = TypeVar("T")


@dataclass(frozen=True)
class ReadJob:
    source: str
    path: Path
    loader: Loader
    known_hash: str  # if the file still has it, there is no need to parse
    terms: LoadOptions


@dataclass(frozen=True)
class Reading:
    """With neither a document nor an error, the file has the known hash.

    An error's `cause` is the file's content, a limit, or something that may pass by itself.
    """

    file_hash: str = ""
    document: Document | None = None
    split: Split | None = None  # of a document that has any text
    error: str = ""
    cause: Literal["content", "limit", "passing"] = "passing"


def fetch(job: ReadJob, use: Callable[[bytes], T]) -> T | Reading:
    """What `use` makes of the file's bytes, or the reading that it gets without being parsed."""
    try:
        before = file_version(job.path)
        result = _unparsed(job, before.size) or use(job.path.read_bytes())
        if file_version(job.path) == before:
            return result
    except FileNotFoundError:
        pass
    except OSError as error:
        return Reading(error=unreadable_message(job.source, error))
    return Reading(error=f"{job.source} changed while it was read. The next sync tries it again.")


def parse(
    workers: WorkerPool, loader: Loader, data: bytes, source: str, terms: LoadOptions
) -> Reading:
    try:
        document = workers.parse(loader, data, source, terms)
    except FileLimitError as error:
        return Reading(error=str(error), cause="limit")
    except LoadError as error:
        return Reading(error=str(error), cause="content")
    return Reading(hashlib.sha256(data).hexdigest(), document)


def with_split(reading: Reading, splitting: Splitting) -> Reading:
    if reading.document is None or not reading.document.text.strip():
        return reading
    return replace(reading, split=splitting.split(reading.document))


def _unparsed(job: ReadJob, size: int) -> Reading | None:
    if job.known_hash:  # before the limit: what is in the index under a higher one stays there
        with job.path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == job.known_hash:
                return Reading(job.known_hash)
    if job.terms.limits.is_too_large(size):
        error = job.terms.limits.exceeded(job.source, "file_megabytes")
        return Reading(error=str(error), cause="limit")
    return None
