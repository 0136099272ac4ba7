"""This lock holds between threads and between processes, and a killed holder releases it.

The lock is a transaction on an empty SQLite database. The `filelock` package would be shorter, but
its `flock` does not exclude SQLite's locks, which earlier releases take on the same index.
"""

import logging
import os
import platform
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from ragkit.core.text import printable

_POLL_SECONDS = 0.25  # SQLite waits in C, where Ctrl-C is not heard
_QUIET_POLLS = 4

log = logging.getLogger("ragkit")


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    """Wait for the lock at `path`, and log who holds it if that takes a second."""
    with suppress(FileNotFoundError):
        if path.lstat().st_size:  # nothing is ever written to it, so this is damage
            path.unlink()
    holder_file = path.with_suffix(".holder")
    with closing(sqlite3.connect(path, timeout=_POLL_SECONDS, isolation_level=None)) as lock:
        for attempt in count(1):
            try:
                lock.execute("PRAGMA journal_mode = MEMORY")
                lock.execute("BEGIN IMMEDIATE")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            if attempt == _QUIET_POLLS:
                log.warning(
                    "Waiting for the index %s, held by %s.", path.parent, _read_holder(holder_file)
                )
        try:
            _write_holder(holder_file)
            yield
        finally:
            with suppress(OSError):  # on Windows, a waiter may have it open
                holder_file.unlink()


def _write_holder(holder_file: Path) -> None:
    """Note who holds the lock, if the disk allows. The command line may hold a password."""
    with suppress(OSError):
        holder_file.unlink(missing_ok=True)
        with holder_file.open("x", encoding="utf-8") as file:
            file.write(f"process {os.getpid()} on {platform.node()} since {time.strftime('%X')}")


def _read_holder(holder_file: Path) -> str:
    with suppress(OSError), holder_file.open(encoding="utf-8", errors="replace") as file:
        if holder := printable(file.readline(200)).strip():
            return holder
    return "another writer"
