"""RTF is parsed into groups of control words and bytes, which are decoded by their font."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ragkit.loaders import limits
from ragkit.loaders.office.numbering import is_symbolic, symbol
from ragkit.loaders.text.decoding import code_page_name

CHARACTERS = {
    "tab": "\t", "line": "\n", "~": "\xa0", "_": "-", "emdash": "—", "endash": "–", "bullet": "•",
    "lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”",
    "emspace": " ", "enspace": " ", "qmspace": " ", "zwj": "\u200d", "zwnj": "\u200c",
}  # fmt: skip
_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?[0-9]{1,10})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}]+)", re.S
)
_SYMBOL_FIELD = re.compile(r'SYMBOL ([0-9]{1,5}) +\\f "([^"]*)"')
_CODE_PAGES = {
    0: 1252, 77: 10000, 78: 932, 79: 949, 80: 936, 81: 950, 89: 10007, 128: 932, 129: 949,
    130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255, 178: 1256,
    186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850,
}  # fmt: skip
_NAMED_CODE_PAGES = {"mac": 10000, "pc": 437, "pca": 850}
_CHANNELS = ("red", "green", "blue")
_MAX_STYLE_DEPTH = 12


class Word(NamedTuple):
    name: str
    number: int | None = None


@dataclass
class Group:
    items: list["Word | bytearray | Group"] = field(default_factory=list)

    @property
    def name(self) -> str:
        """This is the group's first control word, which tells what it holds."""
        words = (item.name for item in self.items[:2] if isinstance(item, Word))
        opens_with_word = self.items and isinstance(self.items[0], Word)
        return next((word for word in words if word != "*"), "") if opens_with_word else ""

    @property
    def is_optional(self) -> bool:
        """This is true if a reader that does not know the group is to skip it."""
        return self.items[:1] == [Word("*")]

    def words(self) -> dict[str, int | None]:
        """Return the first number of each of the group's control words."""
        return dict(item for item in reversed(self.items) if isinstance(item, Word))

    def raw(self) -> bytes:
        return b"".join(item for item in self.items if isinstance(item, bytearray))

    def find(self, *names: str) -> Iterator["Group"]:
        """Yield the nearest groups with these names, at any depth."""
        for item in self.items:
            if isinstance(item, Group):
                yield from [item] if item.name in names else item.find(*names)


def parse(data: bytes, source: str, warnings: list[str]) -> Group:
    allowed, root = limits.current_options().limits, Group()
    stack, at, last_paragraph = [root], data.index(b"{") + 1, data.rfind(b"\\par")
    while token := _TOKEN.search(data, at):
        word, digits, hexadecimal, sign, brace, text = token.groups()
        at, items = token.end(), stack[-1].items
        if word == b"bin":
            at += max(int(digits or 0), 0)
        elif word:
            items.append(Word(word.decode(), int(digits) if digits else None))
        elif brace == b"{":
            items.append(group := Group())
            stack.append(group)
            if len(stack) > allowed.depth:
                raise allowed.exceeded(source, "depth")
        elif brace and len(stack) > 1:
            stack.pop()
        elif brace:
            if at > last_paragraph:  # or else it is a brace too many, and the text goes on
                return root
        elif sign and sign not in b"\\{}":
            items.append(Word("par" if sign in b"\r\n" else sign.decode("latin-1")))
        else:
            raw = (
                bytes([int(hexadecimal, 16)])
                if hexadecimal
                else sign or text.translate(None, b"\r\n\0")
            )
            # Bytes stay together, since one character may be written as two escapes.
            if items and isinstance(items[-1], bytearray):
                items[-1].extend(raw)
            elif raw:
                items.append(bytearray(raw))
    warnings.append(f"{source} is cut short, so its end may be missing.")
    return root


def without_stand_ins(
    group: Group, settings: Mapping[str, int]
) -> Iterator[Word | bytearray | Group]:
    """Yield a group's items, but for the characters that follow `\\u` for old readers.

    `settings["uc"]` is how many those are, and the caller keeps it up to date.
    """
    to_skip = 0
    for item in group.items:
        if isinstance(item, bytearray):
            yield item[to_skip:]
            to_skip = max(to_skip - len(item), 0)
        elif to_skip and isinstance(item, Word) and item.name in CHARACTERS:
            to_skip -= 1
        else:
            yield item
            is_unicode = isinstance(item, Word) and item.name == "u" and item.number is not None
            to_skip = max(settings.get("uc", 1), 0) if is_unicode else 0


def field_code(group: Group) -> str:
    """Return a field's instruction, such as `HYPERLINK "https://example.org"`."""
    parts = (item for code in group.find("fldinst") for item in (code, *code.items))
    return b"".join(item.raw() for item in parts if isinstance(item, Group)).decode("latin-1")


def symbol_field(group: Group) -> str:
    """Return the character of a SYMBOL field, for which Word stores no result."""
    found = _SYMBOL_FIELD.search(field_code(group))
    return symbol(int(found[1]), found[2]) if found else ""


def read_colours(root: Group) -> dict[int, str]:
    """Return the document's colours by their numbers. The automatic one is ""."""
    colours: list[str] = []
    parts: dict[str, int] = {}
    for item in next(root.find("colortbl"), Group()).items:
        if isinstance(item, Word) and item.name in _CHANNELS:
            parts[item.name] = item.number or 0
        for _ in range(item.count(b";") if isinstance(item, bytearray) else 0):
            colours.append("".join(f"{parts.pop(it):02x}" for it in _CHANNELS if it in parts))
    return dict(enumerate(colours))


def find_styles_with(root: Group, names: Sequence[str]) -> set[int | None]:
    """Return the numbers of the styles that set one of these, or are based on one that does."""
    sheet = next(root.find("stylesheet"), Group())
    words = (it.words() for it in sheet.items if isinstance(it, Group))
    styles = [(it.get("s") or it.get("cs") or it.get("ts") or 0, it) for it in words]
    found: set[int | None] = {key for key, it in styles if any(it.get(n, 0) != 0 for n in names)}
    for _ in range(_MAX_STYLE_DEPTH):
        found |= {key for key, it in styles if it.get("sbasedon") in found}
    return found


class Fonts:
    """This decodes text by its font's character set, or else by the document's code page."""

    def __init__(self, root: Group, source: str, warnings: list[str]) -> None:
        self._source, self._warnings = source, warnings
        words = root.words()
        named = (page for name, page in _NAMED_CODE_PAGES.items() if name in words)
        self._code_page = words.get("ansicpg") or next(named, 1252)
        self._default = words.get("deff") or 0
        self._pages: dict[int | None, int | None] = {}
        self._names: dict[int | None, str] = {}
        for table in root.find("fonttbl"):
            self._read(table, None)

    def name(self, font: int | None) -> str:
        return self._names.get(self._default if font is None else font, "").split(";")[0].strip()

    def decode(self, raw: bytes, font: int | None) -> str:
        if is_symbolic(name := self.name(font)):
            return "".join(symbol(code, name) for code in raw)
        page = self._pages.get(self._default if font is None else font) or self._code_page
        try:
            text = codecs.decode(raw, code_page_name(page), "replace")
        except LookupError:
            text = raw.decode("ascii", "replace")
        warning = f"Some text of {self._source} is not in code page {page}, and is read as \ufffd."
        if "\ufffd" in text and warning not in self._warnings:
            self._warnings.append(warning)
        return text

    def _read(self, table: Group, font: int | None) -> None:
        for item in table.items:
            match item:
                case Group() if not item.is_optional:
                    self._read(item, font)
                case Word("f", number):
                    font = number
                case Word("fcharset", int(charset)):
                    self._pages[font] = _CODE_PAGES.get(charset)
                case Word("cpg", page):
                    self._pages[font] = page
                case bytearray():
                    self._names[font] = self._names.get(font, "") + item.decode("latin-1")
