"""The one way that a derived index follows the catalogue.

It bears the stamp of the generation that it reflects, and takes in what has changed since. If it
is lost, damaged or from another history, it starts from nothing. Nothing is embedded again.
"""

from typing import Protocol

from ragkit.indexes.local.reads import CatalogueSnapshot, Stamp


class Derived(Protocol):
    stamp: Stamp | None

    def load(self) -> None:
        """Take up what is on disk. `stamp` is None if that is missing or damaged."""

    def clear(self) -> None: ...

    def take_in(self, snapshot: CatalogueSnapshot, since: int) -> None:
        """Apply the changes that came after a generation."""

    def is_absent(self) -> bool:
        """Whether no build of it, in this release's layout, was ever finished on disk."""

    def agrees_with(self, snapshot: CatalogueSnapshot) -> bool:
        """Whether what was loaded holds just what the catalogue did at its stamp."""


def catch_up(derived: Derived, snapshot: CatalogueSnapshot) -> None:
    if derived.stamp == snapshot.stamp:
        return
    if derived.stamp is None:
        derived.load()
    stamp, derived.stamp = derived.stamp, None  # if this is cut short, it is not to be trusted
    if stamp is None or not snapshot.descends_from(stamp):
        derived.clear()
        derived.take_in(snapshot, since=-1)
    elif stamp != snapshot.stamp:
        derived.take_in(snapshot, since=stamp[0])
    derived.stamp = snapshot.stamp
