"""Blank out the text that is hidden in a Word 97-2003 file, since anydoc would read it."""

import io
import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from ragkit.loaders.colours import UNKNOWN, WHITE, blends_in, is_tiny

_Settings = dict[int, int]

# Where the file's header locates its styles, formats and pieces of text, as in MS-DOC.
_STYLES, _RUNS, _PARAGRAPHS, _PIECES = 0xA2, 0xFA, 0x102, 0x1A2
_BODY_LENGTH, _SHAPES, _HEADER_SHAPES, _DRAWINGS = 0x4C, 0x1DA, 0x1E2, 0x22A
_PAGE_SIZE = 512
_VANISH, _CHARACTER_STYLE, _SIZE = 0x083C, 0x4A30, 0x4A43
_INK, _OLD_INK, _HIGHLIGHT = 0x6870, 0x2A42, 0x2A0C
_RUN_SHADE, _OLD_RUN_SHADE, _SHADE, _OLD_SHADE = 0xCA71, 0x4866, 0xC64D, 0x442D
_IN_TABLE = 0x2416
_EFFECTS = (0x0838, 0x0839, 0x0854, 0x0858)  # outline, shadow, imprint and emboss
_ELSEWHERE = {0x261B, 0x8418, 0x8419, 0x6646}  # a frame's place, and settings in another stream
_NUMBERED_COLOURS = {0: "", 1: "000000", 8: WHITE}
_WRAPS = (1, 2, 4)  # Text keeps off a shape with one of these.
# The record of the shape that is the page's background, and then a fill among its settings.
_PAGE_BACKGROUND = re.compile(
    rb"\x0a\xf0\x08\0\0\0.{5}[\x04-\x07\x0c-\x0f].{10}(?:.{6}){0,30}[\x80\x81]\x01", re.S
)
_AS_STYLE = 0x80  # This value of a switch keeps the style's, and the next turns it over.
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)  # by a setting's top three bits. 0 means that it varies.
_IS_NARROW = 1 << 30
_FAST_SAVED = 0x04  # Such a file has later changes of format elsewhere.
_PRINTED = re.compile(r"[^\0-\x1f]")  # The others mark paragraphs, cells and fields.
_OPTIONAL_HYPHEN = "\x1f"


def blank_hidden_text(data: bytes) -> tuple[bytes, str]:
    """Return the file with its hidden characters made ones that never show, and their text."""
    import olefile

    with olefile.OleFileIO(file := io.BytesIO(data), write_mode=True) as container:
        main = bytearray(container.openstream("WordDocument").read())
        table = container.openstream("1Table" if main[11] & 0x02 else "0Table").read()
        pieces, hidden = list(_pieces(_section(main, table, _PIECES))), []
        for first, last, gap in list(_hidden_ranges(main, table)):
            for start, end, encoding in pieces:
                if (start := max(start, first)) < (end := min(end, last)):
                    text = main[start:end].decode(encoding, "replace")
                    blank = _PRINTED.sub(_OPTIONAL_HYPHEN, text).replace(_OPTIONAL_HYPHEN, gap, 1)
                    blank = blank.ljust(end - start, _OPTIONAL_HYPHEN)
                    main[start:end] = blank.encode(encoding)[: end - start]
                    hidden.append(text)
        if hidden:
            container.write_stream("WordDocument", bytes(main))
        return file.getvalue(), " ".join(hidden)


def _section(main: bytearray, table: bytes, at: int) -> bytes:
    start, size = struct.unpack_from("<II", main, at)
    return table[start : start + size]


def _pieces(listing: bytes, length: int = 1 << 32) -> Iterator[tuple[int, int, str]]:
    """Yield each piece's range in the main stream and its encoding, up to a `length` of text."""
    at = 0
    while listing[at] == 1:  # formats, which come before the pieces
        at += 3 + struct.unpack_from("<H", listing, at + 1)[0]
    count = struct.unpack_from("<I", listing, at + 1)[0] // 12
    limits = struct.unpack_from(f"<{count + 1}I", listing, at + 5)
    for index, (first, last) in enumerate(pairwise(limits)):
        if first >= (last := min(last, length)):
            continue
        (start,) = struct.unpack_from("<2xI", listing, at + 9 + 4 * count + 8 * index)
        if start & _IS_NARROW:
            start = (start ^ _IS_NARROW) // 2
            yield start, start + last - first, "latin-1"
        else:
            yield start, start + 2 * (last - first), "utf-16-le"


def _hidden_ranges(main: bytearray, table: bytes) -> Iterator[tuple[int, int, str]]:
    """Yield the ranges that their settings or styles hide, each with the gap that it leaves."""
    styles, page = _read_styles(_section(main, table, _STYLES)), _page_colour(main, table)
    body = _pieces(_section(main, table, _PIECES), *struct.unpack_from("<I", main, _BODY_LENGTH))
    body_end = max((end for _, end, _ in body), default=0)  # Headers and text boxes follow.

    def inherited(style: int) -> list[_Settings]:
        chain: dict[int, _Settings] = {}
        while style in styles and style not in chain:
            chain[style], style = styles[style]
        return list(reversed(chain.values()))

    paragraphs: dict[int, list[_Settings]] = {0: []}  # by the start
    for start, _, entry in _formats(main, _section(main, table, _PARAGRAPHS), 13):
        own = entry[1 : 2 * entry[0]] if any(entry[:1]) else entry[2:][: 2 * sum(entry[1:2])]
        paragraphs[start] = [*inherited(int.from_bytes(own[:2], "little")), _read_settings(own[2:])]
    starts = sorted(paragraphs)
    for first, last, entry in _formats(main, _section(main, table, _RUNS), 1):
        run = _read_settings(entry[1:][: sum(entry[:1])])
        inner = [*inherited(run.get(_CHARACTER_STYLE, -1)), run]
        within = starts[bisect_right(starts, first) - 1 : bisect_right(starts, last - 1)]
        for start, end in pairwise([*within, last]):
            is_hidden, layers = 0, [*paragraphs[start], *inner]
            for switch in (layer.get(_VANISH, _AS_STYLE) for layer in layers):
                is_hidden = switch if switch < _AS_STYLE else is_hidden ^ (switch & 1)
            is_judged = max(start, first) < body_end and not main[10] & _FAST_SAVED
            if is_hidden or (is_judged and _is_unseen(layers, page)):
                yield max(start, first), end, _OPTIONAL_HYPHEN if is_hidden else " "


def _is_unseen(layers: list[_Settings], page: str) -> bool:
    """Tell whether text is tiny, or surely has the colour of its ground. Later layers hold."""
    look: _Settings = {}
    for layer in layers:
        if _OLD_INK in layer:
            look.pop(_INK, None)
        look |= layer
    ink = _colour(look[_INK]) if _INK in look else _NUMBERED_COLOURS.get(look.get(_OLD_INK, 0))
    ground = (
        _NUMBERED_COLOURS.get(look.get(_HIGHLIGHT, 0), UNKNOWN)
        or _shade(look, _RUN_SHADE, _OLD_RUN_SHADE)
        or _shade(look, _SHADE, _OLD_SHADE)
        or (UNKNOWN if look.get(_IN_TABLE) or look.keys() & _ELSEWHERE else page)
    )
    has_effect = any(map(look.get, _EFFECTS))
    return is_tiny(look.get(_SIZE, 0) / 2) or (not has_effect and blends_in(ink or "", ground))


def _colour(value: int) -> str:
    """Return the colour of four bytes, or "" if the last marks it as automatic."""
    return "" if value >> 24 & 0xFF else (value & 0xFFFFFF).to_bytes(3, "little").hex()


def _shade(look: _Settings, code: int, old_code: int) -> str:
    """Return the colour of a shading, or "" if it is clear. That of a pattern is unknown."""
    if code in look:  # a length, the colours of the pattern and the ground, and the pattern
        return UNKNOWN if look[code] >> 72 else _colour(look[code] >> 40)
    return "" if look.get(old_code, 0) in (0, 0xFFFF) else UNKNOWN


def _page_colour(main: bytearray, table: bytes) -> str:
    """Return white, unless the page has a colour or a shape that text may stand on."""
    for listing in (_section(main, table, at) for at in (_SHAPES, _HEADER_SHAPES)):
        shapes = listing[len(listing) // 30 * 4 + 4 :]  # After their places, each has 26 bytes.
        if any(flags >> 5 not in _WRAPS for flags in shapes[20::26]):
            return UNKNOWN
    return UNKNOWN if _PAGE_BACKGROUND.search(_section(main, table, _DRAWINGS)) else WHITE


def _formats(main: bytearray, listing: bytes, step: int) -> Iterator[tuple[int, int, bytes]]:
    """Yield each run's or paragraph's range, and the bytes that begin with its format."""
    count = len(listing) // 8
    for number in set(struct.unpack_from(f"<{count}I", listing, 4 * count + 4) if count else ()):
        page = bytes(main[number * _PAGE_SIZE : (number + 1) * _PAGE_SIZE])
        limits = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for span, half in zip(pairwise(limits), page[4 * len(limits) :: step], strict=False):
            yield *span, page[2 * half :] if half else b""


def _read_styles(sheet: bytes) -> dict[int, tuple[_Settings, int]]:
    """Return each style's settings, and the style that it is based on."""
    size, count, head = struct.unpack_from("<3H", sheet) if sheet else (0, 0, 0)
    styles, rest = {}, sheet[2 + size :]
    for index in range(count):
        style, rest = _take_counted(rest)
        if style and (kind := style[2] & 0xF) in (1, 2):  # of paragraphs, and of characters
            base, name_length = struct.unpack_from(f"<2xH{head - 4}xH", style)
            first, more = _take_counted(style[head + 2 * name_length + 4 :])
            parts = (first[2:], _take_counted(more)[0]) if kind == 1 else (b"", first)
            styles[index] = _read_settings(parts[0]) | _read_settings(parts[1]), base >> 4
    return styles


def _take_counted(data: bytes) -> tuple[bytes, bytes]:
    """Return the bytes that the first two count, and those from the next even place on."""
    size = int.from_bytes(data[:2], "little")
    return data[2 : 2 + size], data[2 + size + size % 2 :]


def _read_settings(data: bytes) -> _Settings:
    at, settings = 0, {}
    while at + 2 < len(data):
        code, operand = struct.unpack_from("<HB", data, at)
        size = _OPERAND_SIZES[code >> 13] or 1 + operand
        settings[code] = int.from_bytes(data[at + 2 : at + 2 + size], "little")
        at += 2 + size
    return settings
