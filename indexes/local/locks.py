"""A lock between threads and between processes, which a killed holder gives up."""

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
def holding(path: Path) -> Iterator[None]:
    """Wait for the lock. It is an empty database, as SQLite locks alike on every system."""
    with suppress(FileNotFoundError):
        if path.lstat().st_size:  # nothing is ever written to it, so this is damage
            path.unlink()
    note = path.with_suffix(".holder")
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
                log.warning("Waiting for the index %s, held by %s.", path.parent, _holder(note))
        try:
            _sign(note)
            yield
        finally:
            with suppress(OSError):  # on Windows, a waiter may have it open
                note.unlink()


def _sign(note: Path) -> None:
    """The note is a courtesy, which a full disk may refuse. A command line may hold a password."""
    with suppress(OSError):
        note.unlink(missing_ok=True)
        with note.open("x", encoding="utf-8") as file:
            file.write(f"process {os.getpid()} on {platform.node()} since {time.strftime('%X')}")


def _holder(note: Path) -> str:
    with suppress(OSError), note.open(encoding="utf-8", errors="replace") as file:
        if signed := printable(file.readline(200)).strip():
            return signed
    return "another writer"
