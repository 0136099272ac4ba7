"""ragkit opens its SQLite files here, in a way that keeps their locks sound.

POSIX locks belong to a process, and two ordinary things break them in silence:

- A forked child inherits SQLite's record of the locks, and not the locks. So no connection may be
  open at a fork, and a child that did inherit one is refused that file.
- Closing any descriptor of a file drops all of the process's locks on it. So a walk through a
  folder must leave `database_files()` unopened.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from urllib.parse import quote

from ragkit.core.errors import StoreError
from ragkit.system import forks
from ragkit.system.files import make_private

WAIT_SECONDS = 60
SIDE_FILE_SUFFIXES = ("-wal", "-shm", "-journal")

_opened: set[Path] = set()
_inherited: set[Path] = set()


class Connection(sqlite3.Connection):
    """This connection knows its file, and what to do if a fork finds it open."""

    path: Path
    is_open = True

    def close(self) -> None:
        super().close()
        self.is_open = False

    def disown(self) -> None:
        """In a forked child, let go of the parent's connection without harming the parent."""
        if self.is_open:
            import ctypes

            # It must never be freed, as that would roll back the parent's transaction.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
            _inherited.add(self.path)


def connect(path: Path, parameters: str = "mode=rwc") -> Connection:
    """Open a database in autocommit mode. Call this, and use it, within `forks.postponed()`."""
    require_not_inherited(path)
    _opened.add(path)
    connection = sqlite3.connect(
        to_uri(path, parameters),
        uri=True,
        timeout=WAIT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=Connection,
    )
    connection.path = path
    forks.in_forked_child(connection, Connection.disown)
    return connection


@contextmanager
def connected(path: Path) -> Iterator[Connection]:
    """Open a database for one block, creating it and its folder if they are missing.

    Only its owner can read a new one.
    """
    is_new = not path.exists()
    path.parent.mkdir(parents=True, exist_ok=True)
    with forks.postponed(), closing(connect(path)) as connection:
        if is_new:
            make_private(path)
        yield connection


def require_not_inherited(path: Path) -> None:
    if path in _inherited:
        raise StoreError(
            f"This process was forked while its parent was using {path}, so it cannot lock that "
            "file. Fork when no search or change is under way, or start processes with 'spawn'."
        )


def database_files() -> list[Path]:
    """Return the databases that this process has opened, with the files that go with them."""
    suffixes = ("", *SIDE_FILE_SUFFIXES)
    return [Path(f"{path}{suffix}") for path in _opened.copy() for suffix in suffixes]


def to_uri(path: PurePath, parameters: str) -> str:
    """Return SQLite's URI for an absolute path. `as_uri` makes a UNC path one that it refuses."""
    quoted = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{'' if quoted.startswith('/') else '/'}{quoted}?{parameters}"
