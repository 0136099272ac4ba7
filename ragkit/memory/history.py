"""The log of conversations: what every history has, and the one that lives in memory."""

import copy
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Self

from ragkit.core.errors import ConfigError
from ragkit.core.messages import Message, MessageLike, as_messages
from ragkit.core.text import clean


class History(ABC):
    """One session of one user, in a log that may hold many. Two users' sessions never meet.

    For another place to keep it, write `sessions`, `messages`, `append` and `clear`.
    """

    def __init__(self, id: str = "default", *, user: str | None = None) -> None:
        self.id, self.user = _name("id", id), user if user is None else _name("user", user)

    @abstractmethod
    def sessions(self) -> list[str]:
        """The ids of this user's sessions, oldest first."""

    @property
    @abstractmethod
    def messages(self) -> list[Message]: ...

    @abstractmethod
    def append(self, messages: Sequence[Message]) -> None:
        """Store all of these, next to each other, or none."""

    @abstractmethod
    def clear(self) -> None:
        """Delete this session."""

    def session(self, id: str | None = None, *, user: str | None = None) -> Self:
        """Another session in the same log. What is not given stays as it is here."""
        other = copy.copy(self)
        History.__init__(
            other, self.id if id is None else id, user=self.user if user is None else user
        )
        return other

    def add_messages(self, messages: Iterable[MessageLike]) -> None:
        self.append(as_messages(list(messages)))

    def add_user_message(self, text: str) -> None:
        self.append([Message("user", text)])

    def add_ai_message(self, text: str | Message) -> None:
        self.append([text if isinstance(text, Message) else Message("assistant", text)])


class InMemoryHistory(History):
    def __init__(self, id: str = "default", *, user: str | None = None) -> None:
        super().__init__(id, user=user)
        self._log: dict[tuple[str | None, str], list[Message]] = {}
        self._lock = threading.Lock()

    def sessions(self) -> list[str]:
        with self._lock:
            return [id for user, id in self._log if user == self.user]

    @property
    def messages(self) -> list[Message]:
        with self._lock:
            return list(self._log.get((self.user, self.id), ()))

    def append(self, messages: Sequence[Message]) -> None:
        with self._lock:
            self._log.setdefault((self.user, self.id), []).extend(messages)

    def clear(self) -> None:
        with self._lock:
            self._log.pop((self.user, self.id), None)


class ListHistory(History):
    """The caller's own list, which is one session and grows in place."""

    def __init__(self, messages: list[MessageLike]) -> None:
        super().__init__()
        self._list = messages

    def sessions(self) -> list[str]:
        return [self.id]

    @property
    def messages(self) -> list[Message]:
        return list(as_messages(self._list))

    def append(self, messages: Sequence[Message]) -> None:
        self._list.extend(messages)

    def clear(self) -> None:
        self._list.clear()


def _name(argument: str, value: object) -> str:
    if not (isinstance(value, str) and value and clean(value) == value):
        raise ConfigError(f"A session's {argument} is a text that is not empty, not {value!r}.")
    return value
