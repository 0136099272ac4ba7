"""Reads what was filled into a PDF's form, which is no part of its pages' text."""

from collections.abc import Iterator
from typing import Any

_PASSWORD_FIELD = 1 << 13


def filled_values(page: Any) -> list[str]:
    """A line such as `First name: Alice` for each field of a pypdf page that has a value."""
    annotations = [each.get_object() for each in page.annotations or []]
    widgets = [it for it in annotations if isinstance(it, dict) and it.get("/Subtype") == "/Widget"]
    lines = {}  # by field, since one can have several widgets
    for widget in widgets:
        family = list(_with_parents(widget))
        field = {key: each[key] for each in reversed(family) for key in each}
        if (value := _value(field)) and not field.get("/Ff", 0) & _PASSWORD_FIELD:
            name = tuple(str(each["/T"]) for each in family if "/T" in each)
            label = _text(field.get("/TU") or field.get("/T", "")).rstrip(": ")
            lines[name, value] = f"{label}: {value}" if label else value
    return list(lines.values())


def _with_parents(field: Any) -> Iterator[Any]:
    seen = set()
    while isinstance(field, dict) and id(field) not in seen:
        seen.add(id(field))
        yield field
        field = field["/Parent"] if "/Parent" in field else None  # noqa: SIM401 (get() does not resolve)


def _value(field: dict[str, Any]) -> str:
    value = field.get("/V", "")
    options = [option.get_object() for option in field.get("/Opt", [])]
    if field.get("/FT") == "/Btn":
        state = _text(value).removeprefix("/")
        if state.isdecimal() and int(state) < len(options):
            return _text(options[int(state)])
        return "" if state == "Off" else "Yes" if state == "On" else state
    shown = {_text(pair[0]): _text(pair[-1]) for pair in options if isinstance(pair, list)}
    chosen = map(_text, value if isinstance(value, list) else [value])
    return ", ".join(shown.get(each, each) for each in chosen)


def _text(value: Any) -> str:
    from pypdf.generic import create_string_object

    if hasattr(value, "get_data"):  # a long value is a stream
        value = create_string_object(value.get_data())
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return str(value).strip() if isinstance(value, str | int | float) else ""
