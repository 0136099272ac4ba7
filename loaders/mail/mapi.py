"""Read the properties of an Outlook item, its recipients and its attachments (MS-OXMSG)."""

import struct
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from ragkit.loaders.text.decoding import code_page_name, decode_label

Key = int | tuple[uuid.UUID, int]
"""A property's id, or the set and the number of a named property."""

_STRING, _CODE_PAGE_STRING, _BINARY, _OBJECT = 0x1F, 0x1E, 0x102, 0x0D
_MESSAGE_CODE_PAGE, _INTERNET_CODE_PAGE = 0x3FFD, 0x3FDE
_ATTACHED_DATA = 0x3701
_LAST_ANSI_CODE_PAGE = 1258
_FIRST_NAMED = 0x8000
_NAMES = "__nameid_version1.0"
# The bytes before the properties of the outermost item, an attached item, and any other part.
_ROOT_HEADER, _ITEM_HEADER, _PART_HEADER = 32, 24, 8
_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)


class Properties:
    """The properties in one storage of an open MSG file."""

    def __init__(
        self,
        container: Any,
        storage: Any = None,
        outer: "Properties | None" = None,
        header: int = _ROOT_HEADER,
    ) -> None:
        self._container = container
        self._path: list[str] = [*outer._path, storage.name] if outer else []
        self._children = {kid.name.upper(): kid for kid in (storage or container.root).kids}
        table = self._read("__properties_version1.0")[header:]
        entries = struct.iter_unpack("<HH4xQ", table[: len(table) // 16 * 16])
        self._numbers: dict[int, int] = {key: value for _, key, value in entries}
        self._named: dict[Key, int] = outer._named if outer else dict(self._read_names())
        page = self.integer(_MESSAGE_CODE_PAGE)
        self._page: int = page or (outer._page if outer else 0) or self._implied_code_page()

    def text(self, *keys: Key) -> str:
        """Return the first of these strings that is set."""
        for key in keys:
            wide = self._stream(key, _STRING).decode("utf-16-le", "replace")
            narrow = self._stream(key, _CODE_PAGE_STRING).rstrip(b"\0")
            if text := wide.rstrip("\0") or decode_label(narrow, code_page_name(self._page)):
                return text
        return ""

    def binary(self, key: Key) -> bytes:
        return self._stream(key, _BINARY)

    def integer(self, key: Key) -> int:
        return self._numbers.get(self._id(key), 0) & 0xFFFFFFFF

    def time(self, *keys: Key) -> datetime | None:
        """Return the first of these times that is set."""
        for ticks in filter(None, (self._numbers.get(self._id(key)) for key in keys)):
            with suppress(OverflowError):
                return _EPOCH + timedelta(microseconds=ticks // 10)
        return None

    def parts(self, kind: str) -> Iterator["Properties"]:
        """Yield each recipient for the kind `recip`, and each attachment for `attach`."""
        for name, storage in sorted(self._children.items()):
            if name.startswith(f"__{kind}_version1.0_#".upper()):
                yield Properties(self._container, storage, self, _PART_HEADER)

    def attached_item(self) -> "Properties | None":
        """Return the mail, the meeting or the contact that an attachment holds, if it does."""
        storage = self._children.get(_stream_name(_ATTACHED_DATA, _OBJECT).upper())
        if storage is None or not any(kid.name.startswith("__properties") for kid in storage.kids):
            return None
        return Properties(self._container, storage, self, _ITEM_HEADER)

    def _implied_code_page(self) -> int:
        """Return the code page in which the mail was sent, if strings can be stored in that."""
        page = self.integer(_INTERNET_CODE_PAGE)
        return page if page <= _LAST_ANSI_CODE_PAGE else 0

    def _id(self, key: Key) -> int:
        return key if isinstance(key, int) else self._named.get(key, 0)

    def _stream(self, key: Key, kind: int) -> bytes:
        return self._read(_stream_name(self._id(key), kind))

    def _read(self, *path: str) -> bytes:
        if path[0].upper() not in self._children or not self._container.exists(
            [*self._path, *path]
        ):
            return b""
        return bytes(self._container.openstream([*self._path, *path]).read())

    def _read_names(self) -> Iterator[tuple[Key, int]]:
        """Yield each named property with the id that it has in this file."""
        sets, entries = (self._read(_NAMES, _stream_name(key, _BINARY)) for key in (2, 3))
        for number, kind, index in struct.iter_unpack("<IHH", entries[: len(entries) // 8 * 8]):
            start = 16 * ((kind >> 1) - 3)  # The first two sets are not listed.
            if not kind & 1 and 0 <= start <= len(sets) - 16:
                yield (uuid.UUID(bytes_le=sets[start : start + 16]), number), _FIRST_NAMED + index


def _stream_name(key: int, kind: int) -> str:
    return f"__substg1.0_{key:04X}{kind:04X}"
