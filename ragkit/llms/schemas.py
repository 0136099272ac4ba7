"""An output schema describes JSON to a model, and validates what the model returns."""

import json
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from ragkit.core.errors import ConfigError

T = TypeVar("T", covariant=True)
JsonSchema = Mapping[str, Any]

_MAX_ERRORS = 5


class OutputSchema(Generic[T]):
    """This schema comes from a JSON schema, or from any type that Pydantic reads."""

    def __init__(self, of: type[T] | JsonSchema) -> None:
        self._validate = _SchemaValidator(of) if isinstance(of, Mapping) else _TypeValidator(of)
        self.schema: JsonSchema = self._validate.schema

    def fit(self, value: object) -> T:
        """Return the typed value of some JSON, or raise ValueError with each error's place."""
        validated: T = self._validate(value)
        return validated


class _TypeValidator:
    def __init__(self, kind: Any) -> None:
        from pydantic import PydanticUserError, TypeAdapter

        try:
            self._adapter = TypeAdapter(kind)
            self.schema = self._adapter.json_schema()
        except (PydanticUserError, NameError) as error:
            raise ConfigError(
                f"{kind!r} has no JSON form ({str(error).splitlines()[0]}). "
                "Use a Pydantic model, a dataclass or a JSON schema."
            ) from error

    def __call__(self, value: object) -> Any:
        from pydantic import ValidationError

        try:
            return self._adapter.validate_json(json.dumps(value))
        except ValidationError as error:
            errors = [(detail["loc"], detail["msg"]) for detail in error.errors()]
            raise ValueError(_format_errors(errors)) from None


class _SchemaValidator:
    def __init__(self, schema: JsonSchema) -> None:
        from jsonschema import SchemaError, validators
        from referencing import Registry

        self.schema = schema
        kind = validators.validator_for(schema)
        try:
            kind.check_schema(dict(schema))
        except SchemaError as error:
            raise ConfigError(f"That is no JSON schema: {error.message}.") from error
        # With a registry of its own, a $ref never fetches a URL.
        self._validator = kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)

    def __call__(self, value: Any) -> Any:
        from referencing.exceptions import Unresolvable

        try:
            errors = [(f.absolute_path, f.message) for f in self._validator.iter_errors(value)]
        except Unresolvable as error:
            raise ConfigError(f"The schema lacks its $ref {error.ref}. Put it in $defs.") from error
        if errors:
            raise ValueError(_format_errors(errors))
        return value


def _format_errors(errors: list[tuple[Any, str]]) -> str:
    lines = [
        f"{'.'.join(map(str, place))}: {what}".removeprefix(": ")[:200] for place, what in errors
    ]
    return "; ".join(lines[:_MAX_ERRORS])


def schema_instruction(schema: JsonSchema) -> str:
    text = json.dumps(schema, ensure_ascii=False)
    return f"Reply with JSON and nothing else. It must be valid under this JSON schema:\n{text}"


def strict(schema: JsonSchema) -> JsonSchema | None:
    """Return the schema as hosted models enforce it, with closed objects and required fields.

    The result is None if that would change its meaning, as for a dict with any keys, or an optional
    field that cannot be left empty.
    """
    if "$ref" in schema:
        # A recursive type is a reference beside its definitions, and must keep them.
        return None if "$defs" in schema else {"$ref": schema["$ref"]}
    result = {key: value for key, value in schema.items() if key != "default"}
    if "properties" in schema or schema.get("type") == "object":
        if "properties" not in schema or schema.get("additionalProperties", False) is not False:
            return None
        optional = schema["properties"].keys() - schema.get("required", ())
        if not all(_can_be_empty(schema["properties"][name]) for name in optional):
            return None
        result |= {"required": list(schema["properties"]), "additionalProperties": False}
    elif not result.keys() & {"type", "anyOf", "enum", "const"} or "prefixItems" in result:
        return None
    inner: list[JsonSchema | None] = []
    for key in result.keys() & {"properties", "$defs"}:
        result[key] = {name: _strict_part(part) for name, part in schema[key].items()}
        inner += result[key].values()
    if "anyOf" in schema:
        result["anyOf"] = list(map(_strict_part, schema["anyOf"]))
        inner += result["anyOf"]
    if "items" in schema:
        result["items"] = _strict_part(schema["items"])
        inner.append(result["items"])
    return None if None in inner else result


def _can_be_empty(part: Any) -> bool:
    if not isinstance(part, Mapping):
        return False
    kinds = part.get("type", ())
    return "null" in kinds or "array" in kinds or any(map(_can_be_empty, part.get("anyOf", ())))


def _strict_part(part: object) -> JsonSchema | None:
    return strict(part) if isinstance(part, Mapping) else None
