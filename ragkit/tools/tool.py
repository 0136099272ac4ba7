"""A tool is a step with a name, a description and checked arguments. A toolkit is several."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ragkit.core.errors import ConfigError, RagkitError
from ragkit.core.events import Run
from ragkit.core.runnable import Runnable
from ragkit.llms.requests import ToolSpec
from ragkit.llms.schemas import JsonSchema, OutputSchema

Arguments = Mapping[str, Any]


class ToolError(RagkitError):
    """A tool refuses or fails. In an agent, the model reads the message and may try again."""


class Tool(Runnable[Arguments | str, Any]):
    """A tool takes a dict of arguments, or a text for its only one. Most are made with `@tool`.

    Args:
        name: The name by which the model calls it.
        description: What the model is told of it.
        parameters: The JSON schema of the arguments.
        work: A function or a step, which is given the arguments as a dict.
        side_effects: Whether an agent's `approve` is asked first.
        repeatable: Whether an agent may make the same call twice in a row, as to poll.

    Raises:
        ConfigError: The name, the description or the schema is invalid.
    """

    def __init__(
        self,
        name: str,
        description: str,
        parameters: JsonSchema,
        work: Runnable[Arguments, Any] | Callable[[Arguments], Any],
        *,
        side_effects: bool = False,
        repeatable: bool = False,
    ) -> None:
        if not (isinstance(description, str) and description.strip()):
            raise ConfigError(
                f"The tool {name} has no description, and a model chooses by that. "
                "Give it a docstring, or description=."
            )
        self.name, self.description, self.parameters = name, description.strip(), parameters
        self.side_effects, self.repeatable = side_effects, repeatable
        ToolSpec.of(self)
        self._work: Runnable[Arguments, Any] = Runnable.of(work)
        self._schema: OutputSchema[Any] = OutputSchema(parameters)

    @property
    def generates(self) -> bool:
        return self._work.generates

    def arguments(self, given: Arguments | str) -> Arguments:
        """Convert an input to a dict of arguments.

        Args:
            given: A dict, or a text. A text is JSON if it begins with a brace, and else the only
                required argument, or the first if none is required.

        Returns:
            The arguments, which are not yet validated.

        Raises:
            ToolError: The text is broken JSON, or the tool needs several arguments.
        """
        if not isinstance(given, str):
            return given
        fields = self.parameters.get("properties", {})
        needed = self.parameters.get("required") or list(fields)[:1]
        if given.lstrip().startswith("{") and fields:
            return self._from_json(given, needed)
        if not fields or not given.strip():
            return {}
        if len(needed) > 1:
            raise ToolError(f"{self.name} takes a JSON object with {', '.join(fields)}.")
        field = fields[needed[0]]
        if not any(kind.get("type") == "string" for kind in field.get("anyOf", [field])):
            with suppress(ValueError, RecursionError):
                return {needed[0]: json.loads(given)}
        return {needed[0]: given}

    def _from_json(self, text: str, needed: Sequence[str]) -> Arguments:
        """Parse arguments in JSON. Broken JSON must not pass for the text of the only argument."""
        try:
            value = json.JSONDecoder(strict=False).raw_decode(text.lstrip())[0]
        except (ValueError, RecursionError) as error:
            raise ToolError(
                f"The arguments for {self.name} are not valid JSON: {error}."
            ) from error
        fields = self.parameters["properties"]
        nested = len(needed) == 1 and fields[needed[0]].get("type", "object") == "object"
        return {needed[0]: value} if nested and not value.keys() & fields.keys() else dict(value)

    def checked(self, given: Arguments | str) -> Arguments:
        """Validate an input.

        Args:
            given: A dict of arguments, or a text.

        Returns:
            The arguments as the work takes them.

        Raises:
            ToolError: They do not fit the schema.
        """
        try:
            return dict(self._schema.fit(self.arguments(given)))
        except (TypeError, ValueError) as error:
            raise ToolError(f"The arguments do not fit {self.name}: {error}.") from error

    def run(self, given: Arguments | str, /) -> Run[Any]:
        """Validate the arguments and run the tool, yielding events on the way."""
        return (yield from self._work.run(self.checked(given)))

    def __repr__(self) -> str:
        return f"Tool({self.name!r})"


class Toolkit:
    """A toolkit is several tools, and can stand wherever a tool or a list of tools does.

    Args:
        tools: Tools and other toolkits.

    Raises:
        ConfigError: An item is no tool, or two tools share a name.
    """

    def __init__(self, tools: "Iterable[Tool | Toolkit]") -> None:
        self.tools = flatten_tools(tools)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self.tools)

    def __getitem__(self, name: str) -> Tool:
        if found := next((tool for tool in self.tools if tool.name == name), None):
            return found
        raise ConfigError(f"There is no tool {name!r} among {self.tools}.")


def flatten_tools(tools: Iterable[Tool | Toolkit] | Tool) -> list[Tool]:
    given: list[Tool] = []
    for item in tools if isinstance(tools, Iterable) else [tools]:
        if not isinstance(item, Tool | Toolkit):
            raise ConfigError(f"{item!r} is no tool. Wrap a function or a chain with @tool.")
        given += item if isinstance(item, Toolkit) else [item]
    found: dict[str, Tool] = {}
    for tool in given:
        if found.setdefault(tool.name, tool) is not tool:
            raise ConfigError(
                f"Two tools are named {tool.name}. Leave one out, or rename it: tool(it, name=...)."
            )
    return list(found.values())
