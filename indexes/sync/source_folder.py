"""A library's folder has settings for its files, and an identity that tells it from another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ragkit.core.errors import LoadError
from ragkit.core.metadata import Metadata
from ragkit.indexes.store import Snapshot
from ragkit.indexes.sync.executor import iter_records
from ragkit.indexes.sync.metadata import MetadataChoice
from ragkit.loaders import registry
from ragkit.loaders.limits import LoadOptions
from ragkit.loaders.walk import Listing


@dataclass(frozen=True)
class Folder:
    """This is a folder, with the settings by which its files are read."""

    path: Path
    index_location: Path | None  # None if the index is in a database
    loaders: Mapping[str, registry.Loader]
    metadata: MetadataChoice | None
    options: LoadOptions
    # A scoped sync notes here the files that proved to be another scope's, by source. With each
    # file's signature and own metadata, the next one need not read it again.
    outside_scope: dict[str, tuple[str, Metadata]] = field(default_factory=dict, compare=False)
    # A search notes here the files that it found changed, so that the next sync opens them.
    changed: set[str] = field(default_factory=set, compare=False)

    @property
    def is_shared(self) -> bool:
        """This is true if other machines may sync it, which see other devices and inodes."""
        return self.index_location is None

    def identity(self) -> str | None:
        """Return what tells this folder from another, and a drive from its bare mount point."""
        if self.is_shared:
            return "shared"
        try:
            status = self.path.stat()
        except OSError:
            return None
        return f"{status.st_dev}:{status.st_ino}"

    def is_copy(self, stored_identity: str | None) -> bool:
        """Tell whether the folder was copied with its index, as a sync client does."""
        holds_index = bool(self.index_location and self.index_location.is_relative_to(self.path))
        return holds_index and stored_identity not in (None, self.identity())

    def refuse_if_wrong(self, snapshot: Snapshot, listing: Listing, *, quick: bool) -> None:
        """Keep a mistyped path or an unmounted drive from emptying an index that is elsewhere."""
        if self.index_location is None:
            _require_most_files(snapshot, listing, quick=quick)
            return
        is_another = snapshot.settings().get("folder") not in (None, self.identity())
        if is_another and not self.index_location.is_relative_to(self.path):
            _require_some_files(snapshot, listing, quick=quick)


def _require_some_files(snapshot: Snapshot, listing: Listing, *, quick: bool) -> None:
    """Refuse a new folder that has none of the index's files, unless a full sync asks for it."""
    if quick or not listing.names:
        gone, kept = _count_missing_files(snapshot, listing)
        if gone and not kept:
            remedy = "run `ragkit index` or sync()" if listing.names else "delete it"
            raise LoadError(
                f"{listing.root} has none of the files in the index. Check that it is "
                f"the right folder, and mounted. To start that index afresh, {remedy}."
            )


def _require_most_files(snapshot: Snapshot, listing: Listing, *, quick: bool) -> None:
    """Refuse a folder that lacks most files of a shared index, since it may be a stale copy."""
    if quick or not listing.names:
        gone, kept = _count_missing_files(snapshot, listing)
        if gone > kept:
            remedy = "run `ragkit index` or sync()" if listing.names else "use remove()"
            raise LoadError(
                f"{listing.root} lacks {gone:,} of the {gone + kept:,} files in the shared "
                f"index. Check that it is the right folder, and mounted. To drop them, {remedy}."
            )


def _count_missing_files(snapshot: Snapshot, listing: Listing) -> tuple[int, int]:
    """Return how many of the index's files the folder lacks, and how many it has."""
    known = snapshot.sources()
    absent = set(known).difference(listing.sources)
    records = iter_records(snapshot, absent)
    return sum(record.origin == "file" for record in records), len(known) - len(absent)
