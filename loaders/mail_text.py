"""Decodes the headers and bodies of mail, in whatever character sets they come."""

import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32

from ragkit.core.errors import LoadError
from ragkit.loaders.text.decoding import decode

_WORD = r"=\?[^?\s]+\?[bq]\?[^?]*\?="
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD})*", re.I | re.ASCII)


class Lenient(Compat32):
    """Leaves headers as text. The newer policies parse them, and raise on many a real address."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        if not value.isascii():
            value = _header_text(value.encode("utf-8", "surrogateescape"), None)
        return " ".join(value.split())


def header(message: Message, name: str) -> str:
    return ", ".join(words(value) for value in message.get_all(name, []) if value)


def words(value: str) -> str:
    """With its `=?charset?...?=` words decoded. A character may be split between two of them."""

    def decoded(run: re.Match[str]) -> str:
        with suppress(HeaderParseError, ValueError):
            return "".join(
                _header_text(piece, charset) if isinstance(piece, bytes) else piece
                for piece, charset in decode_header(run[0])
            )
        return run[0]

    return " ".join(_ENCODED_WORDS.sub(decoded, value).split())


def unflowed(text: str, *, delete_space: bool) -> str:
    """In `format=flowed`, a line that ends in a space goes on in the next of its quoting depth."""
    lines: list[list[str]] = []
    open_at = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        content = line[depth:].removeprefix(" ")
        if open_at != depth:
            lines.append([">" * depth + " " * bool(depth)])
        open_at = depth if content.endswith(" ") and content != "-- " else None
        lines[-1].append(content[:-1] if delete_space and open_at is not None else content)
    return "\n".join(map("".join, lines))


def _header_text(data: bytes, charset: str | None) -> str:
    try:
        return decode(data, "A header", charset).text
    except LoadError:
        return data.decode(errors="replace")
