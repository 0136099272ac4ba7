"""Blank out the text that a Word 97-2003 file marks as hidden, since anydoc would read it."""

import io
import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

# Where the file's header locates its styles, formats and pieces of text, as in MS-DOC.
_STYLES, _RUNS, _PARAGRAPHS, _PIECES = 0xA2, 0xFA, 0x102, 0x1A2
_PAGE_SIZE = 512
_VANISH, _CHARACTER_STYLE = 0x083C, 0x4A30
_AS_STYLE = 0x80  # This value of a switch keeps the style's, and the next turns it over.
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)  # by a setting's top three bits. 0 means that it varies.
_IS_NARROW = 1 << 30
_PRINTED = re.compile(r"[^\0-\x1f]")  # The others mark paragraphs, cells and fields.
_OPTIONAL_HYPHEN = "\x1f"


def blank_hidden_text(data: bytes) -> tuple[bytes, str]:
    """Return the file with its hidden characters made ones that never show, and their text."""
    import olefile

    with olefile.OleFileIO(file := io.BytesIO(data), write_mode=True) as container:
        main = bytearray(container.openstream("WordDocument").read())
        table = container.openstream("1Table" if main[11] & 0x02 else "0Table").read()
        pieces, hidden = list(_pieces(_section(main, table, _PIECES))), []
        for first, last in list(_hidden_ranges(main, table)):
            for start, end, encoding in pieces:
                if (start := max(start, first)) < (end := min(end, last)):
                    text = main[start:end].decode(encoding, "replace")
                    blank = _PRINTED.sub(_OPTIONAL_HYPHEN, text).ljust(
                        end - start, _OPTIONAL_HYPHEN
                    )
                    main[start:end] = blank.encode(encoding)[: end - start]
                    hidden.append(text)
        if hidden:
            container.write_stream("WordDocument", bytes(main))
        return file.getvalue(), " ".join(hidden)


def _section(main: bytearray, table: bytes, at: int) -> bytes:
    start, size = struct.unpack_from("<II", main, at)
    return table[start : start + size]


def _pieces(listing: bytes) -> Iterator[tuple[int, int, str]]:
    """Yield where each piece of the text starts and ends in the main stream, and its encoding."""
    at = 0
    while listing[at] == 1:  # formats, which come before the pieces
        at += 3 + struct.unpack_from("<H", listing, at + 1)[0]
    count = struct.unpack_from("<I", listing, at + 1)[0] // 12
    limits = struct.unpack_from(f"<{count + 1}I", listing, at + 5)
    for index, (first, last) in enumerate(pairwise(limits)):
        (start,) = struct.unpack_from("<2xI", listing, at + 9 + 4 * count + 8 * index)
        if start & _IS_NARROW:
            start = (start ^ _IS_NARROW) // 2
            yield start, start + last - first, "latin-1"
        else:
            yield start, start + 2 * (last - first), "utf-16-le"


def _hidden_ranges(main: bytearray, table: bytes) -> Iterator[tuple[int, int]]:
    """Yield the ranges that a paragraph's style, a run's style or a run itself hides."""
    styles = _read_styles(_section(main, table, _STYLES))

    def switches(style: int) -> list[int]:
        chain: dict[int, int] = {}
        while style in styles and style not in chain:
            chain[style], style = styles[style]
        return list(reversed(chain.values()))

    paragraphs = {0: 0}  # the style by the start
    for start, _, entry in _formats(main, _section(main, table, _PARAGRAPHS), 13):
        paragraphs[start] = int.from_bytes(entry[1:3] if any(entry[:1]) else entry[2:4], "little")
    starts = sorted(paragraphs)
    for first, last, entry in _formats(main, _section(main, table, _RUNS), 1):
        own = _read_settings(entry[1:][: sum(entry[:1])])
        inner = [*switches(own.get(_CHARACTER_STYLE, -1)), own.get(_VANISH, _AS_STYLE)]
        within = starts[bisect_right(starts, first) - 1 : bisect_right(starts, last - 1)]
        for start, end in pairwise([*within, last]):
            is_hidden = 0
            for switch in (*switches(paragraphs[start]), *inner):
                is_hidden = switch if switch < _AS_STYLE else is_hidden ^ (switch & 1)
            if is_hidden:
                yield max(start, first), end


def _formats(main: bytearray, listing: bytes, step: int) -> Iterator[tuple[int, int, bytes]]:
    """Yield each run's or paragraph's range, and the bytes that begin with its format."""
    count = len(listing) // 8
    for number in set(struct.unpack_from(f"<{count}I", listing, 4 * count + 4) if count else ()):
        page = bytes(main[number * _PAGE_SIZE : (number + 1) * _PAGE_SIZE])
        limits = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for span, half in zip(pairwise(limits), page[4 * len(limits) :: step], strict=False):
            yield *span, page[2 * half :] if half else b""


def _read_styles(sheet: bytes) -> dict[int, tuple[int, int]]:
    """Return each style's switch for hiding, and the style that it is based on."""
    size, count, head = struct.unpack_from("<3H", sheet) if sheet else (0, 0, 0)
    styles, rest = {}, sheet[2 + size :]
    for index in range(count):
        style, rest = _take_counted(rest)
        if style and (kind := style[2] & 0xF) in (1, 2):  # of paragraphs, and of characters
            base, name_length = struct.unpack_from(f"<2xH{head - 4}xH", style)
            settings, more = _take_counted(style[head + 2 * name_length + 4 :])
            settings = _take_counted(more)[0] if kind == 1 else settings
            styles[index] = _read_settings(settings).get(_VANISH, _AS_STYLE), base >> 4
    return styles


def _take_counted(data: bytes) -> tuple[bytes, bytes]:
    """Return the bytes that the first two count, and those from the next even place on."""
    size = int.from_bytes(data[:2], "little")
    return data[2 : 2 + size], data[2 + size + size % 2 :]


def _read_settings(data: bytes) -> dict[int, int]:
    at, settings = 0, {}
    while at + 2 < len(data):
        code, operand = struct.unpack_from("<HB", data, at)
        size = _OPERAND_SIZES[code >> 13] or 1 + operand
        settings[code] = int.from_bytes(data[at + 2 : at + 2 + size], "little")
        at += 2 + size
    return settings
