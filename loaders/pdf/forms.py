"""Read the values that were filled into a PDF's form, which are no part of its pages' text."""

from collections.abc import Iterator
from typing import Any

_PASSWORD_FLAG = 1 << 13
_CHECKBOX_STATES = {"Off": "", "On": "Yes"}


def read_field_values(page: Any) -> list[str]:
    """Return a line such as `First name: Alice` for each field of a pypdf page that has a value."""
    lines = {}  # They are keyed by field, since one field can have several widgets.
    for reference in page.annotations or []:
        widget = reference.get_object()
        if not isinstance(widget, dict) or widget.get("/Subtype") != "/Widget":
            continue
        nodes = list(_walk_to_root(widget))
        field = {key: node[key] for node in reversed(nodes) for key in node}
        value = _read_value(field)
        if value and not field.get("/Ff", 0) & _PASSWORD_FLAG:
            name = tuple(str(node["/T"]) for node in nodes if "/T" in node)
            label = _to_text(field.get("/TU") or field.get("/T", "")).rstrip(": ")
            lines[name, value] = f"{label}: {value}" if label else value
    return list(lines.values())


def _walk_to_root(field: Any) -> Iterator[Any]:
    """Yield a field and its ancestors, from which it inherits its entries."""
    seen = set()
    while isinstance(field, dict) and id(field) not in seen:
        seen.add(id(field))
        yield field
        if "/Parent" not in field:
            return
        field = field["/Parent"]  # Unlike get(), this resolves a reference.


def _read_value(field: dict[str, Any]) -> str:
    """Return a field's value as the form displays it."""
    value = field.get("/V", "")
    options = [option.get_object() for option in field.get("/Opt", [])]
    if field.get("/FT") == "/Btn":
        state = _to_text(value).removeprefix("/")
        if state.isdecimal() and int(state) < len(options):
            return _to_text(options[int(state)])
        return _CHECKBOX_STATES.get(state, state)
    labels = {_to_text(pair[0]): _to_text(pair[-1]) for pair in options if isinstance(pair, list)}
    choices = map(_to_text, value if isinstance(value, list) else [value])
    return ", ".join(labels.get(choice, choice) for choice in choices)


def _to_text(value: Any) -> str:
    from pypdf.generic import create_string_object

    if hasattr(value, "get_data"):  # A long value is a stream.
        value = create_string_object(value.get_data())
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return str(value).strip() if isinstance(value, str | int | float) else ""
