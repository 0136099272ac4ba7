"""Lists a folder's files, without the hidden ones and those that `.ragkitignore` names.

No link is followed. One that leads out would index what the user never pointed at, and whatever
one leads to inside is reached by its own name. So there are no loops either.
"""

import os
import stat
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ragkit.core.errors import LoadError
from ragkit.loaders.decoding import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILE = ".ragkitignore"
_HIDDEN = (".", "~$")  # the second is how Office marks a document as open
_Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]  # each with its folder's prefix, innermost first


@dataclass(frozen=True)
class File:
    source: str
    path: Path
    status: os.stat_result


@dataclass
class Listing:
    """`skipped` and `unreadable` give a reason by source. What is unreadable may still exist."""

    files: list[File] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)


def require_folder(folder: Path) -> None:
    try:
        os.scandir(folder).close()
    except NotADirectoryError as error:
        raise LoadError(f"{folder} is a file. Pass the folder that holds it.") from error
    except OSError as error:
        raise LoadError(
            f"The folder {folder} cannot be read: {error.strerror}. Check its path and permissions."
        ) from error


def walk(folder: Path, leave_out: Collection[Path] = ()) -> Listing:
    """Raises LoadError if the folder itself cannot be read: that is not the same as empty."""
    require_folder(folder)
    root, listing = folder.resolve(), Listing()
    left_out = {str(path.resolve()) for path in leave_out}
    pending: list[tuple[Path, str, _Rules]] = [(root, "", ())]
    while pending:
        directory, prefix, rules = pending.pop()
        try:
            with os.scandir(directory) as scan:
                entries = [(entry, entry.name.startswith(_HIDDEN)) for entry in scan]
            if any(entry.name == IGNORE_FILE for entry, _ in entries):
                rules = ((prefix, _read_rules(directory / IGNORE_FILE)), *rules)
        except (OSError, LoadError) as error:
            reason = (
                f"The folder {prefix or folder} cannot be read: {error}. Check its permissions."
            )
            if not prefix:
                raise LoadError(reason) from error
            listing.unreadable[prefix.rstrip("/")] = reason
            continue
        for entry, hidden in entries:
            source = prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
            is_folder = entry.is_dir(follow_symlinks=False)
            if hidden or entry.path in left_out or _ignored(source + "/" * is_folder, rules):
                continue
            if is_folder:
                pending.append((Path(entry.path), source + "/", rules))
            else:
                _list_file(listing, Path(entry.path), source, root)
    listing.files.sort(key=lambda file: file.source)
    return listing


def _list_file(listing: Listing, path: Path, source: str, root: Path) -> None:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return
    except OSError as error:
        listing.unreadable[source] = unreadable(source, error)
        return
    if stat.S_ISREG(status.st_mode):
        listing.files.append(File(source, path, status))
    elif not stat.S_ISLNK(status.st_mode):
        listing.skipped[source] = f"{source} is a pipe, a socket or a device, not a file."
    elif Path(os.path.realpath(path)).is_relative_to(root):
        listing.skipped[source] = f"{source} is a link. Files are read under their own names only."
    else:
        listing.skipped[source] = f"{source} is a link out of the folder. Copy its target in."


def unreadable(source: str, error: OSError) -> str:
    return f"{source} cannot be read: {error.strerror}. Check its permissions."


def _read_rules(path: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    text = decode(path.read_bytes(), str(path)).text
    try:
        return GitIgnoreSpec.from_lines(text.splitlines())
    except ValueError as error:
        raise LoadError(f"{IGNORE_FILE} has a faulty pattern ({error})") from error


def _ignored(source: str, rules: _Rules) -> bool:
    for prefix, patterns in rules:
        if (verdict := patterns.check_file(source.removeprefix(prefix)).include) is not None:
            return verdict
    return False
