"""This module connects to one schema of a database, and runs transactions and locks on it."""

import hashlib
import json
import logging
import os
import platform
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from itertools import count
from typing import Any

import psycopg
from psycopg.abc import Params
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from ragkit.core.errors import StoreError
from ragkit.core.text import printable
from ragkit.indexes.postgres.url import DatabaseUrl
from ragkit.indexes.store import BusyIndexError
from ragkit.system import forks

Connection = psycopg.Connection[Any]

_MAX_TRANSACTIONS = 8  # A server's 100 connections must serve several processes.
_POLL_SECONDS = 0.1
_QUIET_POLLS = 10
# Both ends notice within about a minute that the other's machine is gone, which frees its locks.
_KEEPALIVES = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
_SESSION = [
    *(f"SET tcp_{name} = {value}" for name, value in _KEEPALIVES.items()),
    "SET jit = off",  # compiling takes longer than a search
]

log = logging.getLogger("ragkit")
DAMAGED = "It is damaged: restore a backup, or drop the schema and start again."
_RIGHTS = (
    "Connect as a role that has this right, on the primary server. "
    "One that may only read can search without a sync (--no-sync)."
)
_LOST = "The connection was lost. What had been finished is kept: try again."
_REMEDY_BY_SQLSTATE = {  # a whole SQLSTATE, or its class
    "42501": _RIGHTS,
    "25006": _RIGHTS,
    "42P01": "Its tables have been dropped. Open it again, or restore a backup.",
    "42P07": "The schema has other tables of the same names. Choose another, with ?schema=NAME.",
    "57014": "Raise the role's statement_timeout, if that is what ended it.",
    "08": _LOST,
    "57": _LOST,
    "53": "Check the server's free space, memory and max_connections.",
    "XX": DAMAGED,
}
_REMEDY_BY_SERVER_TEXT = {  # a refused connection has no SQLSTATE
    "password": "Check the user and the password: in the URL, PGPASSWORD or ~/.pgpass.",
    "does not exist": "Check the name, or have it created.",
    "too many": "Raise the server's max_connections.",
    "pg_hba.conf": "Have the server let this machine in, and check the URL's sslmode=.",
    "SSL": "Check the URL's sslmode=, and the server's certificate.",
    "invalid": "Check the URL's parameters.",
}


def value(db: Connection, query: str, parameters: Params | None = None) -> Any:
    """Return the first value of the first row, or None if there is no row."""
    row = db.execute(query, parameters).fetchone()
    return row[0] if row else None


def lock_key(*words: str) -> int:
    """Return an advisory lock's number. It never changes, because releases share a database."""
    digest = hashlib.sha256(" ".join(["ragkit", *words]).encode()).digest()
    return int.from_bytes(digest[:8], signed=True)


class Database:
    """This pool gives each transaction a connection that sees only the schema's tables.

    psycopg's own pool connects in the background, and would turn a wrong password into a timeout.
    """

    def __init__(self, url: DatabaseUrl, what: str) -> None:
        self.name = f"The {what} {url}"
        self.schema = url.schema
        self._url, self._has_own_sessions = url, False
        self._idle: list[tuple[int, Connection]] = []  # each with the process that opened it
        self._close_idle = weakref.finalize(self, _close_all, self._idle)
        self._forget_threads()
        forks.in_forked_child(self, Database._forget_threads)
        # A child's copy of a socket would keep its locks held after the parent has been killed.
        forks.before_fork(self, lambda database: _close_all(database._idle))

    def _forget_threads(self) -> None:
        self._slots = threading.BoundedSemaphore(_MAX_TRANSACTIONS)
        self._thread = threading.local()

    @property
    def holds_write_lock(self) -> bool:
        return getattr(self._thread, "writer", None) is not None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with (
            self._slot(),
            self.connection("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as db,
        ):
            yield db

    @contextmanager
    def write(self, key: int) -> Iterator[Connection]:
        """Open a transaction that takes turns with the others of the same key.

        The holder of the write lock uses the lock's own connection, so its writes fail if the lock
        is lost.
        """
        begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({key})"
        if not self.holds_write_lock:
            with self._slot(), self.connection(begin) as db:
                yield db
                db.commit()
            return
        db = self._thread.writer
        with translate_errors(self.name):
            try:
                db.execute(begin)
                yield db
                db.commit()
            finally:
                _roll_back(db)

    @contextmanager
    def write_lock(self, wait: float | None = None) -> Iterator[Connection]:
        """Wait for a lock that ends with its connection, and so with a killed holder."""
        if self.holds_write_lock:
            raise StoreError("The index is in the middle of a change. Use it once that returns.")
        key = lock_key("writer", self.schema)
        with self.connection("SET idle_session_timeout = 0") as db:
            try:
                for attempt in count(1):
                    if value(db, "SELECT pg_try_advisory_lock(%s)", [key]):
                        break
                    if wait is not None and attempt * _POLL_SECONDS > wait:
                        raise BusyIndexError(f"{self.name} has another writer.")
                    if wait is None and attempt == _QUIET_POLLS:
                        log.warning(
                            "Waiting for the index %s, held by %s.", self._url, _holder(db, key)
                        )
                    time.sleep(_POLL_SECONDS)
                self._thread.writer = db
                yield db
            finally:
                self._thread.writer = None
                _unlock(db)

    @contextmanager
    def connection(self, first: str) -> Iterator[Connection]:
        """Yield a connection that has just run `first`. What it does not commit is rolled back."""
        if not self._close_idle.alive:
            raise StoreError(f"{self.name} is closed. Open it again.")
        with translate_errors(self.name):
            db = self._live_connection(first)
            try:
                yield db
            finally:
                _roll_back(db)
                if db.closed or not self._close_idle.alive or len(self._idle) >= _MAX_TRANSACTIONS:
                    db.close()
                else:
                    self._idle.append((os.getpid(), db))

    def close(self) -> None:
        self._close_idle()

    @contextmanager
    def _slot(self) -> Iterator[None]:
        """Take one of the pool's slots, unless this thread has one and so could deadlock."""
        has_slot = getattr(self._thread, "has_slot", False)
        with nullcontext() if has_slot else self._slots:
            self._thread.has_slot = True
            try:
                yield
            finally:
                self._thread.has_slot = has_slot

    def _live_connection(self, first: str) -> Connection:
        """Run `first` on an idle or new connection. An idle one may have died in a restart."""
        while True:
            idle = _take_idle(self._idle)
            db = idle or self._connect()
            try:
                if not idle:
                    self._refuse_transaction_pooler(db)
                    db.execute("; ".join([*_SESSION, f'SET search_path = "{self.schema}"']))
                db.execute(first)
                return db
            except BaseException as error:
                is_dead = db.broken and isinstance(error, psycopg.Error)
                db.close()
                if not (idle and is_dead):
                    raise

    def _refuse_transaction_pooler(self, db: Connection) -> None:
        """Refuse a pooler that shares the server's sessions, on which locks and settings rest."""
        if self._has_own_sessions:
            return
        query = "SELECT pg_backend_pid()"
        if (session := value(db, query)) != db.info.backend_pid:  # There is a proxy of some kind.
            with closing(self._connect()) as other:
                other.execute("BEGIN")
                is_shared = value(other, query) == session or value(db, query) != session
                other.rollback()
            if is_shared:
                raise StoreError(
                    f"{self.name} is behind a pooler in transaction mode, where its locks would "
                    "not hold. Connect to the server's own port, or to a pool in session mode."
                )
        self._has_own_sessions = True

    def _connect(self) -> Connection:
        url, secrets = self._url.for_driver()
        options: dict[str, Any] = {
            "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 10),
            "fallback_application_name": f"ragkit process {os.getpid()} on {platform.node()}",
            **_KEEPALIVES,
        }
        try:
            options |= conninfo_to_dict(url) | secrets | {"client_encoding": "utf8"}
            # A prepared statement would keep the plan that it got while the tables were small.
            return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        except psycopg.Error as error:
            failure = _connection_error(self.name, error)
        raise failure  # with no link to the driver's error, which has the password as an attribute


def _take_idle(idle: list[tuple[int, Connection]]) -> Connection | None:
    """Take an idle connection of this process. After a fork, the parent's are left alone."""
    with suppress(IndexError):
        while True:
            process, db = idle.pop()
            if process == os.getpid():
                return db
    return None


def _close_all(idle: list[tuple[int, Connection]]) -> None:
    while db := _take_idle(idle):
        db.close()


def _roll_back(db: Connection) -> None:
    if db.info.transaction_status != TransactionStatus.ACTIVE:
        with suppress(psycopg.Error):
            db.rollback()
    if db.info.transaction_status != TransactionStatus.IDLE:
        db.close()


def _unlock(db: Connection) -> None:
    try:
        db.execute("SELECT pg_advisory_unlock_all()")
    except BaseException as error:
        db.close()  # which frees the lock too
        if not isinstance(error, psycopg.Error):
            raise


def _holder(db: Connection, key: int) -> str:
    query = """
        SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE locktype = 'advisory' AND granted AND datname = current_database()
        AND (classid::bigint << 32) | objid::bigint = %s
    """
    return printable(value(db, query, [key]) or "another writer")


@contextmanager
def translate_errors(name: str) -> Iterator[None]:
    """Turn the driver's errors into a StoreError that names the database and a remedy."""
    try:
        yield
    except psycopg.Error as error:
        raise StoreError(f"{name} cannot be used ({_cause(error)}). {_remedy(error)}") from error
    except (json.JSONDecodeError, sqlite3.DatabaseError) as error:  # a garbled entry is the second
        raise StoreError(f"{name} cannot be used ({error}). {DAMAGED}") from error


def _connection_error(name: str, error: psycopg.Error) -> StoreError:
    cause = _cause(error).rpartition("failed: ")[2].removeprefix("FATAL: ")
    remedies = (remedy for words, remedy in _REMEDY_BY_SERVER_TEXT.items() if words in cause)
    remedy = next(remedies, "Check that the server is running, and its host and port.")
    return StoreError(f"{name} cannot be reached ({cause}). {remedy}")


def _cause(error: psycopg.Error) -> str:
    return " ".join((error.diag.message_primary or str(error)).partition("\n")[0].split())


def _remedy(error: psycopg.Error) -> str:
    state = error.sqlstate or ("08" if isinstance(error, psycopg.OperationalError) else "")
    return (
        _REMEDY_BY_SQLSTATE.get(state)
        or _REMEDY_BY_SQLSTATE.get(state[:2])
        or "The server's log may say more."
    )
