"""A history logs a conversation, a policy picks from the log, and a session uses both."""

from ragkit.memory.history import History, InMemoryHistory
from ragkit.memory.policies import RunningSummary, TokenBudget, Window
from ragkit.memory.postgres import PostgresHistory
from ragkit.memory.recall import Recall
from ragkit.memory.session import Session
from ragkit.memory.sqlite import SqliteHistory

__all__ = [
    "History",
    "InMemoryHistory",
    "PostgresHistory",
    "Recall",
    "RunningSummary",
    "Session",
    "SqliteHistory",
    "TokenBudget",
    "Window",
]
