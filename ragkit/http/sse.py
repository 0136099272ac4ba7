"""This module splits a stream of bytes into lines, and parses lines as server-sent events."""

from collections.abc import Iterable, Iterator


def split_lines(blocks: Iterable[bytes]) -> Iterator[str]:
    """Split at CR, LF or both. httpx would also split at U+2028, which JSON may hold raw."""
    rest, after_cr = b"", False
    for block in filter(None, blocks):
        whole = (rest + (block.removeprefix(b"\n") if after_cr else block)).splitlines(True)
        rest = whole.pop() if whole and not whole[-1].endswith((b"\r", b"\n")) else b""
        after_cr = block.endswith(b"\r")
        for line in whole:
            yield line.rstrip(b"\r\n").decode("utf-8-sig")
    if rest:
        yield rest.decode("utf-8-sig")


def parse_events(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the name and data of each event. A comment is yielded as a `ping` event."""
    name, data = "", list[str]()
    for line in lines:
        field, _, value = line.partition(":")
        if not line:
            if data:
                yield name, "\n".join(data)
            name, data = "", []
        elif not field:
            yield "ping", ""
        elif field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value.removeprefix(" "))
    if data:
        yield name, "\n".join(data)
