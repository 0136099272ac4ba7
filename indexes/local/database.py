"""Opens the SQLite catalogue, the one truth of an index, and runs transactions on it."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ragkit.core.errors import StoreError
from ragkit.indexes.local.drives import required_journal
from ragkit.indexes.local.errors import BUSY, DAMAGED, explained
from ragkit.indexes.local.locks import holding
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


class Catalogue:
    """Each transaction has a connection to itself.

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
            if self._is_blank(db):
                with holding(path.with_name("write.lock")):
                    if self._is_blank(db):
                        if was_in_use():
                            raise StoreError(f"{path} has been emptied. {DAMAGED}")
                        self._create(db, journal or "wal")
            self._require_known_format(db)
            # Unasked, it never goes back to WAL: this may be the server of the network drive.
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
        """A commit survives a kill at once. From here on it survives a power cut too."""
        with self._connection() as db:
            db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def rewrite(self) -> None:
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
        raise StoreError(f"The index {self._path.parent} still holds removed text. {BUSY}")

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
        with explained(self._path.parent):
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
    def _is_blank(db: sqlite3.Connection) -> bool:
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
