"""Verifies the checksums in tantivy's files. tantivy writes them, but does not read them."""

import json
import os
from pathlib import Path

from ragkit.indexes.local.checksums import crc32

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
    with path.open("rb") as file:
        footer_end = file.seek(-8, os.SEEK_END)
        body_end = file.seek(footer_end - int.from_bytes(file.read(4), "little"))
        footer = json.loads(file.read(footer_end - body_end))
        file.seek(0)
        return bool(footer["crc"] == crc32(file, body_end))
