"""The SQLite catalogue is an index's source of truth.

This module opens it and runs transactions.
"""

import errno
import json
import os
import re
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ragkit.core.errors import ConfigError, StoreError
from ragkit.indexes.local.locks import file_lock
from ragkit.indexes.local.reads import CatalogueSnapshot
from ragkit.indexes.local.writes import CatalogueTransaction

FORMAT = 1  # docs/index-format.md describes it
_WAIT_SECONDS = 60
_APPLICATION = int.from_bytes(b"ragk")
_SCHEMA = f"""
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- A row for each transaction. The token tells this history from that of a restored copy.
CREATE TABLE generations (number INTEGER PRIMARY KEY, token TEXT NOT NULL);

CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL UNIQUE,
    entry TEXT NOT NULL
);
CREATE TABLE texts (
    document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
    pages TEXT NOT NULL,
    headings TEXT NOT NULL,
    tables TEXT NOT NULL,
    text TEXT NOT NULL
);

-- An id is never used twice, so a stale derived index cannot point at another chunk's text.
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    created INTEGER NOT NULL,  -- a generation
    embedded INTEGER,  -- the generation at which it got its vector
    key BLOB NOT NULL,
    tokens INTEGER NOT NULL,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    page INTEGER,
    location TEXT NOT NULL,
    context TEXT NOT NULL,
    text TEXT NOT NULL  -- a copy: SQLite would read a whole document to slice it
);
CREATE INDEX chunks_by_document ON chunks (document, start);
CREATE INDEX chunks_by_key ON chunks (key);
CREATE INDEX chunks_by_created ON chunks (created);
CREATE INDEX chunks_by_embedded ON chunks (embedded, document, tokens);

CREATE TABLE removed_chunks (id INTEGER PRIMARY KEY, removed INTEGER NOT NULL);
CREATE INDEX removed_chunks_by_generation ON removed_chunks (removed);

CREATE TABLE vectors (key BLOB NOT NULL UNIQUE, vector BLOB NOT NULL);  -- little-endian float32
CREATE TABLE released_keys (key BLOB PRIMARY KEY) WITHOUT ROWID;  -- their vectors may be unused

CREATE TABLE unread (
    source TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    reason TEXT NOT NULL,
    signature TEXT NOT NULL,
    given_metadata TEXT NOT NULL
);

PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
"""
_NETWORK = re.compile(
    r"nfs\d?|cifs|smb\w*|afpfs|webdav|davfs|9p|drvfs|afs|ceph|lustre|gpfs|beegfs|glusterfs"
    r"|vboxsf|virtiofs|fuse(\..+)?|macfuse|osxfuse"  # FUSE is mostly sshfs and cloud buckets
)
_LINUX_MOUNTS = Path("/proc/self/mounts")
_DRIVE_REMOTE = 4
_DAMAGED = "It is damaged: restore a copy, or move it away and index again."
_BUSY = "Another process is keeping it busy. Try again when that has finished."
_READ_ONLY = "That place cannot be written. Keep the index elsewhere, with --index or index=."
_CHECK_DISK = "Check its permissions and the free space, or keep it elsewhere (--index)."


class DamagedIndexError(StoreError):
    """The catalogue's file or one of its values is corrupt."""


class Catalogue:
    """This is a pool of connections to the catalogue, with one for each transaction.

    With WAL, readers and the writer never wait. Without it they take turns, so hold no snapshot
    while waiting for a lock or for another snapshot.
    """

    def __init__(self, path: Path, *, was_in_use: Callable[[], bool]) -> None:
        self._path = path
        self._idle: list[sqlite3.Connection] = []
        self._lock = threading.Lock()
        self._closed = False
        journal = required_journal(path.parent)
        with self._connection() as db:
            if self._is_empty(db):
                with file_lock(path.with_name("write.lock")):
                    if self._is_empty(db):
                        if was_in_use():
                            raise StoreError(f"{path} has been emptied. {_DAMAGED}")
                        self._create(db, journal or "wal")
            self._require_known_format(db)
            # It returns to WAL only when told to, since this may be the server of the network
            # drive.
            if journal:
                db.execute(f"PRAGMA journal_mode = {journal}")

    @contextmanager
    def read(self) -> Iterator[CatalogueSnapshot]:
        with self._connection() as db:
            db.execute("BEGIN")
            yield CatalogueSnapshot(db)

    @contextmanager
    def write(self) -> Iterator[CatalogueTransaction]:
        with self._connection() as db:
            # A power cut can damage a database that has neither WAL nor full syncs.
            has_wal = db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
            db.execute(f"PRAGMA synchronous = {'NORMAL' if has_wal else 'FULL'}")
            db.execute("BEGIN IMMEDIATE")
            changes = db.total_changes
            transaction = CatalogueTransaction(db)
            yield transaction
            if db.total_changes != changes:
                stamp = (transaction.generation, os.urandom(8).hex())
                db.execute("INSERT INTO generations VALUES (?, ?)", stamp)
                db.execute("COMMIT")

    def flush(self) -> None:
        """Make the commits survive a power cut. They survive a kill without this."""
        with self._connection() as db:
            db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def vacuum(self) -> None:
        """Leave nothing deleted in the file's free space, or in the WAL."""
        with self._connection() as db:
            db.execute("VACUUM")
            for _ in range(_WAIT_SECONDS):  # it gives up at once if another checkpoint is running
                started = time.monotonic()
                if not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    return
                if time.monotonic() - started > 1:
                    break
                time.sleep(1)
        raise StoreError(f"The index {self._path.parent} still holds removed text. {_BUSY}")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._closed:
                raise StoreError(f"The index {self._path.parent} is closed. Open it again.")
            db = self._idle.pop() if self._idle else None
        with translate_errors(self._path.parent):
            db = db or self._connect()
            try:
                yield db
            finally:
                db.rollback()
                with self._lock:
                    if self._closed:
                        db.close()
                    else:
                        self._idle.append(db)

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            self._path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        for pragma in ("foreign_keys = ON", "trusted_schema = OFF"):
            db.execute(f"PRAGMA {pragma}")
        return db

    @staticmethod
    def _is_empty(db: sqlite3.Connection) -> bool:
        return not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]

    @staticmethod
    def _create(db: sqlite3.Connection, journal: str) -> None:
        db.execute(f"PRAGMA journal_mode = {journal}")
        first = f"INSERT INTO generations VALUES (0, '{os.urandom(8).hex()}');"
        db.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} {first} COMMIT;")

    def _require_known_format(self, db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise StoreError(f"{self._path} is not a ragkit index. Choose another location.")
        if (found := db.execute("PRAGMA user_version").fetchone()[0]) != FORMAT:
            raise StoreError(
                f"The index {self._path.parent} has format {found}, and this ragkit reads "
                f"format {FORMAT}. Upgrade ragkit."
            )


def required_journal(location: Path) -> str | None:
    """Return the journal mode that a location needs, or None if any will do.

    WAL needs shared memory, which a network drive cannot give.
    """
    if named := os.environ.get("RAGKIT_JOURNAL", "").lower():
        if named not in ("wal", "delete"):
            raise ConfigError(f"RAGKIT_JOURNAL is wal or delete, not {named!r}.")
        return named
    return "delete" if _is_on_network(location) else None


def _is_on_network(path: Path) -> bool:
    if sys.platform == "win32":
        import ctypes

        return bool(ctypes.windll.kernel32.GetDriveTypeW(path.anchor) == _DRIVE_REMOTE)
    kinds = _mounts()
    nearest = next((kinds[str(p)] for p in (path, *path.parents) if str(p) in kinds), "")
    return bool(_NETWORK.fullmatch(nearest))


def _mounts() -> dict[str, str]:
    """Return the type of file system at each mount point, or nothing if the system won't say."""
    with suppress(OSError):
        rows = (line.split(" ") for line in os.fsdecode(_LINUX_MOUNTS.read_bytes()).split("\n"))
        return {_unescape_mount_point(row[1]): row[2] for row in rows if len(row) > 2}
    with suppress(OSError, subprocess.SubprocessError):  # macOS and the BSDs
        listed = subprocess.run(["/sbin/mount"], capture_output=True, timeout=5).stdout
        return dict(re.findall(r" on (/.*) \((\w+)", os.fsdecode(listed)))
    return {}


def _unescape_mount_point(point: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), point)


@contextmanager
def translate_errors(location: Path) -> Iterator[None]:
    """Turn SQLite's and the disk's errors into a StoreError that names the index and a remedy."""
    try:
        yield
    except (sqlite3.DatabaseError, OSError, json.JSONDecodeError) as error:
        message = f"The index {location} cannot be used ({error})."
        if _sqlite_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedIndexError(f"{message} {_DAMAGED}") from error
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
        sqlite3.SQLITE_BUSY: _BUSY,
        sqlite3.SQLITE_READONLY: _READ_ONLY,
    }
    return remedies.get(_sqlite_code(error), _CHECK_DISK)
