"""Read what was filled into a PDF's form or typed onto a page, which is no part of its text."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ragkit.loaders.pdf.objects import Box, enclose

_PASSWORD_FLAG = 1 << 13
_PUSH_BUTTON_FLAG = 1 << 16
_HIDDEN_FLAGS = 1 << 1 | 1 << 5  # hidden, and not shown on a screen
_CHECKBOX_STATES = {"Off": "", "On": "Yes"}


class Entry(NamedTuple):
    """A field's value, or text that was typed onto a page.

    Attributes:
        shown: What stands in its box, such as `Alice` or `☒`.
        named: The same for where no label is printed, such as `First name: Alice`. It may be empty.
        box: Its place, in the file's coordinates.
        is_hidden: Whether a viewer leaves it out.
    """

    shown: str
    named: str
    box: Box
    is_hidden: bool


def read_entries(page: Any) -> list[Entry]:
    """Return the tick boxes, the filled fields and the typed-on text of a pypdf page."""
    entries = []
    for reference in page.annotations or []:
        annotation = reference.get_object()
        kind = annotation.get("/Subtype") if isinstance(annotation, dict) else None
        if kind == "/FreeText":
            shown = named = _to_text(_resolve(annotation).get("/Contents"))
        elif kind == "/Widget":
            shown, named = _read_field(annotation)
        else:
            continue
        if shown:
            own = _resolve(annotation)
            x0, y0, x1, y1 = (float(side.get_object()) for side in own["/Rect"])
            is_hidden = bool(own.get("/F", 0) & _HIDDEN_FLAGS) or x0 == x1 or y0 == y1
            entries.append(Entry(shown, named, enclose([(x0, y0), (x1, y1)]), is_hidden))
    return entries


def _read_field(widget: Any) -> tuple[str, str]:
    """Return what a widget shows, and its value after its field's name."""
    field = _resolve(*reversed(list(_walk_to_root(widget))))
    if field.get("/Ff", 0) & (_PASSWORD_FLAG | _PUSH_BUTTON_FLAG):
        return "", ""
    shown = value = _read_value(field)
    if field.get("/FT") == "/Btn":
        # Of a group's buttons, which share one value, only the chosen one is in that state.
        is_ticked = bool(value) and field.get("/AS") != "/Off"
        shown, value = ("☒", value) if is_ticked else ("☐", "")
    label = _to_text(field.get("/TU") or field.get("/T", "")).rstrip(": ")
    return shown, f"{label}: {value}" if label and value else value


def _resolve(*nodes: Any) -> dict[str, Any]:
    """Merge dictionaries, each over those before it, and resolve their references."""
    return {key: node[key] for node in nodes for key in node}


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
    return " ".join(str(value).split()) if isinstance(value, str | int | float) else ""
