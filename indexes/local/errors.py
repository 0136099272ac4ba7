"""A local index reports the errors of SQLite and of the disk with a cause and a remedy."""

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
_CHECK_DISK = "Check its permissions and the free space, or keep it elsewhere (--index)."


class ReadOnlyIndexError(StoreError):
    """The index can be searched, but this process may not change it."""


class DamagedIndexError(StoreError):
    """The catalogue's file or one of its values is corrupt."""


@contextmanager
def translate_errors(location: Path) -> Iterator[None]:
    """Turn SQLite's and the disk's errors into a StoreError that names the index and a remedy."""
    try:
        yield
    except (sqlite3.DatabaseError, OSError, json.JSONDecodeError) as error:
        message = f"The index {location} cannot be used ({error})."
        if _sqlite_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedIndexError(f"{message} {DAMAGED}") from error
        raise StoreError(f"{message} {_remedy(error)}") from error


def _sqlite_code(error: Exception) -> int | None:
    if isinstance(error, OSError):
        return None
    # With no code from SQLite, it was Python that could not decode a stored value.
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF


def _remedy(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return _READ_ONLY
    remedies: dict[int | None, str] = {
        sqlite3.SQLITE_BUSY: BUSY,
        sqlite3.SQLITE_READONLY: _READ_ONLY,
    }
    return remedies.get(_sqlite_code(error), _CHECK_DISK)
