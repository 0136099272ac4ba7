"""A history is the log of conversations. This module has its base class, and those in memory."""

import copy
import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from ragkit.core.errors import ConfigError
from ragkit.core.messages import Message, MessageLike, as_messages, from_record, to_record
from ragkit.core.text import clean


@dataclass(frozen=True)
class Tail:
    """This is the end of a session, which is cheap to read however long the session is.

    Attributes:
        messages: The newest messages, oldest first.
        earlier_system: The system messages before those.
        length: The number of messages in the whole session.
        first: What tells this session from one of the same name that was cleared.
    """

    messages: list[Message]
    earlier_system: list[Message]
    length: int
    first: object


class History(ABC):
    """A history is one session of one user, in a log that may hold many.

    To keep it somewhere else, subclass it and write `sessions`, `messages`, `append` and `clear`.

    Args:
        id: The session's name.
        user: Whose session it is. Two users' sessions never meet.

    Raises:
        ConfigError: A name is empty or is not a text.
    """

    def __init__(self, id: str = "default", *, user: str | None = None) -> None:
        self.id, self.user = (
            _validate_name("id", id),
            user if user is None else _validate_name("user", user),
        )

    @abstractmethod
    def sessions(self) -> list[str]:
        """Return the ids of this user's sessions, oldest first."""

    @property
    @abstractmethod
    def messages(self) -> list[Message]:
        """These are the session's messages, oldest first."""

    @abstractmethod
    def append(self, messages: Sequence[Message]) -> None:
        """Store all of these messages next to each other, or none of them."""

    @abstractmethod
    def clear(self) -> None:
        """Delete this session."""

    def session(self, id: str | None = None, *, user: str | None = None) -> Self:
        """Open another session in the same log.

        Args:
            id: The session's name. The default is this one's.
            user: Whose session it is. The default is this one's user.

        Returns:
            A history that shares this one's storage.
        """
        other = copy.copy(self)
        History.__init__(
            other, self.id if id is None else id, user=self.user if user is None else user
        )
        return other

    def _tail(self, count: int) -> Tail:
        messages = self.messages
        cut = max(len(messages) - count, 0)
        system = [message for message in messages[:cut] if message.role == "system"]
        return Tail(messages[cut:], system, len(messages), messages[:2])

    def add_messages(self, messages: Iterable[MessageLike]) -> None:
        """Store messages, which may also be pairs or dicts of a role and a text."""
        self.append(as_messages(list(messages)))

    def add_user_message(self, text: str) -> None:
        """Store a text as a message of the user."""
        self.append([Message("user", text)])

    def add_ai_message(self, text: str | Message) -> None:
        """Store a reply, or a text as a message of the assistant."""
        self.append([text if isinstance(text, Message) else Message("assistant", text)])


class InMemoryHistory(History):
    """This history lasts as long as the process. It takes the arguments of `History`."""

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
    """This history is the caller's own list, which is one session and grows in place."""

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


def _validate_name(argument: str, value: object) -> str:
    if not (isinstance(value, str) and value and clean(value) == value):
        raise ConfigError(f"A session's {argument} is a text that is not empty, not {value!r}.")
    return value


def decode_messages(rows: Iterable[Sequence[str]]) -> list[Message]:
    """Return the messages of a database's rows, each of which has one in JSON."""
    return [from_record(json.loads(row[0])) for row in rows]


def convert_rows(
    rows: Iterable[tuple[str, int]], convert: Callable[[Message], Message]
) -> Iterator[tuple[str, int]]:
    """Yield each row of a message's JSON and its id, with the message converted, if it changes."""
    for encoded, id in rows:
        message = from_record(json.loads(encoded))
        if (converted := convert(message)) != message:
            yield json.dumps(to_record(converted)), id
