"""These parsers read plain text: as it is, as a list, or by a pattern."""

import json
import re

from ragkit.core.errors import ConfigError, ParseError
from ragkit.parsers.json_values import json_values
from ragkit.parsers.parser import OutputParser, Parsable, excerpt, text_of

_MARK = r"(?:[-*+•]|\d{1,3}[.)])\s"
_BULLET = re.compile(rf"^\s*{_MARK}\s*(.*\S(?:\n[ \t]+(?!{_MARK})\S.*)*)", re.M)
_ARRAY = re.compile(r"""^\[.*\]$|\[\s*["']""", re.S)
_LEAD_IN = re.compile(r"^[^,:]*\s[^,:]*:\s(?=.*,)|(?<=\w\w)\.$")
_ITEM = re.compile(r'\s*"[^"]*"\s*(?=,|$)|[^,，、]+')
_ITEM_WITH_THOUSANDS = re.compile(r'\s*"[^"]*"\s*(?=,|$)|(?:(?<=\d),(?=\d{3}\b)|[^,，、])+')


class StrOutputParser(OutputParser[str]):
    """This parser returns a reply's text as it is."""

    def parse(self, text: str) -> str:
        return text

    def _apply(self, reply: Parsable, /) -> str:
        return self.parse(text_of(reply))  # unlike a structure, a text that ends early is of use


class ListOutputParser(OutputParser[list[str]]):
    """This parser reads items between commas, on lines, after bullets, or as a JSON array."""

    def get_format_instructions(self) -> str:
        return "Reply with the items and nothing else, one on each line."

    def parse(self, text: str) -> list[str]:
        text = re.sub(r"^```\w*$", "", text, flags=re.M).strip()
        if bullets := _BULLET.findall(text):
            return [" ".join(item.split()) for item in bullets]
        if _ARRAY.search(text):
            arrays = [value for value in json_values(text) if isinstance(value, list)]
            if len(arrays) != 1:
                raise ParseError("The reply must hold one list.", text)
            return [item if isinstance(item, str) else json.dumps(item) for item in arrays[0]]
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        lines = lines[1:] if len(lines) > 1 and lines[0].endswith(":") else lines
        if len(lines) != 1:
            return lines
        lines[0] = _LEAD_IN.sub("", lines[0])
        items = (_ITEM_WITH_THOUSANDS if ", " in lines[0] else _ITEM).findall(lines[0])
        return [re.sub(r'^"(.*)"$', r"\1", item.strip()) for item in items if item.strip()]


class RegexParser(OutputParser[dict[str, str | None]]):
    """This parser returns the groups of a pattern's first match, as a dict.

    Args:
        pattern: The regular expression.
        output_keys: A key for each group. The default is the names of the groups.
        instructions: What to tell the model of the format.

    Raises:
        ConfigError: The pattern is invalid, or its groups have no keys.
    """

    def __init__(
        self,
        pattern: str | re.Pattern[str],
        output_keys: list[str] | None = None,
        *,
        instructions: str | None = None,
    ) -> None:
        try:
            self._pattern = re.compile(pattern)
        except re.error as error:
            raise ConfigError(f"{pattern!r} is no regular expression: {error}.") from error
        numbered = {key: number for number, key in enumerate(output_keys or (), 1)}
        self._groups = numbered or dict(self._pattern.groupindex)
        if not self._groups or (numbered and len(numbered) != self._pattern.groups):
            raise ConfigError("Name the pattern's groups, or give one of output_keys for each.")
        self._instructions = instructions

    def get_format_instructions(self) -> str:
        default = f"Your reply must match this regular expression: {self._pattern.pattern}"
        return self._instructions or default

    def parse(self, text: str) -> dict[str, str | None]:
        if not (found := self._pattern.search(text)):
            raise ParseError(f"{excerpt(text)} does not match {self._pattern.pattern}", text)
        return {key: found[number] for key, number in self._groups.items()}
