"""What all prompts share: named variables, partial values, and three forms of the result."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Self

from ragkit.core.answers import Hit
from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import ConfigError
from ragkit.core.messages import Message, PromptValue, format_message
from ragkit.core.runnable import Transform
from ragkit.core.turns import HISTORY_KEYS, Turn
from ragkit.llms import Model

Values = Mapping[str, Any]


class Prompt(Transform[Any, PromptValue]):
    """As a step it takes a dict of values, or the bare value of its only variable."""

    def __init__(self, variables: Iterable[str], partial_variables: Values | None = None) -> None:
        self._variables = list(dict.fromkeys(variables))
        self.partial_variables = dict(partial_variables or {})

    @abstractmethod
    def _messages(self, values: Values) -> list[Message]: ...

    @property
    def input_variables(self) -> list[str]:
        """The names that still need a value."""
        return [name for name in self._variables if name not in self.partial_variables]

    def partial(self, /, **values: Any) -> Self:
        """A copy with some values given. A function is called each time, as for today's date."""
        filled = copy.copy(self)
        filled.partial_variables = self.partial_variables | values
        return filled

    def for_model(self, model: Model) -> "Prompt":
        """The prompt to use with this model: itself, unless it is a selector."""
        return self

    def format(self, /, **values: Any) -> str:
        return self._apply(values).to_string()

    def format_messages(self, /, **values: Any) -> list[Message]:
        return self._apply(values).to_messages()

    def format_prompt(self, /, **values: Any) -> PromptValue:
        return self._apply(values)

    def _names(self) -> list[str]:
        """Those that it can be given, whether or not it needs them."""
        return self._variables

    def _variables_wanted(self) -> list[str]:
        return self.input_variables

    def _as_input(self, turn: Turn) -> Values:
        if not (places := [name for name in HISTORY_KEYS if name in self._names()]):
            raise ConfigError(
                "This prompt has no place for the conversation. "
                'Add MessagesPlaceholder("history"), or {history}.'
            )
        unset = [name for name in self.input_variables if name not in (*places, *turn.values)]
        key = unset[0] if len(unset) == 1 and "input" not in self._names() else "input"
        return {**turn.values, key: turn.text, **{name: list(turn.history) for name in places}}

    def _apply(self, input: Any, /) -> PromptValue:
        if not isinstance(input, dict | Mapping):
            if len(self.input_variables) != 1:
                raise ConfigError(
                    f"This prompt takes a dict with {self.input_variables}, "
                    f"and got a {type(input).__name__}."
                )
            input = {self.input_variables[0]: input}
        return PromptValue(self._filled(input))

    def _filled(self, values: Values) -> list[Message]:
        if self.partial_variables:
            unset = ((k, v) for k, v in self.partial_variables.items() if k not in values)
            values = {name: v() if callable(v) else v for name, v in unset} | dict(values)
        if lacking := [name for name in self._variables if name not in values]:
            raise missing(lacking, values)
        return self._messages(values)


def missing(names: Iterable[str], values: Values) -> ConfigError:
    given = ", ".join(map(str, values)) or "none"
    return ConfigError(
        f"The prompt needs a value for {', '.join(map(repr, names))}. It was given: {given}."
    )


def shown(value: Any) -> str:
    """A value as it stands in a prompt. Hits and documents are their text, and messages lines."""
    match value:
        case str():
            return value
        case Hit() | Chunk() | Document():
            return value.text
        case [Hit() | Chunk() | Document(), *_]:
            return "\n\n".join(map(shown, value))
        case [Message(), *_]:
            return "\n".join(map(format_message, value))
        case []:
            return ""
    return str(value)
