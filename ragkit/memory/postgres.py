"""This history is kept in PostgreSQL, which many machines may share."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ragkit.core.messages import Message, to_record
from ragkit.indexes.postgres.url import parse_url
from ragkit.memory.history import History, Tail, convert_rows, decode_messages

if TYPE_CHECKING:  # the driver is an extra
    from ragkit.indexes.postgres.database import Connection

FORMAT = 1  # docs/reference/index-format.md describes it
_STATEMENTS = """
CREATE TABLE messages (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    "user" text COLLATE "C" NOT NULL,  -- empty where there is none
    session text COLLATE "C" NOT NULL,
    created timestamptz NOT NULL DEFAULT now(),
    message text NOT NULL  -- JSON: role, text, and any tool calls and provider's data
);
CREATE INDEX messages_by_session ON messages ("user", session, id);
"""
_IS_SYSTEM = """starts_with(message, '{"role": "system"')"""
_IN_SESSION = '"user" = %s AND session = %s'


class PostgresHistory(History):
    """This history is kept in a schema of a PostgreSQL database. It needs no pgvector.

    Args:
        url: The database's URL, which may be that of an index.
        id: The session's name.
        user: Whose session it is.

    Raises:
        ConfigError: The URL is malformed, or the `postgres` extra is missing.
        StoreError: The database cannot be used, or a newer release wrote the history.
    """

    def __init__(self, url: str, id: str = "default", *, user: str | None = None) -> None:
        super().__init__(id, user=user)
        parsed = parse_url(url)  # first, as it names the extra if that is missing
        from ragkit.indexes.postgres.database import Database
        from ragkit.indexes.postgres.schema import CREATE_LOCK, TableSet

        self._database = Database(parsed, "chat history")
        self._tables = TableSet("ragkit_history", FORMAT)
        with self._database.write(CREATE_LOCK) as db:
            if not self._tables.exist(self._database, db):
                self._tables.create(self._database, db, _STATEMENTS)
            self._tables.require_known(self._database, db)

    def sessions(self) -> list[str]:
        query = 'SELECT session FROM messages WHERE "user" = %s GROUP BY session ORDER BY min(id)'
        with self._reading() as db:
            return [id for (id,) in db.execute(query, [self.user or ""])]

    @property
    def messages(self) -> list[Message]:
        with self._reading() as db:
            rows = db.execute(
                f"SELECT message FROM messages WHERE {_IN_SESSION} ORDER BY id", self._key
            )
            return decode_messages(rows)

    def _tail(self, count: int) -> Tail:
        rows = f"FROM messages WHERE {_IN_SESSION}"
        with self._reading() as db:

            def select(query: str, *values: int) -> list[Any]:
                return db.execute(f"SELECT {query}", [*self._key, *values]).fetchall()

            newest = select(f"message, id {rows} ORDER BY id DESC LIMIT %s", count)[::-1]
            cut = newest[0][1] if newest else 0
            system = select(f"message {rows} AND id < %s AND {_IS_SYSTEM} ORDER BY id", cut)
            ((length, first),) = select(f"count(*), min(id) {rows}")
            return Tail(decode_messages(newest), decode_messages(system), length, first)

    def append(self, messages: Sequence[Message]) -> None:
        statement = 'INSERT INTO messages ("user", session, message) VALUES (%s, %s, %s)'
        with self._writing() as db:
            for message in messages:
                db.execute(statement, [*self._key, json.dumps(to_record(message))])

    def clear(self) -> None:
        with self._writing() as db:
            db.execute(f"DELETE FROM messages WHERE {_IN_SESSION}", self._key)

    def _rewrite(self, convert: Callable[[Message], Message], *, having: str, lacking: str) -> None:
        """Convert the messages, of any session, whose JSON has one text and lacks another."""
        matches = "strpos(message, %s) > 0 AND strpos(message, %s) = 0"
        with self._writing() as db:
            rows = db.execute(
                f"SELECT message, id FROM messages WHERE {matches}", [having, lacking]
            )
            for row in convert_rows(rows.fetchall(), convert):
                db.execute("UPDATE messages SET message = %s WHERE id = %s", row)

    @property
    def _key(self) -> tuple[str, str]:
        return self.user or "", self.id

    @contextmanager
    def _reading(self) -> Iterator["Connection"]:
        with self._database.read() as db:
            self._tables.require_known(self._database, db)
            yield db

    @contextmanager
    def _writing(self) -> Iterator["Connection"]:
        """Lock the session for writing, so that the messages of a turn stay together."""
        from ragkit.indexes.postgres.database import lock_key

        with self._database.write(lock_key("session", self._database.schema, *self._key)) as db:
            self._tables.require_known(self._database, db)
            yield db
