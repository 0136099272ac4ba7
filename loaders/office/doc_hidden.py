"""Blank out the text that a Word 97-2003 file marks as hidden, since anydoc would read it."""

import io
import re
import struct
from collections.abc import Iterator
from itertools import pairwise

# Where the file's header locates the characters' formats and the pieces of text, as in MS-DOC.
_FORMATS, _PIECES = 0xFA, 0x1A2
_PAGE_SIZE = 512
_VANISH = 0x083C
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
        for first, last in list(_hidden_ranges(main, _section(main, table, _FORMATS))):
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


def _hidden_ranges(main: bytearray, listing: bytes) -> Iterator[tuple[int, int]]:
    count = len(listing) // 8
    for number in set(struct.unpack_from(f"<{count}I", listing, 4 * count + 4) if count else ()):
        page = main[number * _PAGE_SIZE : (number + 1) * _PAGE_SIZE]
        limits = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for span, half in zip(pairwise(limits), page[4 * len(limits) :], strict=False):
            if half and _is_hidden(page[2 * half + 1 :][: page[2 * half]]):
                yield span


def _is_hidden(settings: bytearray) -> bool:
    at = 0
    while at + 2 < len(settings):
        code, operand = struct.unpack_from("<HB", settings, at)
        if code == _VANISH:
            return bool(operand & 1)
        at += 2 + (_OPERAND_SIZES[code >> 13] or 1 + operand)
    return False
