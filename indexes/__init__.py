"""An index makes chunks searchable, with a catalogue and the FAISS and keyword indexes it feeds."""

from ragkit.indexes.faiss_store import FaissStore
from ragkit.indexes.reports import Problem, Progress, Status, SyncReport
from ragkit.indexes.store import Searchable, View

__all__ = ["FaissStore", "Problem", "Progress", "Searchable", "Status", "SyncReport", "View"]
