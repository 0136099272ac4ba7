"""Turns SQLite's and the disk's errors into one that names the index and a remedy."""

import errno
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ragkit.core.errors import StoreError

DAMAGED = "It is damaged: restore a copy, or move it away and index again."
BUSY = "Another process is keeping it busy. Try again when that has finished."
_READ_ONLY = "That place cannot be written. Keep the index elsewhere, with --index or index=."
_OTHER = "Check its permissions and the free space, or keep it elsewhere (--index)."


@contextmanager
def explained(location: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError, json.JSONDecodeError) as error:
        raise StoreError(
            f"The index {location} cannot be used ({error}). {_remedy(error)}"
        ) from error


def _remedy(error: Exception) -> str:
    if isinstance(error, OSError):
        return _READ_ONLY if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) else _OTHER
    # With no code from SQLite, it was Python that could not decode a stored value.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return {
        sqlite3.SQLITE_CORRUPT: DAMAGED,
        sqlite3.SQLITE_NOTADB: DAMAGED,
        sqlite3.SQLITE_BUSY: BUSY,
        sqlite3.SQLITE_READONLY: _READ_ONLY,
    }.get(code, _OTHER)
