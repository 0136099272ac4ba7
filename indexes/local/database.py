"""The SQLite catalogue is an index's source of truth.

This module opens it and runs transactions.
"""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ragkit.core.errors import StoreError
from ragkit.indexes.local.connections import ConnectionPool
from ragkit.indexes.local.errors import BUSY, DAMAGED, ReadOnlyIndexError, translate_errors
from ragkit.indexes.local.journal import required_journal
from ragkit.indexes.local.locks import file_lock
from ragkit.indexes.local.reads import CatalogueSnapshot
from ragkit.indexes.local.writes import UNERASED, CatalogueTransaction
from ragkit.system import sqlite

FORMAT = 1  # docs/reference/index-format.md describes it
_APPLICATION = int.from_bytes(b"ragk")
_TABLE_DETAILS = """table_details (
    document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
    details TEXT NOT NULL
)"""
_MAX_REWRITTEN_BYTES = 1 << 30  # A rewrite of more could keep other writers out for a minute.
_QUICKLY_REWRITTEN_BYTES = 8 << 20
_ERASE_WAIT_MS = 2_000  # A search holds the WAL for far less.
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
CREATE TABLE {_TABLE_DETAILS};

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

log = logging.getLogger("ragkit")


class Catalogue:
    """The catalogue runs each transaction on a connection of its own.

    With WAL, readers and the writer never wait. Without it they take turns, so hold no snapshot
    while waiting for a lock or for another snapshot.
    """

    def __init__(self, path: Path, *, was_in_use: Callable[[], bool]) -> None:
        self._path = path
        self._wal_has_removed_text = False
        journal = required_journal(path.parent)
        with translate_errors(path.parent):
            if not path.exists() or (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
                self._create_if_empty(journal or "wal", was_in_use)
        self.connections = ConnectionPool(path, self._prepare_connection)
        with self.connections.connection() as db:
            # It returns to WAL only when told to, since this may be the network drive's server.
            if journal and not self.connections.is_read_only:
                db.execute(f"PRAGMA journal_mode = {journal}")

    def require_writable(self) -> None:
        with translate_errors(self._path.parent):
            self.connections.identity()
        if self.connections.is_read_only:
            raise ReadOnlyIndexError(
                f"The index {self._path.parent} is read-only, so it can be searched and not "
                "changed. To change it, make it writable, or copy it and name the copy with "
                "--index or index=."
            )

    @contextmanager
    def read(self) -> Iterator[CatalogueSnapshot]:
        with self.connections.connection() as db:
            db.execute("BEGIN")
            yield CatalogueSnapshot(db)

    @contextmanager
    def write(self) -> Iterator[CatalogueTransaction]:
        self.require_writable()
        with self.connections.connection() as db:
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
                self._wal_has_removed_text |= transaction.has_deleted

    def flush(self) -> None:
        """Make the commits survive a power cut. They survive a kill without this.

        After a removal it empties the WAL too. If a reader is in the way, the next flush does.
        """
        with self.connections.connection() as db:
            if not self._wal_has_removed_text:
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")
                return
            self._wal_has_removed_text, is_busy = False, True
            db.execute(f"PRAGMA busy_timeout = {_ERASE_WAIT_MS}")
            try:
                is_busy = bool(db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
            finally:
                self._wal_has_removed_text |= is_busy
                db.execute(f"PRAGMA busy_timeout = {sqlite.WAIT_SECONDS * 1000}")

    def erase_removed(self) -> None:
        """Rewrite the file if a document was removed, or if one was replaced and that is quick.

        SQLite wipes a deleted row, but not the copies that it left when it moved between pages.
        """
        with self.read() as snapshot:
            size = snapshot.size()
            is_quick = self._wal_has_removed_text and size <= _QUICKLY_REWRITTEN_BYTES
            if not (is_quick or snapshot.settings().get(UNERASED)):
                return
        try:
            with self.connections.connection() as db:
                if size <= _MAX_REWRITTEN_BYTES:
                    db.execute("VACUUM")
        except StoreError as error:
            log.warning("%s Traces of removed text may remain until `ragkit compact`.", error)
        with self.write() as transaction:
            transaction.set_settings({UNERASED: None})
        self._wal_has_removed_text = True
        self.flush()

    def vacuum(self) -> None:
        """Leave nothing deleted in the file's free space, or in the WAL."""
        with self.connections.connection() as db:
            db.execute("VACUUM")
            for _ in range(
                sqlite.WAIT_SECONDS
            ):  # it gives up at once if another checkpoint is running
                started = time.monotonic()
                if not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    return
                if time.monotonic() - started > 1:
                    break
                time.sleep(1)
        raise StoreError(f"The index {self._path.parent} still holds removed text. {BUSY}")

    def close(self) -> None:
        self.connections.close()

    def _create_if_empty(self, journal: str, was_in_use: Callable[[], bool]) -> None:
        with sqlite.connected(self._path) as db:
            if not _is_empty(db):
                return
            with file_lock(self._path.with_name("write.lock")):
                if not _is_empty(db):
                    return
                if was_in_use():
                    raise StoreError(f"{self._path} has been emptied. {DAMAGED}")
                db.execute(f"PRAGMA journal_mode = {journal}")
                first = f"INSERT INTO generations VALUES (0, '{os.urandom(8).hex()}');"
                db.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} {first} COMMIT;")

    def _prepare_connection(self, db: sqlite3.Connection) -> None:
        """Check the format, and add the table that the first release's catalogues lack."""
        self._require_known_format(db)
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'table_details'").fetchone():
            kind = "TEMP TABLE" if self.connections.is_read_only else "TABLE"
            db.execute(f"CREATE {kind} IF NOT EXISTS {_TABLE_DETAILS}")

    def _require_known_format(self, db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise StoreError(f"{self._path} is not a ragkit index. Choose another location.")
        if (found := db.execute("PRAGMA user_version").fetchone()[0]) != FORMAT:
            raise StoreError(
                f"The index {self._path.parent} has format {found}, and this ragkit reads "
                f"format {FORMAT}. Upgrade ragkit."
            )


def _is_empty(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
