"""A data set's files are read so that every error names its place."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from typing import Any, NoReturn, TypeVar

from ragkit.core.errors import LoadError
from ragkit.core.text import shorten

T = TypeVar("T")

_KINDS = {str: "a text", list: "a list", dict: "an object", bool: "true or false"}


@dataclass(frozen=True)
class JsonRecord:
    """A record is a JSON value with its `place`, such as `queries.jsonl, line 3`."""

    value: Any
    place: str

    def refuse(self, cause: str) -> NoReturn:
        raise LoadError(f"{self.place}: {cause}")

    def has(self, key: str) -> bool:
        if not isinstance(self.value, dict):
            self.refuse(f"this must be an object, not {json_excerpt(self.value)}.")
        return self.value.get(key) is not None

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        """Return a value of a given type. With no default, the key is required."""
        if not self.has(key):
            if default is None:
                self.refuse(f'"{key}" is missing. It must be {_KINDS[kind]}.')
            return default
        if not isinstance(found := self.value[key], kind):
            self.refuse(f'"{key}" must be {_KINDS[kind]}, not {json_excerpt(found)}.')
        return found

    def words(self, key: str, default: str | None = None) -> str:
        """Return a text that is not blank. A number counts as its digits."""
        if not self.has(key):
            return self.get(key, str, default)
        return JsonRecord(self.value[key], f'{self.place}, "{key}"').as_text()

    def as_text(self) -> str:
        if isinstance(self.value, int | float) and not isinstance(self.value, bool):
            return str(self.value).removesuffix(".0")
        if not isinstance(self.value, str) or not self.value.strip():
            self.refuse(f"this must be a text that is not blank, not {json_excerpt(self.value)}.")
        return self.value

    def each(self, key: str, noun: str, default: list[Any] | None = None) -> list["JsonRecord"]:
        items = enumerate(self.get(key, list, default), 1)
        return [JsonRecord(item, f"{self.place}, {noun} {number}") for number, item in items]


def json_excerpt(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 40)


def lines(file: Traversable) -> Iterator[JsonRecord]:
    """Yield the lines of a file that are not blank."""
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if line.strip():
            yield JsonRecord(line.rstrip("\r"), f"{file}, line {number}")


def json_lines(file: Traversable) -> Iterator[JsonRecord]:
    for line in lines(file):
        try:
            yield JsonRecord(json.loads(line.value), line.place)
        except json.JSONDecodeError as error:
            line.refuse(f"{_not_json(error)} Each line must hold one whole object.")


def json_file(file: Traversable) -> JsonRecord:
    try:
        return JsonRecord(json.loads(read_text(file)), str(file))
    except json.JSONDecodeError as error:
        raise LoadError(f"{file}, line {error.lineno}: {_not_json(error)}") from error


def read_text(file: Traversable) -> str:
    try:
        data = file.read_bytes()
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LoadError(f"{file}, line {line}: this is not UTF-8. Save it as that.") from error
    except OSError as error:
        raise LoadError(f"{file} cannot be read: {error.strerror or 'it is missing'}.") from error


def put_unique(known: dict[str, T], id: str, value: T, record: JsonRecord) -> None:
    if id in known:
        record.refuse(f"the id {json_excerpt(id)} is used twice. Give each its own.")
    known[id] = value


def _not_json(error: json.JSONDecodeError) -> str:
    return f"this is not JSON ({error.msg}, at column {error.colno})."
