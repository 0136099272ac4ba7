"""Call PDFium quickly, where it is asked about each of a page's objects or letters."""

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any

_BATCH = 256
_RECORD = 16  # In bytes: four floats, or four integers.
# Only the thread that holds PDFium's lock uses these.
_buffer = ctypes.create_string_buffer(_BATCH * _RECORD)
_bytes = memoryview(_buffer)
_fields = [
    [ctypes.byref(_buffer, at) for at in range(4 * field, len(_buffer), _RECORD)]
    for field in range(4)
]


@functools.cache
def unchecked(name: str) -> Callable[..., Any]:
    """Return a function of PDFium's that does not check its arguments, and so is 3 times as fast.

    It takes PDFium's handles and ctypes values, and a plain integer only where C has an `int`.
    """
    import pypdfium2.raw

    function = getattr(pypdfium2.raw, name)
    return ctypes.cast(function, ctypes.PYFUNCTYPE(function.restype))


def read_records(
    function: Callable[..., Any], keys: Sequence[Any], layout: str = "4f", pointers: int = 4
) -> list[Any]:
    """Call a function for each key, and return the four numbers that it wrote, or zeros.

    Args:
        function: Takes a key and then `pointers` pointers: one for each number, or one for all.
        keys: Such as objects, or the indexes of letters.
        layout: The numbers' format, as `struct` has it.
        pointers: 4 or 1.
    """
    records: list[Any] = []
    for start in range(0, len(keys), _BATCH):
        written = list(map(function, keys[start : start + _BATCH], *_fields[:pointers]))
        batch = list(struct.iter_unpack(layout, _bytes[: _RECORD * len(written)]))
        if not all(written):
            batch = [it if ok else (0, 0, 0, 0) for it, ok in zip(batch, written, strict=True)]
        records += batch
    return records
