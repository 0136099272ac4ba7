"""A lock between threads and between processes, which a killed holder gives up."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

_POLL_SECONDS = 0.25  # SQLite waits in C, where Ctrl-C is not heard
_QUIET_POLLS = 8

log = logging.getLogger("ragkit")


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Wait for the lock. It is an empty database, as SQLite locks alike on every system."""
    with suppress(FileNotFoundError):
        if path.lstat().st_size:  # nothing is ever written to it, so this is damage
            path.unlink()
    with closing(sqlite3.connect(path, timeout=_POLL_SECONDS, isolation_level=None)) as lock:
        for attempt in count():
            try:
                lock.execute("PRAGMA journal_mode = MEMORY")
                lock.execute("BEGIN IMMEDIATE")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            if attempt == _QUIET_POLLS:
                log.warning("Waiting for another writer to finish with %s.", path.parent)
        yield
