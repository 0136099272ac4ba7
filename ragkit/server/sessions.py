"""This module keeps the server's chat sessions, within bounds that protect its memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

from ragkit.core.messages import Message
from ragkit.memory import History

_MAX_SESSIONS = 1000
MAX_MESSAGES = 20
_MAX_CHARACTERS = 20_000


def trim_history(messages: Sequence[Message]) -> list[Message]:
    """Return the newest messages that fit a session's bounds, beginning with one of the user's."""
    kept = list(messages[-MAX_MESSAGES:])
    while kept and (kept[0].role != "user" or sum(len(m.text) for m in kept) > _MAX_CHARACTERS):
        del kept[0]
    return kept


class RecentHistory(History):
    """The history of the most recently used sessions, each with the messages that `trim` keeps."""

    def __init__(
        self,
        max_sessions: int = _MAX_SESSIONS,
        trim: Callable[[Sequence[Message]], list[Message]] = trim_history,
    ) -> None:
        super().__init__()
        self._max_sessions, self._trim = max_sessions, trim
        self._sessions: OrderedDict[str, list[Message]] = OrderedDict()
        self._lock = threading.Lock()

    def sessions(self) -> list[str]:
        with self._lock:
            return list(self._sessions)

    @property
    def messages(self) -> list[Message]:
        with self._lock:
            return list(self._sessions.get(self.id, ()))

    def append(self, messages: Sequence[Message]) -> None:
        with self._lock:
            earlier = self._sessions.pop(self.id, ())  # so that the session moves to the end
            self._sessions[self.id] = self._trim([*earlier, *messages])
            if len(self._sessions) > self._max_sessions:
                self._sessions.popitem(last=False)

    def clear(self) -> None:
        with self._lock:
            self._sessions.pop(self.id, None)
