"""Connections to one schema of a database, with transactions and locks on them."""

import hashlib
import logging
import os
import platform
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from typing import Any

import psycopg
from psycopg.abc import Params
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from ragkit.core.errors import StoreError
from ragkit.core.text import printable
from ragkit.indexes.postgres.errors import explained, unreachable
from ragkit.indexes.postgres.url import DatabaseUrl

Connection = psycopg.Connection[Any]

_AT_ONCE = 8  # transactions; a server's 100 connections must do for several processes
_POLL_SECONDS = 0.1
_QUIET_POLLS = 10
# Both ends notice within about a minute that the other's machine is gone, which frees its locks.
_KEEPALIVES = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
_SESSION = [
    *(f"SET tcp_{name} = {value}" for name, value in _KEEPALIVES.items()),
    "SET jit = off",  # compiling takes longer than a search
]

log = logging.getLogger("ragkit")


def value(db: Connection, query: str, parameters: Params | None = None) -> Any:
    """The first value of the first row, or None if there is no row."""
    row = db.execute(query, parameters).fetchone()
    return row[0] if row else None


def lock_key(*words: str) -> int:
    """An advisory lock's number. Releases share a database, so this never changes."""
    digest = hashlib.sha256(" ".join(["ragkit", *words]).encode()).digest()
    return int.from_bytes(digest[:8], signed=True)


class Database:
    """Each transaction has a connection to itself, in which only the schema's tables are in sight.

    psycopg's own pool connects in the background, and would turn a wrong password into a time-out.
    """

    def __init__(self, url: DatabaseUrl, what: str) -> None:
        self.name = f"The {what} {url}"
        self.schema = url.schema
        self._url = url
        self._idle: list[tuple[int, Connection]] = []  # each with the process that opened it
        self._places = threading.BoundedSemaphore(_AT_ONCE)
        self._thread = threading.local()
        self._close_idle = weakref.finalize(self, _close_all, self._idle)

    @property
    def is_sole_writer(self) -> bool:
        return getattr(self._thread, "writer", None) is not None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with (
            self._place(),
            self.connection("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as db,
        ):
            yield db

    @contextmanager
    def write(self, key: int) -> Iterator[Connection]:
        """Those of one key take turns, so each sees all that the others did, and no later change.

        The sole writer's go through the connection that holds its lock, and fail if that is lost.
        """
        begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({key})"
        if not self.is_sole_writer:
            with self._place(), self.connection(begin) as db:
                yield db
                db.commit()
            return
        db = self._thread.writer
        with explained(self.name):
            try:
                db.execute(begin)
                yield db
                db.commit()
            finally:
                _roll_back(db)

    @contextmanager
    def sole_writer(self) -> Iterator[Connection]:
        """Wait for a lock that ends with its connection, and so with a killed holder."""
        if self.is_sole_writer:
            raise StoreError("The index is in the middle of a change. Use it once that returns.")
        key = lock_key("writer", self.schema)
        with self.connection("SET idle_session_timeout = 0") as db:
            try:
                for attempt in count(1):
                    if value(db, "SELECT pg_try_advisory_lock(%s)", [key]):
                        break
                    if attempt == _QUIET_POLLS:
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
        """One that has just run `first`. What it has not committed is rolled back."""
        if not self._close_idle.alive:
            raise StoreError(f"{self.name} is closed. Open it again.")
        with explained(self.name):
            db = self._working(first)
            try:
                yield db
            finally:
                _roll_back(db)
                if db.closed or not self._close_idle.alive or len(self._idle) >= _AT_ONCE:
                    db.close()
                else:
                    self._idle.append((os.getpid(), db))

    def close(self) -> None:
        self._close_idle()

    @contextmanager
    def _place(self) -> Iterator[None]:
        """A thread that has one needs no second, for which it might wait for ever."""
        has_one = getattr(self._thread, "has_place", False)
        with nullcontext() if has_one else self._places:
            self._thread.has_place = True
            try:
                yield
            finally:
                self._thread.has_place = has_one

    def _working(self, first: str) -> Connection:
        """An idle connection may have died unnoticed, as in a restart of the server."""
        while True:
            idle = _take(self._idle)
            db = idle or self._connect()
            try:
                if not idle:
                    db.execute("; ".join([*_SESSION, f'SET search_path = "{self.schema}"']))
                db.execute(first)
                return db
            except BaseException as error:
                is_dead = db.broken and isinstance(error, psycopg.Error)
                db.close()
                if not (idle and is_dead):
                    raise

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
            failure = unreachable(self.name, error)
        raise failure  # with no link to the driver's error, which has the password as an attribute


def _take(idle: list[tuple[int, Connection]]) -> Connection | None:
    """After a fork, the parent's connections are left to the parent."""
    with suppress(IndexError):
        while True:
            process, db = idle.pop()
            if process == os.getpid():
                return db
    return None


def _close_all(idle: list[tuple[int, Connection]]) -> None:
    while db := _take(idle):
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
