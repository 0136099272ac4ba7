"""Verifies the checksums in tantivy's files. tantivy writes them, but does not read them."""

import json
import zlib
from pathlib import Path

META = "meta.json"
_PARTS = ("idx", "pos", "term", "store", "fast", "fieldnorm")


def committed_files(folder: Path) -> set[Path]:
    """Those of the last commit, which never change. A killed writer leaves others, half written."""
    files: set[Path] = set()
    for segment in json.loads((folder / META).read_bytes())["segments"]:
        name = segment["segment_id"].replace("-", "")
        deletes = [f"{segment['deletes']['opstamp']}.del"] if segment.get("deletes") else []
        files.update(folder / Path(f"{name}.{part}").name for part in (*_PARTS, *deletes))
    return files


def is_intact(path: Path) -> bool:
    """A file ends in a JSON footer, that footer's length, and four bytes that mark the format."""
    content = memoryview(path.read_bytes())
    body_end = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    return bool(json.loads(bytes(content[body_end:-8]))["crc"] == zlib.crc32(content[:body_end]))
