"""One turn of a conversation, in each of the forms that a caller may give it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.core.messages import Message, MessageLike, as_messages

TurnInput = str | Mapping[str, Any] | Sequence[MessageLike]

HISTORY_KEYS = ("history", "chat_history")


@dataclass(frozen=True)
class Turn:
    """What the user says now, what was said before, and any other values for a prompt."""

    text: str
    history: Sequence[Message] = ()
    values: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(given: TurnInput) -> "Turn":
        """From a text, a dict with `input` and `history`, or messages that end with the user's."""
        turn = Turn(given) if isinstance(given, str) else None
        if isinstance(given, Mapping):
            values = dict(given)
            text = values.pop("input" if "input" in values else "question", "")
            earlier = [values.pop(key) for key in HISTORY_KEYS if key in values]
            if earlier and isinstance(earlier[0], str):
                raise ConfigError("The history is a list of messages, not a text.")
            turn = Turn(text, as_messages(earlier[0] or ()) if earlier else (), values)
        elif not turn and (messages := as_messages(given)) and messages[-1].role == "user":
            turn = Turn(messages[-1].text, messages[:-1])
        if not (turn and isinstance(turn.text, str) and turn.text.strip()):
            raise ConfigError(
                'The input needs some words: a text, a dict with "input" or "question", or '
                f"messages that end with the user's. It was {repr(given)[:80]}."
            )
        return turn
