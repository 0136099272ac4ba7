"""Some things in a folder are not documents, and are skipped unless `.ragkitignore` says so."""

import os
import re
from collections.abc import Collection

from ragkit.core.documents import Document
from ragkit.system.sqlite import SIDE_FILE_SUFFIXES

CATALOGUE = "catalogue.sqlite"
PRIVATE_KEY = "a private key, or holds one"

_KEY_HEADER = r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_KEY_FILE = re.compile(
    rf"\s*(?:#.*\n\s*)*+(?:{_KEY_HEADER}|PuTTY-User-Key-File-\d|AGE-SECRET-KEY-1)"
)
# Within a text, the header may be only spoken of. So a key's own characters must follow.
_KEY_IN_TEXT = re.compile(rf"{_KEY_HEADER}.{{0,200}}?[A-Za-z0-9+/]{{60}}", re.S)
_INDEX_FILE = re.compile(
    r"(catalogue|chats)\.sqlite.*|(write|derived)\.(lock|holder)|keywords\.tantivy|vectors\.faiss.*"
)


def describe_package_folder(path: str) -> str:
    """Say what a folder is if it holds installed packages, or else return an empty string."""
    if os.path.basename(path) == "node_modules":  # noqa: PTH119 (a Path for each folder is slow)
        return "a folder of installed packages"
    marks = (f"{path}{os.sep}{name}" for name in ("pyvenv.cfg", "conda-meta"))
    return "a virtual environment" if any(map(os.path.lexists, marks)) else ""


def index_files(names: Collection[str]) -> set[str]:
    """Return those of a folder's names that belong to a ragkit index."""
    is_index = CATALOGUE in names and "write.lock" in names
    return set(filter(_INDEX_FILE.fullmatch, names)) if is_index else set()


def databases_in_use(names: Collection[str]) -> set[str]:
    """Return the SQLite databases among a folder's names that are open, with their side files."""
    sides = {name for name in names if name.endswith(SIDE_FILE_SUFFIXES)}
    pairs = ((side, side.rpartition("-")[0]) for side in sides)
    return {name for pair in pairs if "." in pair[1] and pair[1] in names for name in pair}


def is_private_key(document: Document) -> bool:
    """Tell whether a document is a private key, or a plain text or JSON file that holds one."""
    if _KEY_FILE.match(document.text):
        return True
    is_plain = document.metadata.get("format") in ("text", "json")
    return is_plain and _KEY_IN_TEXT.search(document.text) is not None


def skipped_message(source: str, what: str) -> str:
    return f"{source} is {what}. To index it anyway, add the line !{source} to .ragkitignore."


def kept_message(source: str, what: str) -> str:
    return (
        f"{source} is {what}, and the index still holds it. To remove it, list it in "
        ".ragkitignore, and then sync and compact."
    )
