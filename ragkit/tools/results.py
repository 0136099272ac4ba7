"""Give an agent a tool whose result is structured, by writing that result as text and hits."""

import functools
import json
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from ragkit.core.answers import Hit
from ragkit.tools.decorator import tool
from ragkit.tools.tool import Tool


class StructuredResult(Protocol):
    """A dataclass that tells what it may lack. One that comes in parts also has `next`."""

    @property
    def warnings(self) -> list[str]: ...


R = TypeVar("R", bound=StructuredResult)


def agent_tool(
    method: Callable[..., R], write: Callable[[R], str | list[Hit | str]], description: str = ""
) -> Tool:
    """Make a tool with a method's name and arguments, and by default its description.

    It returns what `write` makes of the method's result, then its warnings and how to go on.
    """

    @functools.wraps(method)
    def call(*arguments: Any, **keywords: Any) -> str | list[Hit | str]:
        result = method(*arguments, **keywords)
        notes = [f"({warning})" for warning in result.warnings]
        if next_call := getattr(result, "next", None):
            given = {name: value for name, value in next_call.items() if value not in (None, "")}
            encoded = json.dumps(given, ensure_ascii=False)
            notes.append(f"(If you need more, call {method.__name__} with {encoded}.)")
        written = write(result)
        return "\n".join([written, *notes]) if isinstance(written, str) else [*written, *notes]

    return tool(call, description=description)
