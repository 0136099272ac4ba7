"""This template format fills `{name}` in one pass. Other braces, as those of JSON, are text."""

import re

from ragkit.core.errors import ConfigError
from ragkit.prompts.base import Values, format_value

_TOKEN = re.compile(
    r"\{\{|\{(?P<name>[^\W\d]\w*)(?::(?P<spec>[<>^+]?\d*[,_]?(?:\.\d+)?[dfegs%]?|%[^{}]+))?\}"
    r"|(?P<reach>\{[^\W\d]\w*(?:\.\w+|\[[^\]\n]*\]|![rsa])+\})|[{}]"
)


class FString:
    """In this parsed template, `{{` is one brace, and so is the `}}` that closes it."""

    def __init__(self, template: str) -> None:
        self._fields: list[tuple[str, str, str]] = []  # the text before, the name and its format
        text, position, opened = "", 0, list[str]()
        while found := _TOKEN.search(template, position):
            text, position = text + template[position : found.start()], found.end()
            if found["reach"]:
                raise ConfigError(
                    f"A template reaches into no value, as {found[0]} would. "
                    "Pass that part as a variable of its own, or double the braces."
                )
            if found["name"]:
                self._fields.append((text, found["name"], found["spec"] or ""))
                text = ""
            elif found[0] == "}":
                doubled = not opened or opened.pop() == "{{"
                if doubled and template.startswith("}", position):
                    position += 1
                text += "}"
            else:
                opened.append(found[0])
                text += "{"
        self._tail = text + template[position:]
        self.variables = [name for _, name, _ in self._fields]

    def fill(self, values: Values) -> str:
        parts = [
            text + (_formatted(name, values[name], spec) if spec else format_value(values[name]))
            for text, name, spec in self._fields
        ]
        return "".join(parts) + self._tail


def _formatted(name: str, value: object, spec: str) -> str:
    try:
        return format(value, spec)
    except (TypeError, ValueError) as error:
        raise ConfigError(
            f"The prompt's {{{name}:{spec}}} cannot show {value!r}: {error}."
        ) from error
