"""Recover the HTML that Outlook wraps in the RTF of a mail's body (MS-OXRTFEX)."""

from collections.abc import Iterator

from ragkit.loaders.office.rtf_syntax import (
    CHARACTERS,
    Fonts,
    Group,
    Word,
    parse,
    without_stand_ins,
)

_HEADER_SIZE = 200  # The mark is among the first ten words.
_NOT_HTML = ("fonttbl", "colortbl", "stylesheet", "info", "pict", "listtext", "pntext")


def extract_html(data: bytes, source: str, warnings: list[str]) -> str:
    """Return the HTML in RTF, or nothing if the RTF was not made from any."""
    if not data.startswith(b"{") or b"\\fromhtml" not in data[:_HEADER_SIZE]:
        return ""
    root = parse(data, source, [])  # Exchange leaves groups open, though nothing is cut short.
    text = "".join(_read(root, Fonts(root, source, warnings), {}))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _read(group: Group, fonts: Fonts, settings: dict[str, int]) -> Iterator[str]:
    """Yield the tags, and the text that `\\htmlrtf` does not mark as being for RTF alone."""
    for item in without_stand_ins(group, settings):
        if isinstance(item, Group):
            if item.name == "htmltag":  # It is in the document's code page, whatever the font.
                yield from _read(item, fonts, settings | {"f": -1, "htmlrtf": 0})
            elif not (item.is_optional or item.name in _NOT_HTML):
                yield from _read(item, fonts, dict(settings))
        elif isinstance(item, Word) and item.name in ("htmlrtf", "f", "uc"):
            settings[item.name] = 1 if item.number is None else item.number
        elif settings.get("htmlrtf"):
            continue
        elif not isinstance(item, Word):
            yield fonts.decode(bytes(item), settings.get("f"))
        elif item.name == "u" and item.number is not None:
            yield chr(item.number & 0xFFFF)
        else:
            yield "\n" if item.name == "par" else CHARACTERS.get(item.name, "")
