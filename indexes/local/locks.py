"""A lock between threads and between processes, which a killed holder releases."""

import logging
import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ragkit.core.text import printable
from ragkit.indexes.store import BusyIndexError
from ragkit.system import forks

_QUIET_SECONDS = 1.0
_POLL_SECONDS = 0.01

log = logging.getLogger("ragkit")
forks.register_hooks()  # after those of filelock


@contextmanager
def file_lock(path: Path, wait: float | None = None) -> Iterator[None]:
    """Take the lock at `path`, and log who holds it if that takes a second.

    Raises:
        BusyIndexError: It was not free within `wait` seconds.
    """
    owner = os.getpid()
    lock = FileLock(path, poll_interval=_POLL_SECONDS, thread_local=False, preserve_lock_file=True)
    try:
        lock.acquire(_QUIET_SECONDS if wait is None else wait)
    except Timeout:
        if wait is not None:
            raise BusyIndexError(f"The index {path.parent} has another writer.") from None
        log.warning("Waiting for the index %s, held by %s.", path.parent, _read_holder(path))
        lock.acquire()
    try:
        yield
    finally:
        if os.getpid() == owner:  # A forked child does not hold it.
            with suppress(OSError):  # On Windows, a waiter may have this open.
                path.with_suffix(".holder").unlink()
            lock.release()


def note_holder(path: Path) -> None:
    """Note who holds a lock, if the disk allows. The command line may hold a password."""
    holder = path.with_suffix(".holder")
    with suppress(OSError):
        holder.unlink(missing_ok=True)
        with holder.open("x", encoding="utf-8") as file:
            file.write(f"process {os.getpid()} on {platform.node()} since {time.strftime('%X')}")


def _read_holder(path: Path) -> str:
    holder = path.with_suffix(".holder")
    with suppress(OSError), holder.open(encoding="utf-8", errors="replace") as file:
        if name := printable(file.readline(200)).strip():
            return name
    return "another writer"
