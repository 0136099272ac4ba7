"""This module opens the chat history that is kept with an index."""

from pathlib import Path

from ragkit.indexes.location import Location
from ragkit.memory.postgres import PostgresHistory
from ragkit.memory.sqlite import SqliteHistory


def history_of_index(location: Location) -> SqliteHistory | PostgresHistory:
    """Open the history in an index's folder, or in its schema of a PostgreSQL database."""
    if isinstance(location, Path):
        return SqliteHistory(location / "chats.sqlite")
    return PostgresHistory(location.revealed())
