"""Turns the driver's errors into ones that name the database, the cause and a remedy."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from ragkit.core.errors import StoreError

DAMAGED = "It is damaged: restore a backup, or drop the schema and start again."
_RIGHTS = (
    "Connect as a role that has this right, on the primary server. "
    "One that may only read can search without a sync (--no-sync)."
)
_LOST = "The connection was lost. What had been finished is kept: try again."
_BY_STATE = {  # a whole SQLSTATE, or its class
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
_BY_WORDS = {  # a refused connection has no SQLSTATE
    "password": "Check the user and the password: in the URL, PGPASSWORD or ~/.pgpass.",
    "does not exist": "Check the name, or have it created.",
    "too many": "Raise the server's max_connections.",
    "pg_hba.conf": "Have the server let this machine in, and check the URL's sslmode=.",
    "SSL": "Check the URL's sslmode=, and the server's certificate.",
    "invalid": "Check the URL's parameters.",
}


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise StoreError(f"{name} cannot be used ({_cause(error)}). {_remedy(error)}") from error
    except (json.JSONDecodeError, sqlite3.DatabaseError) as error:  # a garbled entry is the second
        raise StoreError(f"{name} cannot be used ({error}). {DAMAGED}") from error


def unreachable(name: str, error: psycopg.Error) -> StoreError:
    cause = _cause(error).rpartition("failed: ")[2].removeprefix("FATAL: ")
    remedies = (remedy for words, remedy in _BY_WORDS.items() if words in cause)
    remedy = next(remedies, "Check that the server is running, and its host and port.")
    return StoreError(f"{name} cannot be reached ({cause}). {remedy}")


def _cause(error: psycopg.Error) -> str:
    return " ".join((error.diag.message_primary or str(error)).partition("\n")[0].split())


def _remedy(error: psycopg.Error) -> str:
    state = error.sqlstate or ("08" if isinstance(error, psycopg.OperationalError) else "")
    return _BY_STATE.get(state) or _BY_STATE.get(state[:2]) or "The server's log may say more."
