"""The reply cache, which keeps complete replies in SQLite.

A reply repeats the passages of its prompt, and the cache never learns that their file was deleted.
So each reply is encrypted with a key that is derived from its request: only someone who still has
the passages can read it.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ragkit.core.errors import StoreError
from ragkit.core.messages import Reply, ToolCall, to_record
from ragkit.llms.requests import Request
from ragkit.system import sqlite

_TABLE = "ragkit_encrypted_replies"
_NONCE_BYTES = 12


class ReplyCache:
    """Threads and processes may share this cache's file. It holds no prompt and no API key."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().resolve()
        with self._connection() as connection:  # A bad path is reported before any costly call.
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("DROP TABLE IF EXISTS ragkit_replies")  # version 0.1's plain text

    def get(self, model: str, request: Request) -> Reply | None:
        """Return the cached reply, whose usage counts no call, or None."""
        key, cipher = _key_and_cipher(model, request)
        with self._connection() as connection:
            row = connection.execute(f"SELECT reply FROM {_TABLE} WHERE key = ?", [key]).fetchone()
            if row is None:
                return None
            stored = json.loads(cipher.decrypt(row[0][:_NONCE_BYTES], row[0][_NONCE_BYTES:], None))
            calls = [ToolCall(**call) for call in stored.pop("tool_calls", ())]
            return Reply(**stored, tool_calls=calls)

    def put(self, model: str, request: Request, reply: Reply) -> None:
        stored = to_record(reply) | {"finish_reason": reply.finish_reason, "model": reply.model}
        (key, cipher), nonce = _key_and_cipher(model, request), os.urandom(_NONCE_BYTES)
        encrypted = nonce + cipher.encrypt(nonce, json.dumps(stored).encode(), None)
        with self._connection() as connection:
            connection.execute(f"INSERT OR REPLACE INTO {_TABLE} VALUES (?, ?)", [key, encrypted])

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with sqlite.connected(self._path) as connection:
                connection.execute(  # The file may have been deleted since the last call.
                    f"CREATE TABLE IF NOT EXISTS {_TABLE} (key BLOB PRIMARY KEY, reply BLOB)"
                )
                yield connection
        except (OSError, sqlite3.Error, ValueError, InvalidTag) as error:
            cause = str(error) or "a reply in it is damaged"
            raise StoreError(
                f"The reply cache {self._path} cannot be used: {cause}. Delete it, or name another."
            ) from error


def _key_and_cipher(model: str, request: Request) -> tuple[bytes, AESGCM]:
    """Return the key of a request's row, and the cipher of its reply. Neither tells the other."""
    fields = asdict(request) | {"messages": [to_record(message) for message in request.messages]}
    digest = hashlib.sha512(json.dumps([model, fields], default=repr).encode()).digest()
    return digest[:32], AESGCM(digest[32:])
