"""A turn of a conversation is read here from each of the forms that a caller may give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.core.messages import Message, MessageLike, as_messages

TurnInput = str | Mapping[str, Any] | Sequence[MessageLike]
"""A turn is given as a text, as a dict with `input` and `history`, or as messages."""

HISTORY_KEYS = ("history", "chat_history")


@dataclass(frozen=True)
class Turn:
    """A turn holds what the user says now, what was said before, and other values for a prompt."""

    text: str
    history: Sequence[Message] = ()
    values: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(given: TurnInput) -> "Turn":
        """Convert a text, a dict with `input` and `history`, or messages that end with the user's.

        Raises:
            ConfigError: The input has no text from the user, or its history is not a list.
        """
        turn = _parse_turn(given)
        if turn is None or not isinstance(turn.text, str) or not turn.text.strip():
            raise ConfigError(
                'The input needs some words: a text, a dict with "input" or "question", or '
                f"messages that end with the user's. It was {repr(given)[:80]}."
            )
        return turn


def _parse_turn(given: TurnInput) -> Turn | None:
    """Return the turn with its text unchecked, or None if the last message is not the user's."""
    if isinstance(given, str):
        return Turn(given)
    if isinstance(given, Mapping):
        values = dict(given)
        text = values.pop("input" if "input" in values else "question", "")
        histories = [values.pop(key) for key in HISTORY_KEYS if key in values]
        history = histories[0] if histories else ()
        if isinstance(history, str):
            raise ConfigError("The history is a list of messages, not a text.")
        return Turn(text, as_messages(history or ()), values)
    messages = as_messages(given)
    if messages and messages[-1].role == "user":
        return Turn(messages[-1].text, messages[:-1])
    return None
