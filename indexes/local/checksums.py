"""The checksum of a file that may be larger than memory should hold."""

import sys
import zlib
from typing import BinaryIO

_BLOCK = 1 << 18


def crc32(file: BinaryIO, size: int = sys.maxsize) -> int:
    """Of the next `size` bytes, or of all that are left."""
    checksum = 0
    while size > 0 and (block := file.read(min(size, _BLOCK))):
        checksum, size = zlib.crc32(block, checksum), size - len(block)
    return checksum
