"""Parsers for JSON: any value, one that a schema allows, or a Pydantic model or dataclass."""

from typing import Any, TypeVar

from ragkit.core.errors import ParseError
from ragkit.llms.schemas import JsonSchema, OutputSchema, schema_instruction
from ragkit.parsers.json_values import json_values
from ragkit.parsers.parser import OutputParser

T = TypeVar("T", covariant=True)


class JsonOutputParser(OutputParser[Any]):
    def __init__(self, schema: JsonSchema | None = None) -> None:
        self._shape: OutputSchema[Any] | None = None if schema is None else OutputSchema(schema)

    def get_format_instructions(self) -> str:
        return (
            schema_instruction(self._shape.schema)
            if self._shape
            else "Reply with JSON and nothing else."
        )

    def parse(self, text: str) -> Any:
        return _the_one(text, self._shape)


class PydanticOutputParser(OutputParser[T]):
    """Gives a Pydantic model, a dataclass, or another type that Pydantic reads, as `list[Item]`."""

    def __init__(self, kind: type[T]) -> None:
        self._shape = OutputSchema(kind)

    def get_format_instructions(self) -> str:
        return schema_instruction(self._shape.schema)

    def parse(self, text: str) -> T:
        value: T = _the_one(text, self._shape)
        return value


def _the_one(text: str, shape: OutputSchema[Any] | None) -> Any:
    fitting, fault = [], None
    for value in json_values(text):
        try:
            fitting.append(shape.fit(value) if shape else value)
        except ValueError as error:
            fault = error
    if not fitting:
        raise ParseError(f"The JSON does not fit the schema: {fault}.", text)
    if len(fitting) > 1:
        raise ParseError(f"The reply has {len(fitting)} JSON values, and must have one.", text)
    return fitting[0]
