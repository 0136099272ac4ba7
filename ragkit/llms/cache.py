"""The reply cache keeps complete replies in SQLite, under a hash of the model and the request."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from ragkit.core.errors import StoreError
from ragkit.core.messages import Reply, ToolCall, to_record
from ragkit.llms.requests import Request
from ragkit.system import sqlite

_SCHEMA = "CREATE TABLE IF NOT EXISTS ragkit_replies (key BLOB PRIMARY KEY, reply TEXT)"


class ReplyCache:
    """Threads and processes may share this cache's file. It holds no prompt and no API key."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().resolve()
        with self._connection():
            pass  # A path that cannot be used is reported now, and not after a costly call.

    def get(self, model: str, request: Request) -> Reply | None:
        """Return the cached reply, whose usage counts no call, or None."""
        query = "SELECT reply FROM ragkit_replies WHERE key = ?"
        with self._connection() as connection:
            if (row := connection.execute(query, [_key(model, request)]).fetchone()) is None:
                return None
            stored = json.loads(row[0])
            calls = [ToolCall(**call) for call in stored.pop("tool_calls", ())]
            return Reply(**stored, tool_calls=calls)

    def put(self, model: str, request: Request, reply: Reply) -> None:
        stored = to_record(reply) | {"finish_reason": reply.finish_reason, "model": reply.model}
        with self._connection() as connection:
            row = (_key(model, request), json.dumps(stored))
            connection.execute("INSERT OR REPLACE INTO ragkit_replies VALUES (?, ?)", row)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with sqlite.connected(self._path) as connection:
                connection.execute(_SCHEMA)  # The file may have been deleted since the last call.
                yield connection
        except (OSError, sqlite3.Error, ValueError) as error:
            raise StoreError(
                f"The reply cache {self._path} cannot be used: {error}. Delete it, or name another."
            ) from error


def _key(model: str, request: Request) -> bytes:
    fields = asdict(request) | {"messages": [to_record(message) for message in request.messages]}
    if request.grammar is None:  # The first release had no such field, and its keys still hold.
        del fields["grammar"]
    return hashlib.sha256(json.dumps([model, fields], default=repr).encode()).digest()
