"""`vectors.faiss`: a line of JSON, with the stamp and a checksum, and then FAISS's own bytes.

Python does the reading and writing, as FAISS cannot open every path.
"""

import json
import mmap
import os
import zlib
from pathlib import Path

import numpy as np

from ragkit.core.files import atomic_write, file_version
from ragkit.indexes.local.checksums import crc32
from ragkit.indexes.local.vector_kinds import Base

_CAN_REPLACE_MAPPED = os.name != "nt"


def read(path: Path) -> Base | None:
    """None if it is missing or damaged. A compressed index is mapped, so processes share it."""
    import faiss

    try:
        with path.open("rb") as file:
            header, start = json.loads(file.readline(1000)), file.tell()
            if header["crc32"] != crc32(file):
                return None
            stamp = int(header["generation"]), str(header["token"])
            trained = None if header.get("trained") is None else int(header["trained"])
            if trained is not None and _CAN_REPLACE_MAPPED:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                content = np.frombuffer(mapped, np.uint8, offset=start)
                reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(content), len(content))
                index = faiss.read_index(reader)
                index.referenced_objects = [content]  # so that the map lives as long
            else:
                file.seek(start)
                index = faiss.deserialize_index(np.frombuffer(file.read(), np.uint8))
    except (OSError, ValueError, LookupError, TypeError, RuntimeError):
        return None
    is_exact = isinstance(index, faiss.IndexIDMap2)
    return Base(index, stamp, trained) if is_exact == (trained is None) else None


def version(path: Path) -> tuple[int, ...] | None:
    try:
        return file_version(path)
    except OSError:
        return None


def write(path: Path, base: Base) -> None:
    import faiss

    content = faiss.serialize_index(base.index).data
    generation, token = base.stamp
    header = {"generation": generation, "token": token, "trained": base.trained}
    _sweep(path)
    with atomic_write(path) as file:
        file.write(json.dumps(header | {"crc32": zlib.crc32(content)}).encode() + b"\n")
        file.write(content)


def delete(path: Path) -> None:
    path.unlink(missing_ok=True)
    _sweep(path)


def _sweep(path: Path) -> None:
    """Clear away what a killed write left."""
    for scratch in path.parent.glob(f"{path.name}.*.tmp"):
        scratch.unlink()
