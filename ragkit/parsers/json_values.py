"""This module finds the JSON in a reply. It never repairs a value, and never takes part of one."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NoReturn

from ragkit.core.errors import ParseError
from ragkit.parsers.parser import excerpt

_FENCED = re.compile(r"^[ \t]*```(?:json5?)?[ \t]*\n(.*?)\n[ \t]*```", re.S | re.M | re.I)
_OPENING = re.compile(r"[\[{]")
_MEANT_AS_JSON = re.compile(
    r"""\{\s*(["'/]|\w+\s*:|$)|\[\s*([\[{"']|(-?[\d.]+|true|false|null)\s*,|$)"""
)
_CITATION = re.compile(r"\[\d{1,3}\]")


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


_DECODER = json.JSONDecoder(strict=False, parse_constant=_no_constant)  # a string may span lines


def json_values(text: str) -> list[Any]:
    """Return the distinct JSON values in a reply, preferring fenced ones, or raise ParseError."""
    body = text.strip()
    with suppress(ValueError, RecursionError):
        return [_DECODER.decode(body)]
    try:
        try:
            found = [_DECODER.decode(block.strip()) for block in _FENCED.findall(body)]
        except ValueError:
            found = []
        if not found:
            loose = list(_scan(body))
            found = [value for value, raw in loose if not _CITATION.fullmatch(raw)]
    except (ValueError, RecursionError) as error:
        raise ParseError(f"The JSON is malformed or cut short: {error}.", text) from error
    if not found:
        raise ParseError(f"There is no JSON in {excerpt(text)}.", text)
    return [value for index, value in enumerate(found) if value not in found[:index]]


def _scan(text: str) -> Iterator[tuple[Any, str]]:
    position = 0
    while opening := _OPENING.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
        except ValueError:
            if _MEANT_AS_JSON.match(text, opening.start()):
                raise  # to go on would find a whole object inside a broken one
            position = opening.end()
        else:
            yield value, text[opening.start() : position]
