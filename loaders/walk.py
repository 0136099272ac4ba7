"""List a folder's files, without the hidden ones and those that `.ragkitignore` names.

No link is followed. One that leads out would index what the user never pointed at, and whatever
one leads to inside is reached by its own name. So there are no loops either.
"""

import os
import stat
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ragkit.core.errors import LoadError
from ragkit.loaders import exclusions
from ragkit.loaders.ignore_rules import IGNORE_FILE, IgnoreRules
from ragkit.system.cloud import ICLOUD_STUB
from ragkit.system.files import without_length_limit
from ragkit.system.sqlite import database_files

_HIDDEN_PREFIXES = (".", "~$")  # The second is how Office marks a document as open.
_JUNCTION = 0xA0000003  # This reparse tag marks Windows's older kind of link to a folder.
_IN_USE = "a database that is in use"


class File(NamedTuple):
    """A file's `name` is its path within the folder, and `source` is that path as valid text."""

    source: str
    name: str
    status: os.stat_result
    is_wanted: bool  # A line with `!` in `.ragkitignore` asks for it.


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
    wanted: set[str] = field(default_factory=set)
    stubs: set[str] = field(default_factory=set)  # the sources that have only an iCloud stub
    warnings: list[str] = field(default_factory=list)
    ignore_files: dict[str, str] = field(default_factory=dict)

    def path_of(self, name: str) -> Path:
        return without_length_limit(self.root) / name

    @property
    def sources(self) -> Iterator[str]:
        return map(_to_source, self.names)

    @property
    def files(self) -> Iterator[File]:
        return self.look_at(self.names)

    def look_at(self, names: Iterable[str]) -> Iterator[File]:
        """Yield those of the names that are regular files now, and note why any other is not."""
        prefix = f"{without_length_limit(self.root)}{os.sep}"
        for name in names:
            source = _to_source(name)
            try:
                status = os.lstat(prefix + name.replace("/", os.sep))
            except FileNotFoundError:
                self._require_root()
                continue
            except OSError as error:
                self.unreadable[source] = unreadable_message(source, error)
                continue
            if stat.S_ISREG(status.st_mode):
                yield File(source, name, status, name in self.wanted)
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
        if not (stat.S_ISLNK(status.st_mode) or _is_junction(status)):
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
    except FileNotFoundError as error:
        raise LoadError(
            f"The folder {folder} cannot be read: it does not exist. Check its path, in case it "
            "was moved or renamed."
        ) from error
    except OSError as error:
        raise LoadError(
            f"The folder {folder} cannot be read: {error.strerror}. Check its path and permissions."
        ) from error


def walk(folder: Path, leave_out: Collection[Path] = (), indexed: Sequence[str] = ()) -> Listing:
    """List the files in a folder and its subfolders, by source.

    Args:
        folder: The folder.
        leave_out: Paths to pass over in silence.
        indexed: The sources that an index holds, in order. They are listed even within a folder
            of packages, with a warning.

    Raises:
        LoadError: The folder itself cannot be read, which is not the same as being empty.
    """
    require_folder(folder)
    walker = _Walker(Listing(folder.resolve(), folder.stat()), leave_out, indexed)
    listing, pending = walker.listing, [_Subfolder("", IgnoreRules())]
    while pending:
        subfolder = pending.pop()
        try:
            pending += walker.scan(subfolder)
        except (OSError, LoadError) as error:
            label = _to_source(subfolder.prefix)
            remedy = " Check its permissions." if isinstance(error, OSError) else ""
            reason = f"The folder {label or folder} cannot be read: {error}.{remedy}"
            if not label:
                raise LoadError(reason) from error
            listing.unreadable[label.rstrip("/")] = reason
    listing.names.sort(key=_to_source)
    return listing


class _Subfolder(NamedTuple):
    prefix: str
    rules: IgnoreRules
    holds_packages: bool = False  # Then only what is wanted, or indexed already, is listed.


class _Walker:
    """A walker adds one folder at a time to a listing."""

    def __init__(
        self, listing: Listing, leave_out: Collection[Path], indexed: Sequence[str]
    ) -> None:
        self.listing, self._indexed = listing, indexed
        self._left_out = {str(without_length_limit(path.resolve())) for path in leave_out}
        self._own_databases = {str(without_length_limit(path)) for path in database_files()}

    def scan(self, folder: _Subfolder) -> list[_Subfolder]:
        """List a folder's files, and return its subfolders."""
        prefix, rules, path = folder.prefix, folder.rules, self.listing.path_of(folder.prefix)
        with os.scandir(path) as scan:
            kinds = {entry.name: _kind_of(entry) for entry in scan}
        if IGNORE_FILE in kinds:
            rules = rules.with_file(path / IGNORE_FILE, _to_source(prefix))
            self.listing.ignore_files |= rules.files
        of_index, in_use = exclusions.index_files(kinds), exclusions.databases_in_use(kinds)
        subfolders, parent = [], f"{path}{os.sep}"
        for leaf, kind in kinds.items():
            if leaf.endswith(ICLOUD_STUB) and leaf.startswith(".") and kind == "file":
                self._note_stub(_to_source(prefix + leaf[1:].removesuffix(ICLOUD_STUB)), rules)
            if leaf.startswith(_HIDDEN_PREFIXES) or parent + leaf in self._left_out:
                continue
            name, source = prefix + leaf, _to_source(prefix + leaf)
            if is_ignored := rules.is_ignored(f"{source}/" if kind == "folder" else source):
                continue
            is_wanted = is_ignored is False
            if leaf in of_index:
                if leaf == exclusions.CATALOGUE:
                    self.listing.skipped[source] = f"{source} is a ragkit index."
            elif kind == "folder":
                inner = _Subfolder(f"{name}/", rules, folder.holds_packages and not is_wanted)
                subfolders += [inner] if is_wanted else self._unless_packages(inner, parent + leaf)
            elif folder.holds_packages and not (is_wanted or self._next_indexed(source) == source):
                continue
            elif parent + leaf in self._own_databases:
                self.listing.skipped[source] = f"{source} is {_IN_USE} by this program."
            elif leaf in in_use and not (is_wanted or self._next_indexed(source) == source):
                self.listing.skipped[source] = exclusions.skipped_message(source, _IN_USE)
            elif kind == "file" or any(self.listing.look_at([name])):
                self.listing.names.append(name)
                if is_wanted:
                    self.listing.wanted.add(name)
        return subfolders

    def _note_stub(self, source: str, rules: IgnoreRules) -> None:
        if not (source.rpartition("/")[2].startswith(_HIDDEN_PREFIXES) or rules.is_ignored(source)):
            self.listing.stubs.add(source)

    def _unless_packages(self, folder: _Subfolder, path: str) -> list[_Subfolder]:
        """Return a subfolder in a list, or an empty one if it is to be skipped whole."""
        if folder.holds_packages or not (what := exclusions.describe_package_folder(path)):
            return [folder]
        source = _to_source(folder.prefix).rstrip("/")
        self.listing.skipped[source] = exclusions.skipped_message(source, what)
        if not folder.rules.has_exception_within(source.rpartition("/")[2]):
            if not self._next_indexed(f"{source}/").startswith(f"{source}/"):
                return []
            self.listing.warnings.append(exclusions.kept_message(source, what))
        return [folder._replace(holds_packages=True)]

    def _next_indexed(self, source: str) -> str:
        """Return the first indexed source that is not before this one, or an empty string."""
        place = bisect_left(self._indexed, source)
        return self._indexed[place] if place < len(self._indexed) else ""


def _kind_of(entry: os.DirEntry[str]) -> str:
    if entry.is_dir(follow_symlinks=False):
        is_link = os.name == "nt" and _is_junction(entry.stat(follow_symlinks=False))
        return "other" if is_link else "folder"
    return "file" if entry.is_file(follow_symlinks=False) else "other"


def _is_junction(status: os.stat_result) -> bool:
    return getattr(status, "st_reparse_tag", 0) == _JUNCTION


def _to_source(name: str) -> str:
    """Return a file's name as valid text, with any undecodable bytes escaped."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def online_only_message(source: str) -> str:
    return f"{source} is stored only online. To have it read, keep it on this device."


def unreadable_message(source: str, error: OSError) -> str:
    return f"{source} cannot be read: {error.strerror}. Check its permissions."
