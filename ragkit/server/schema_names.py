"""This module keeps the schema names that clients know apart from the names of Python classes."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def schema_name(name: str) -> Callable[[type[T]], type[T]]:
    """Return a class decorator that publishes the class under `name`, in OpenAPI and in MCP.

    Generated clients name their types after the schemas, so a released name must stay. Pydantic
    takes it from the class's own name: its `title` setting does not change a `$ref`.
    """

    def rename(cls: type[T]) -> type[T]:
        cls.__name__ = cls.__qualname__ = name
        return cls

    return rename
