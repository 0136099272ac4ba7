"""A sync indexes text and keywords first, in seconds, and then vectors, which take minutes."""

from collections.abc import Collection
from typing import Literal, get_args

from ragkit.core.errors import ConfigError
from ragkit.core.filters import Where
from ragkit.indexes.index import Index
from ragkit.indexes.reports import OnProgress, SyncReport
from ragkit.indexes.status import sources_in, status
from ragkit.indexes.sync.changes import FolderState
from ragkit.indexes.sync.executor import Executor
from ragkit.indexes.sync.folder import FolderSync
from ragkit.indexes.sync.migrations import migrate_records
from ragkit.indexes.sync.source_folder import Folder
from ragkit.indexes.sync.writer import BatchWriter

EmbedMode = Literal["all", "quick", "none"]

_QUICK_TOKENS = 15_000  # about two seconds of the default embedder on two cores


def sync(
    index: Index,
    executor: Executor,
    folder: Folder | None,
    embed: EmbedMode,
    scope: Where | None,
    progress: OnProgress | None,
    wait: float | None,
) -> tuple[SyncReport, FolderState | None]:
    """Read the folder and then embed. With a scope, nothing outside it is changed.

    Returns:
        The report, and the state in which the folder was found.

    Raises:
        BusyIndexError: Another writer held the index for `wait` seconds.
    """
    with index.store.write_lock(wait):
        if folder:
            migrate_records(index.store)
        writer = BatchWriter(index, executor, scope)
        reading = FolderSync(writer, folder, quick=embed == "quick") if folder else None
        warnings = reading.run(progress) if reading else []
        warnings += writer.finish()
        index.store.erase_removed()

    with index.store.read() as snapshot:
        sources = sources_in(snapshot, scope)
    embedded = add_vectors(index, executor, embed, sources, progress)
    if embed != "quick" or embedded or writer.changed:
        index.store.flush()

    counts, state = writer.counts, status(index.store, scope)
    report = SyncReport(
        added=counts["added"],
        updated=counts["updated"],
        removed=counts["removed"],
        unchanged=counts["unchanged"],
        embedded=embedded,
        missing_vectors=state.missing_vectors,
        failed=state.failed,
        skipped=state.skipped,
        warnings=[*state.warnings, *(warnings if scope is None else ())],
    )
    return report, reading.found if reading else None


def require_embed_mode(embed: EmbedMode) -> None:
    if embed not in get_args(EmbedMode):
        raise ConfigError(f"embed is 'all', 'quick' or 'none', not {embed!r}.")


def add_vectors(
    index: Index,
    executor: Executor,
    embed: EmbedMode,
    sources: Collection[str] | None,
    progress: OnProgress | None = None,
) -> int:
    """Embed what the mode allows, and return how many texts were embedded."""
    if embed == "quick":
        with index.store.read() as snapshot:
            if snapshot.backlog(sources).tokens > _QUICK_TOKENS:
                return 0
    return 0 if embed == "none" else index.embed_missing(executor, sources, progress)
