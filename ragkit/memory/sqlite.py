"""This history is kept in a SQLite file, which threads and processes may share."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ragkit.core.errors import ConfigError, StoreError
from ragkit.core.messages import Message, to_record
from ragkit.indexes.postgres.url import refuse_url
from ragkit.memory.history import History, Tail, convert_rows, decode_messages
from ragkit.system import sqlite
from ragkit.system.files import make_private

FORMAT = 1
_APPLICATION = int.from_bytes(b"ragh")
_IS_SYSTEM = """substr(message, 1, 17) = '{"role": "system"'"""
# This empty table says that the file's mode is now the user's to set. Version 0.1 lacks it.
_MADE_PRIVATE = "CREATE TABLE IF NOT EXISTS made_private (unused)"
_SCHEMA = (
    _MADE_PRIVATE,
    """CREATE TABLE messages (
        id INTEGER PRIMARY KEY,
        user TEXT NOT NULL,  -- empty where there is none
        session TEXT NOT NULL,
        created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        message TEXT NOT NULL  -- JSON: role, text, and any tool calls and provider's data
    )""",
    "CREATE INDEX messages_by_session ON messages (user, session, id)",
    f"CREATE INDEX system_messages ON messages (user, session, id) WHERE {_IS_SYSTEM}",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)


class SqliteHistory(History):
    """This history is kept in a SQLite file.

    Args:
        path: The file, which is created if it is missing. Only its owner can read a new one.
        id: The session's name.
        user: Whose session it is.

    Raises:
        ConfigError: `path` is not the path of a file.
        StoreError: The file is no chat history, is damaged, or was written by a newer release.
    """

    def __init__(
        self, path: str | os.PathLike[str], id: str = "default", *, user: str | None = None
    ) -> None:
        super().__init__(id, user=user)
        if path in (":memory:", ""):
            raise ConfigError("SqliteHistory takes a file. For none, use InMemoryHistory().")
        refuse_url(path, "SqliteHistory takes a file. For a database, use PostgresHistory.")
        self._path = Path(path).expanduser().resolve()
        self._make_private_once()  # This also creates the file, or refuses one of another kind.

    def sessions(self) -> list[str]:
        query = "SELECT session FROM messages WHERE user = ? GROUP BY session ORDER BY min(id)"
        with self._transaction("DEFERRED") as connection:
            return [id for (id,) in connection.execute(query, [self.user or ""])]

    @property
    def messages(self) -> list[Message]:
        query = "SELECT message FROM messages WHERE user = ? AND session = ? ORDER BY id"
        with self._transaction("DEFERRED") as connection:
            return decode_messages(connection.execute(query, self._key))

    def _tail(self, count: int) -> Tail:
        rows = "FROM messages WHERE user = ? AND session = ?"
        with self._transaction("DEFERRED") as connection:

            def select(query: str, *values: int) -> list[Any]:
                return connection.execute(f"SELECT {query}", [*self._key, *values]).fetchall()

            newest = select(f"message, id {rows} ORDER BY id DESC LIMIT ?", count)[::-1]
            cut = newest[0][1] if newest else 0
            system = select(f"message {rows} AND id < ? AND {_IS_SYSTEM} ORDER BY id", cut)
            first = select(f"id, created, message {rows} ORDER BY id LIMIT 2")
            ((length,),) = select(f"count(*) {rows}")
            return Tail(decode_messages(newest), decode_messages(system), length, first)

    def append(self, messages: Sequence[Message]) -> None:
        statement = "INSERT INTO messages (user, session, message) VALUES (?, ?, ?)"
        with self._transaction("IMMEDIATE") as connection:
            rows = [(*self._key, json.dumps(to_record(message))) for message in messages]
            connection.executemany(statement, rows)

    def clear(self) -> None:
        with self._transaction("IMMEDIATE") as connection:
            connection.execute("DELETE FROM messages WHERE user = ? AND session = ?", self._key)

    def _rewrite(self, convert: Callable[[Message], Message], *, having: str, lacking: str) -> None:
        """Convert the messages, of any session, whose JSON has one text and lacks another."""
        query = "SELECT message, id FROM messages WHERE instr(message, ?) AND NOT instr(message, ?)"
        with self._transaction("IMMEDIATE") as connection:
            rows = connection.execute(query, [having, lacking]).fetchall()
            connection.executemany(
                "UPDATE messages SET message = ? WHERE id = ?", convert_rows(rows, convert)
            )

    @property
    def _key(self) -> tuple[str, str]:
        return self.user or "", self.id

    def _make_private_once(self) -> None:
        query = "SELECT 1 FROM sqlite_master WHERE name = 'made_private'"
        with self._transaction("DEFERRED") as connection:
            is_done = connection.execute(query).fetchone()
        if not is_done and all(os.access(it, os.W_OK) for it in (self._path, self._path.parent)):
            make_private(self._path)
            with self._transaction("IMMEDIATE") as connection:
                connection.execute(_MADE_PRIVATE)

    def _create_if_new(self, connection: sqlite3.Connection) -> None:
        if self._is_new(connection):
            connection.execute("BEGIN IMMEDIATE")
            make_private(self._path)
            for statement in _SCHEMA if self._is_new(connection) else ():
                connection.execute(statement)
            connection.execute("COMMIT")

    def _is_new(self, connection: sqlite3.Connection) -> bool:
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            return True
        if connection.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
            raise StoreError(f"{self._path} is a database, but no chat history. Name another file.")
        if connection.execute("PRAGMA user_version").fetchone() != (FORMAT,):
            raise StoreError(
                f"A newer ragkit wrote the chat history {self._path}. Upgrade this one."
            )
        return False

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        try:
            with sqlite.connected(self._path) as connection:
                connection.execute("PRAGMA secure_delete = ON")  # a cleared session leaves no text
                self._create_if_new(connection)  # The file may have been deleted or replaced.
                connection.execute(f"BEGIN {kind}")
                yield connection
                connection.execute("COMMIT")
        except (OSError, sqlite3.Error, TypeError, ValueError) as error:
            raise StoreError(
                f"The chat history {self._path} cannot be used: {error}. It is left as it was. "
                "Check the file and its folder, or name another."
            ) from error
