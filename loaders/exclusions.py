"""Some things in a folder are not documents, and are skipped unless `.ragkitignore` says so."""

import os
import re
from collections.abc import Collection

from ragkit.system.sqlite import SIDE_FILE_SUFFIXES

CATALOGUE = "catalogue.sqlite"
PACKAGES = "node_modules"
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

_INDEX_FILE = re.compile(
    r"(catalogue|chats)\.sqlite.*|(write|derived)\.(lock|holder)|keywords\.tantivy|vectors\.faiss.*"
)


def describe_package_folder(path: str) -> str:
    """Say what a folder is if it holds installed packages, or else return an empty string."""
    if os.path.basename(path) == PACKAGES:  # noqa: PTH119 (a Path for each folder is slow)
        return "a folder of installed packages"
    marks = (f"{path}{os.sep}{name}" for name in ENVIRONMENT_MARKS)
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


def skipped_message(source: str, what: str) -> str:
    return f"{source} is {what}. To index it anyway, add the line !{source} to .ragkitignore."


def kept_message(source: str, what: str) -> str:
    return (
        f"{source} is {what}, and the index still holds it. To remove it, list it in "
        ".ragkitignore, and then sync and compact."
    )
