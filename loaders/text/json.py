"""JSON and JSON Lines are read as a line for each value, after the path of its keys."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders import limits
from ragkit.loaders.text.decoding import decode
from ragkit.loaders.text.markup import remove_encoded_data

# Numbers stay as typed, and an object is a tuple of pairs so that a repeated key loses nothing.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple, strict=False
)
_GAP = re.compile(r"[\s\x1e\ufeff]*")
_STRING = r'("(?:[^"\\]++|\\.?)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/|(/\*.*)", re.S)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.S)
_WORDS = {None: "null", True: "true", False: "false", "": '""'}
_MAX_INLINE_ITEM_LENGTH = 60
_MAX_NAMED_LINES = 10
_BLANK_LINE = object()


@dataclass(frozen=True)
class JsonLoader:
    """This loads JSON, so that `{"a": {"b": [1, 2]}}` reads `a.b: 1, 2`."""

    def __call__(self, data: bytes, source: str) -> Document:
        decoded = decode(data, source)
        warnings = decoded.warnings
        try:
            values = _parse(decoded.text, source)
        except LoadError:  # settings files are often JSON with comments and trailing commas
            plain = _COMMENT.sub(_blank_comment, decoded.text)
            try:
                values = _parse(_LAST_COMMA.sub(lambda found: found[1] or " ", plain), source)
                if plain != decoded.text:
                    warnings.append(f"The comments in {source} are left out, as JSON has none.")
            except LoadError as error:
                if isinstance(error, limits.FileLimitError):
                    raise
                values = _parse_lines(decoded.text, source, warnings)
                if not values:
                    raise
        text = _format_values(values[0] if len(values) == 1 else values, source) if values else ""
        text = remove_encoded_data(text, source, warnings)
        return Document(text, source, {"format": "json", **decoded.metadata}, warnings=warnings)


def _parse(text: str, source: str) -> list[Any]:
    """Parse the values of a text, of which JSON Lines has one on each line."""
    values, end = [], 0
    try:
        while (gap := _GAP.match(text, end)) and gap.end() < len(text):
            if end and "\n" not in gap[0] and text[end - 1] not in "}]":
                raise json.JSONDecodeError("Extra data", text, gap.end())
            value, end = _DECODER.raw_decode(text, gap.end())
            values.append(value)
    except json.JSONDecodeError as error:
        raise LoadError(
            f"{source} is not valid JSON ({error.msg}: line {error.lineno}, column {error.colno}). "
            "Mend it, or name it .txt to read it as written."
        ) from error
    except RecursionError as error:
        raise limits.current_options().limits.exceeded(source, "depth") from error
    return values


def _parse_lines(text: str, source: str, warnings: list[str]) -> list[Any]:
    """Parse JSON Lines, keeping each bad line as text. The result is empty if the first is bad."""
    values, bad = list[Any](), list[int]()
    for number, line in enumerate(text.split("\n"), 1):
        try:
            values += _parse(line, source)
        except limits.FileLimitError:
            raise
        except LoadError:
            if not values:
                return []
            values.append(line.strip())
            bad.append(number)
    if bad:
        named = ", ".join(map(str, bad[:_MAX_NAMED_LINES]))
        if len(bad) > _MAX_NAMED_LINES:
            named += f" and {len(bad) - _MAX_NAMED_LINES} more"
        warnings.append(
            f"{source} is not valid JSON in {'lines' if len(bad) > 1 else 'line'} {named}. "
            "Such lines are read as written."
        )
    return values


def _blank_comment(found: re.Match[str]) -> str:
    """Replace a comment with spaces, so that a later error has the right line and column."""
    return found[1] or found[2] or re.sub(".", " ", found[0])


def _format_values(root: object, source: str) -> str:
    allowed = limits.current_options().limits
    lines, size = list[str](), 0
    stack = [iter([("", root)])]
    while stack:
        if (entry := next(stack[-1], None)) is None:
            stack.pop()
            continue
        path, value = entry
        if isinstance(value, list | tuple) and len(stack) > allowed.depth:
            raise allowed.exceeded(source, "depth")
        if (shown := _on_one_line(value)) is None:
            stack.append(_members(path, value))
        elif shown or (lines and lines[-1]):
            lines.append(f"{path}: {shown}" if path else shown)
            # A long key is repeated for every value below it.
            if (size := size + len(lines[-1])) > allowed.unpacked_megabytes * 1e6:
                raise allowed.exceeded(source, "unpacked_megabytes")
    return "\n".join(lines).replace("\r\n", "\n").strip()


def _members(path: str, value: Any) -> Iterator[tuple[str, object]]:
    if isinstance(value, tuple):
        yield from ((f"{path}.{key}" if path else key, member) for key, member in value)
        return
    for index, member in enumerate(value):
        gap = [("", _BLANK_LINE)] if isinstance(member, tuple) else []
        yield from (*gap, (path and f"{path}[{index}]", member), *gap)


def _on_one_line(value: Any) -> str | None:
    """Format a value on one line, or return None if each of its members needs a line."""
    if value is _BLANK_LINE:
        return ""
    if isinstance(value, tuple):
        return None if value else "{}"
    if not isinstance(value, list):
        return str(_WORDS.get(value, value))
    if any(isinstance(item, list | tuple) for item in value):
        return None
    items = [str(_WORDS.get(item, item)) for item in value]
    if any(len(item) > _MAX_INLINE_ITEM_LENGTH or "," in item for item in items):
        return None
    return ", ".join(items) or "[]"
