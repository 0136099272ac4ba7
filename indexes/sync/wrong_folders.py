"""A slip in a path, or a drive that is not mounted, must not empty an index kept elsewhere."""

from ragkit.core.errors import LoadError
from ragkit.indexes.store import Snapshot
from ragkit.indexes.sync.batches import batches
from ragkit.loaders.walk import Listing


def require_some_files(snapshot: Snapshot, listing: Listing, *, quick: bool) -> None:
    """Of another folder than the last. A full sync of one that has files is taken as meant."""
    if quick or not listing.names:
        gone, kept = _files(snapshot, listing)
        if gone and not kept:
            remedy = "run `ragkit index` or sync()" if listing.names else "delete it"
            raise LoadError(
                f"{listing.root} has none of the files in the index. Check that it is "
                f"the right folder, and mounted. To start that index afresh, {remedy}."
            )


def require_most_files(snapshot: Snapshot, listing: Listing, *, quick: bool) -> None:
    """Of one machine's view of a folder, which may be a stale copy, when others share the index."""
    if quick or not listing.names:
        gone, kept = _files(snapshot, listing)
        if gone > kept:
            remedy = "run `ragkit index` or sync()" if listing.names else "use remove()"
            raise LoadError(
                f"{listing.root} lacks {gone:,} of the {gone + kept:,} files in the shared "
                f"index. Check that it is the right folder, and mounted. To drop them, {remedy}."
            )


def _files(snapshot: Snapshot, listing: Listing) -> tuple[int, int]:
    """How many of the index's files the folder lacks, and how many it has."""
    known = snapshot.sources()
    absent = set(known).difference(listing.sources)
    entries = (entry for batch in batches(absent) for entry in snapshot.entries(batch))
    return sum(entry.origin == "file" for entry in entries), len(known) - len(absent)
