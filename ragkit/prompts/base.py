"""All prompts have named variables, partial values, and three forms of their result."""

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
    """This is the base class of prompts. As a step, it takes a dict or its only variable's value.

    Args:
        variables: The names of the variables.
        partial_variables: Values that are given in advance.
    """

    def __init__(self, variables: Iterable[str], partial_variables: Values | None = None) -> None:
        self._variables = list(dict.fromkeys(variables))
        self.partial_variables = dict(partial_variables or {})

    @abstractmethod
    def _messages(self, values: Values) -> list[Message]: ...

    @property
    def input_variables(self) -> list[str]:
        """These are the names that still need a value."""
        return [name for name in self._variables if name not in self.partial_variables]

    def partial(self, /, **values: Any) -> Self:
        """Copy the prompt with some values given.

        Args:
            **values: Values by name. A function is called at each use, as for today's date.

        Returns:
            A prompt that needs only the other values.
        """
        filled = copy.copy(self)
        filled.partial_variables = self.partial_variables | values
        return filled

    def for_model(self, model: Model) -> "Prompt":
        """Return the prompt to use with a model, which is this one unless it is a selector."""
        return self

    def _wording(self, name: str) -> "Prompt | None":
        """Return one of a selector's further wordings, such as `brief`, if this prompt has it."""
        return None

    def format(self, /, **values: Any) -> str:
        """Fill the prompt, as one text.

        Args:
            **values: A value for each of `input_variables`.

        Returns:
            The text.

        Raises:
            ConfigError: A value is missing.
        """
        return self._apply(values).to_string()

    def format_messages(self, /, **values: Any) -> list[Message]:
        """Fill the prompt as `format` does, and return its messages."""
        return self._apply(values).to_messages()

    def format_prompt(self, /, **values: Any) -> PromptValue:
        """Fill the prompt as `format` does, and return a value that gives either form."""
        return self._apply(values)

    def _names(self) -> list[str]:
        """Return all the names that it accepts, whether or not it needs them."""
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
        return PromptValue(self._fill(input))

    def _fill(self, values: Values) -> list[Message]:
        if self.partial_variables:
            unset = ((k, v) for k, v in self.partial_variables.items() if k not in values)
            values = {name: v() if callable(v) else v for name, v in unset} | dict(values)
        if missing_names := [name for name in self._variables if name not in values]:
            raise missing_values_error(missing_names, values)
        return self._messages(values)


def missing_values_error(names: Iterable[str], values: Values) -> ConfigError:
    given = ", ".join(map(str, values)) or "none"
    return ConfigError(
        f"The prompt needs a value for {', '.join(map(repr, names))}. It was given: {given}."
    )


def format_value(value: Any) -> str:
    """Format a value for a prompt. Hits and documents give their text, and messages give lines."""
    match value:
        case str():
            return value
        case Hit() | Chunk() | Document():
            return value.text
        case [Hit() | Chunk() | Document(), *_]:
            return "\n\n".join(map(format_value, value))
        case [Message(), *_]:
            return "\n".join(map(format_message, value))
        case []:
            return ""
    return str(value)
