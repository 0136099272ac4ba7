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
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from ragkit.core.text import printable
from ragkit.system import forks, sqlite

_POLL_SECONDS = 0.25  # SQLite waits in C, where Ctrl-C is not heard
_QUIET_POLLS = 4

log = logging.getLogger("ragkit")


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    """Wait for the lock at `path`, and log who holds it if that takes a second."""
    holder_file, attempts = path.with_suffix(".holder"), count(1)
    while (lock := _try_lock(path)) is None:
        if next(attempts) == _QUIET_POLLS:
            log.warning(
                "Waiting for the index %s, held by %s.", path.parent, _read_holder(holder_file)
            )
    try:
        _write_holder(holder_file)
        yield
    finally:
        with forks.postponed(), closing(lock), suppress(OSError):
            if lock.is_open:  # A forked child does not hold it.
                holder_file.unlink()  # On Windows, a waiter may have this open.


def _try_lock(path: Path) -> sqlite.Connection | None:
    """Return the connection that now holds the lock, or None if it was not free in time."""
    with suppress(FileNotFoundError):
        if path.lstat().st_size:  # Nothing is ever written to it, so this is damage.
            path.unlink()
    with forks.postponed(), ExitStack() as unless_held:
        lock = unless_held.enter_context(closing(sqlite.connect(path, timeout=_POLL_SECONDS)))
        opened = path.stat()
        try:
            lock.execute("PRAGMA journal_mode = MEMORY")
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            return None
        if not os.path.samestat(opened, path.stat()):  # The index was replaced meanwhile.
            return None
        lock.can_close_in_child = True
        unless_held.pop_all()
        return lock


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
