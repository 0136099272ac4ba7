"""Chunks become searchable: a SQLite catalogue, and FAISS and keyword indexes derived from it."""

from ragkit.indexes.faiss_store import FaissStore
from ragkit.indexes.reports import Problem, Progress, Status, SyncReport
from ragkit.indexes.searchable import Searchable, View

__all__ = ["FaissStore", "Problem", "Progress", "Searchable", "Status", "SyncReport", "View"]
