"""List a folder's files, without the hidden ones and those that `.ragkitignore` names.

No link is followed. One that leads out would index what the user never pointed at, and whatever
one leads to inside is reached by its own name. So there are no loops either.
"""

import os
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ragkit.core.errors import LoadError
from ragkit.loaders.text.decoding import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILE = ".ragkitignore"
_HIDDEN_PREFIXES = (".", "~$")  # The second is how Office marks a document as open.
# Each set of ignore patterns comes with its folder's prefix, and the innermost comes first.
_Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]


class File(NamedTuple):
    """A file's `name` is its path within the folder, and `source` is that path as valid text."""

    source: str
    name: str
    status: os.stat_result


@dataclass
class Listing:
    """A listing holds the files that a walk found.

    It keeps only the name of each, so that a million fit, and looks up the rest when asked.
    `skipped` and `unreadable` map a source to a reason. What is unreadable may still exist.
    """

    root: Path
    root_status: os.stat_result
    names: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)

    @property
    def sources(self) -> Iterator[str]:
        return map(_to_source, self.names)

    @property
    def files(self) -> Iterator[File]:
        return self.look_at(self.names)

    def look_at(self, names: Iterable[str]) -> Iterator[File]:
        """Yield those of the names that are regular files now, and note why any other is not."""
        prefix = f"{self.root}{os.sep}"
        for name in names:
            source = _to_source(name)
            try:
                status = os.lstat(prefix + name)
            except FileNotFoundError:
                self._require_root()
                continue
            except OSError as error:
                self.unreadable[source] = unreadable_message(source, error)
                continue
            if stat.S_ISREG(status.st_mode):
                yield File(source, name, status)
            else:
                self.skipped[source] = f"{source} is {self._explain_non_file(name, status)}"

    def _require_root(self) -> None:
        """Raise LoadError if the folder is gone, since an unmounted drive's files still exist."""
        with suppress(OSError):
            if os.path.samestat(self.root.stat(), self.root_status):
                return
        raise LoadError(
            f"The folder {self.root} went away while it was read. "
            "Check that it is there, and mounted, and try again."
        )

    def _explain_non_file(self, name: str, status: os.stat_result) -> str:
        if not stat.S_ISLNK(status.st_mode):
            return "a pipe, a socket or a device, not a file."
        if Path(os.path.realpath(self.root / name)).is_relative_to(self.root):
            return "a link. Files are read under their own names only."
        return "a link out of the folder. Copy its target in."


def require_folder(folder: Path) -> None:
    """Raise LoadError unless the path is a folder that can be read."""
    try:
        os.scandir(folder).close()
    except NotADirectoryError as error:
        raise LoadError(f"{folder} is a file. Pass the folder that holds it.") from error
    except OSError as error:
        raise LoadError(
            f"The folder {folder} cannot be read: {error.strerror}. Check its path and permissions."
        ) from error


def walk(folder: Path, leave_out: Collection[Path] = ()) -> Listing:
    """List the files in a folder and its subfolders by source, without the paths in `leave_out`.

    Raises:
        LoadError: The folder itself cannot be read, which is not the same as being empty.
    """
    require_folder(folder)
    listing = Listing(folder.resolve(), folder.stat())
    left_out = {str(path.resolve()) for path in leave_out}
    pending: list[tuple[str, _Rules]] = [("", ())]
    while pending:
        prefix, rules = pending.pop()
        try:
            names, rules = _scan_folder(listing.root, prefix, rules, left_out)
        except (OSError, LoadError) as error:
            label = _to_source(prefix)
            reason = f"The folder {label or folder} cannot be read: {error}. Check its permissions."
            if not prefix:
                raise LoadError(reason) from error
            listing.unreadable[label.rstrip("/")] = reason
            continue
        pending += ((name, rules) for name in names["folder"])
        listing.names += names["file"]
        listing.names += (file.name for file in listing.look_at(names["other"]))
    listing.names.sort(key=_to_source)
    return listing


def _scan_folder(
    root: Path, prefix: str, rules: _Rules, left_out: Collection[str]
) -> tuple[dict[str, list[str]], _Rules]:
    """Return one folder's names by their kind, and the ignore rules that hold in it."""
    entries: dict[str, list[str]] = {"file": [], "folder": [], "other": []}
    with os.scandir(root / prefix) as scan:
        for entry in scan:
            if entry.name == IGNORE_FILE:
                rules = ((_to_source(prefix), _read_rules(Path(entry.path))), *rules)
            elif entry.name.startswith(_HIDDEN_PREFIXES) or entry.path in left_out:
                continue
            elif entry.is_dir(follow_symlinks=False):
                entries["folder"].append(f"{prefix}{entry.name}/")
            else:
                kind = "file" if entry.is_file(follow_symlinks=False) else "other"
                entries[kind].append(prefix + entry.name)
    if rules:
        for names in entries.values():
            names[:] = (name for name in names if not _is_ignored(_to_source(name), rules))
    return entries, rules


def _to_source(name: str) -> str:
    """Return a file's name as valid text, with any undecodable bytes escaped."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def unreadable_message(source: str, error: OSError) -> str:
    return f"{source} cannot be read: {error.strerror}. Check its permissions."


def _read_rules(path: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    text = decode(path.read_bytes(), str(path)).text
    try:
        return GitIgnoreSpec.from_lines(text.splitlines())
    except ValueError as error:
        raise LoadError(f"{IGNORE_FILE} has a faulty pattern ({error})") from error


def _is_ignored(source: str, rules: _Rules) -> bool:
    """Return whether a source is ignored. The innermost folder with a matching rule decides."""
    for prefix, patterns in rules:
        if (verdict := patterns.check_file(source.removeprefix(prefix)).include) is not None:
            return verdict
    return False
