"""These parsers read JSON: any value, one that a schema allows, or a typed one."""

from typing import Any, TypeVar

from ragkit.core.errors import ParseError
from ragkit.llms.schemas import JsonSchema, OutputSchema, schema_instruction
from ragkit.parsers.json_values import json_values
from ragkit.parsers.parser import OutputParser

T = TypeVar("T", covariant=True)


class JsonOutputParser(OutputParser[Any]):
    """This parser reads the one JSON value in a reply.

    Args:
        schema: A JSON schema that the value must follow.
    """

    def __init__(self, schema: JsonSchema | None = None) -> None:
        self._schema: OutputSchema[Any] | None = None if schema is None else OutputSchema(schema)

    def get_format_instructions(self) -> str:
        return (
            schema_instruction(self._schema.schema)
            if self._schema
            else "Reply with JSON and nothing else."
        )

    def parse(self, text: str) -> Any:
        return _parse_single_value(text, self._schema)


class PydanticOutputParser(OutputParser[T]):
    """This parser reads the one JSON value in a reply as a typed value.

    Args:
        kind: A Pydantic model, a dataclass, or another type that Pydantic reads, such as
            `list[Item]`.
    """

    def __init__(self, kind: type[T]) -> None:
        self._schema = OutputSchema(kind)

    def get_format_instructions(self) -> str:
        return schema_instruction(self._schema.schema)

    def parse(self, text: str) -> T:
        value: T = _parse_single_value(text, self._schema)
        return value


def _parse_single_value(text: str, output_schema: OutputSchema[Any] | None) -> Any:
    valid, last_error = [], None
    for value in json_values(text):
        try:
            valid.append(output_schema.fit(value) if output_schema else value)
        except ValueError as error:
            last_error = error
    if not valid:
        raise ParseError(f"The JSON does not fit the schema: {last_error}.", text)
    if len(valid) > 1:
        raise ParseError(f"The reply has {len(valid)} JSON values, and must have one.", text)
    return valid[0]
