"""A derived index is kept up to date with the catalogue in one way.

It stores the stamp of the generation that it reflects, and applies what has changed since. If it is
lost, damaged or from another history, it is rebuilt. Nothing is embedded again.
"""

from contextlib import suppress
from pathlib import Path
from typing import Protocol

from ragkit.indexes.local.reads import CatalogueSnapshot, Stamp
from ragkit.loaders.exclusions import CATALOGUE


class DerivedIndex(Protocol):
    """The keyword index and the vector index are both derived from the catalogue."""

    stamp: Stamp | None

    def load(self) -> None:
        """Load what is on disk. `stamp` is then None if that is missing or damaged."""

    def clear(self) -> None: ...

    def apply_changes(self, snapshot: CatalogueSnapshot, since: int) -> None:
        """Apply the changes that came after a generation."""

    def is_absent(self) -> bool:
        """Tell whether no build of it in this release's layout was ever finished on disk."""

    def matches_catalogue(self, snapshot: CatalogueSnapshot) -> bool:
        """Tell whether what was loaded holds exactly what the catalogue held at its stamp."""


def copy_catalogue_mode(path: Path) -> None:
    """Give a derived file or folder the permissions of the catalogue beside it."""
    with suppress(OSError):
        mode = path.with_name(CATALOGUE).stat().st_mode & 0o666
        if path.is_dir():  # Whoever may read it may enter it, and it keeps its setgid bit.
            mode |= (mode & 0o444) >> 2 | path.stat().st_mode & 0o2000
        path.chmod(mode)


def update_derived_index(derived: DerivedIndex, snapshot: CatalogueSnapshot) -> None:
    """Bring a derived index to the snapshot's generation."""
    if derived.stamp == snapshot.stamp:
        return
    if derived.stamp is None:
        derived.load()
    stamp, derived.stamp = derived.stamp, None  # if this is cut short, it is not to be trusted
    if stamp is None or not snapshot.descends_from(stamp):
        derived.clear()
        derived.apply_changes(snapshot, since=-1)
    elif stamp != snapshot.stamp:
        derived.apply_changes(snapshot, since=stamp[0])
    derived.stamp = snapshot.stamp
