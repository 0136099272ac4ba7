"""Keep a library's searches true to its folder, with no call of `sync` by the user."""

import copy
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self, TypeVar

from ragkit.core.errors import LoadError, RagkitError
from ragkit.core.filters import Where, intersect_filters
from ragkit.indexes.index import Index
from ragkit.indexes.local.errors import ReadOnlyIndexError
from ragkit.indexes.reports import OnProgress, SyncReport
from ragkit.indexes.store import BusyIndexError
from ragkit.indexes.sync import changes
from ragkit.indexes.sync.backlog import embed_likeliest
from ragkit.indexes.sync.executor import Executor, iter_records
from ragkit.indexes.sync.pipeline import EmbedMode, sync
from ragkit.indexes.sync.source_folder import Folder
from ragkit.system.forks import ForkSafeLock

_SMALL_FOLDER_FILES = 200  # Listing this many takes about a millisecond, so every search does.
_BACKOFF = 50  # A larger folder's listings, and syncs that fail, take a fiftieth of the time.
_WAIT_SECONDS = 2.0  # Another writer may be busy for minutes, as with OCR.

log = logging.getLogger("ragkit")


class Sourced(Protocol):
    """A document, or a part of one."""

    @property
    def source(self) -> str: ...


class Found(Protocol):
    """The result of a search, or of reading documents."""

    @property
    def hits(self) -> Sequence[Sourced]: ...


R = TypeVar("R", bound=Found)


@dataclass
class _State:
    """What the followers of one library share, whatever their scopes."""

    lock: ForkSafeLock = field(default_factory=ForkSafeLock)
    # The folder as the last sync of each scope found it, or None if that sync failed.
    seen: dict[str, changes.FolderState | None] = field(default_factory=dict)
    next_listing: float = 0
    next_sync: float = 0
    last_error: str = ""
    last_query: str = ""
    has_read_new_folder: bool = False
    can_embed: bool = True
    user_syncs: bool = False  # Then the vectors are left to the user's syncs.


class FolderFollower:
    """The syncs of one scope of a library: the user's own, and those that its searches need."""

    def __init__(self, index: Index, folder: Folder | None) -> None:
        self._index, self._folder, self._state = index, folder, _State()
        self._scope: Where | None = None

    def scoped(self, scope: Where | None) -> Self:
        """Return a follower that changes nothing outside a scope."""
        follower = copy.copy(self)
        follower._scope = scope
        return follower

    def sync(self, executor: Executor, embed: EmbedMode, progress: OnProgress | None) -> SyncReport:
        """Run a sync that the user asked for."""
        self._state.user_syncs = True
        return self._sync(executor, embed, progress, wait=None)

    def embed_as_searches_need(self) -> None:
        """Have each search embed some of its scope first, as if the user had never synced."""
        self._state.user_syncs = self._state.has_read_new_folder = False

    def sync_on_first_use(self) -> None:
        """Run a quick sync, unless this library has synced this folder already."""
        if self._folder is None:
            return
        with self._state.lock:
            stored, identity = self._index.settings(), self._folder.identity()
            known = {stored.get("folder"), *(it.identity for it in self._seen() if it)}
            is_another = identity not in {None, *known} and not self._folder.is_copy(
                stored.get("folder")
            )
            if "folder" not in stored or is_another:
                try:
                    self._sync(self._index.executor, "quick", None, wait=None)
                except ReadOnlyIndexError:
                    if "folder" not in stored:
                        raise
            elif not self._seen():
                self._try_sync(_WAIT_SECONDS)

    def search(
        self, query: str, run: Callable[[Where | None], R], *, uses_vectors: bool
    ) -> tuple[R, list[str]]:
        """Search the files as they now are.

        Args:
            query: What is searched for. The chunks that match it are embedded first.
            run: The search, given one more filter to keep to. It runs again if a hit is outdated.
            uses_vectors: Whether the search would gain by the vectors that the index lacks.

        Returns:
            The result, and the sources of the hits that were left out, since their files have
            changed and the index could not follow.
        """
        if self._folder is None:
            return run(None), []
        self._catch_up(self._folder)
        self._state.last_query = query
        if uses_vectors and not self._state.user_syncs:
            self.embed_some()
        return self._run_until_current(run)

    def read(self, run: Callable[[Where | None], R]) -> tuple[R, list[str]]:
        """Read documents as their files now are. `run` and the result are as for `search`."""
        if self._folder is None:
            return run(None), []
        self._catch_up(self._folder)
        return self._run_until_current(run)

    def _run_until_current(self, run: Callable[[Where | None], R]) -> tuple[R, list[str]]:
        assert self._folder is not None
        result = run(None)
        if not (outdated := self._outdated_hits(result)):
            return result, []

        # A file that the sync could read is current enough, though a log may have grown since.
        has_synced = False
        if set(outdated) - self.failed():
            self._folder.changed.update(outdated)
            with self._state.lock:
                has_synced = self._try_sync(_WAIT_SECONDS)
        left_out: list[str] = []
        while True:
            if has_synced:
                result = run({"source": {"$nin": left_out}} if left_out else None)
                outdated = sorted(self.failed().intersection(self._outdated_hits(result)))
            elif left_out:
                result = run({"source": {"$nin": [*left_out, *self._deleted()]}})
                outdated = self._outdated_hits(result)
            if not outdated:
                return result, left_out
            left_out += outdated

    def sources(self, where: Where | None) -> list[str]:
        """Return the sources that pass a filter, without those of deleted files."""
        if self._folder:
            self._catch_up(self._folder)
        deleted = set() if any(self._seen()) else set(self._deleted())
        with self._index.store.read() as snapshot:
            sources = snapshot.sources(intersect_filters(self._scope, where))
        return [source for source in sources if source not in deleted]

    def embed_some(self) -> None:
        """Embed for a bounded time, beginning with the chunks that match the last query.

        The call that first reads a folder has taken long enough, and embeds nothing.
        """
        state = self._state
        if state.has_read_new_folder:
            state.has_read_new_folder = False
        elif state.can_embed and any(self._seen()):  # The sync has shown the index to be writable.
            try:
                embed_likeliest(self._index, self._scope, state.last_query)
            except RagkitError as error:
                state.can_embed = False
                self._report(error)

    def _sync(
        self, executor: Executor, embed: EmbedMode, progress: OnProgress | None, wait: float | None
    ) -> SyncReport:
        state = self._state
        is_new = "folder" not in self._index.settings()
        report, seen = sync(self._index, executor, self._folder, embed, self._scope, progress, wait)
        if self._scope is None:
            state.seen.clear()
        state.seen[repr(self._scope)] = seen
        state.has_read_new_folder |= is_new and bool(report.missing_vectors)
        state.next_sync, state.last_error = 0, ""
        if seen:
            state.next_listing = time.monotonic() + _BACKOFF * seen.seconds
        return report

    def _try_sync(self, wait: float) -> bool:
        """Run a quick sync if the index allows, and tell whether it did."""
        state, started = self._state, time.monotonic()
        try:
            if started >= state.next_sync:
                self._sync(self._index.executor, "quick", None, wait)
                return True
        except BusyIndexError:
            pass
        except RagkitError as error:  # An embedder that is down must not stop a search either.
            state.next_sync = started + _BACKOFF * (time.monotonic() - started)
            self._report(error)
        state.seen[repr(self._scope)] = None
        return False

    def _catch_up(self, folder: Folder) -> None:
        """Sync if a listing of the folder is due, and differs from the last sync's."""
        with self._state.lock:
            is_first_use = not self._seen()
            self.sync_on_first_use()
            seen, started = [it for it in self._seen() if it], time.monotonic()
            is_small = bool(seen) and seen[0].files <= _SMALL_FOLDER_FILES
            if is_first_use or not (is_small or started >= self._state.next_listing):
                return None
            try:
                now = changes.look_at_folder(folder)
            except LoadError as error:
                return self._report(error)
            self._state.next_listing = time.monotonic() + _BACKOFF * now.seconds
            if now not in seen and self._try_sync(wait=0):
                self._state.seen[repr(self._scope)] = now
        return None

    def _seen(self) -> list[changes.FolderState | None]:
        """Return the folder's state at the last syncs that covered this scope."""
        seen = self._state.seen.copy()
        return [seen[key] for key in {repr(None), repr(self._scope)} if key in seen]

    def _outdated_hits(self, result: Found) -> list[str]:
        assert self._folder is not None
        sources = {hit.source for hit in result.hits}
        with self._index.store.read() as snapshot:
            records = snapshot.records(sources)
        return [it.source for it in records if changes.has_changed(self._folder, it)]

    def _deleted(self) -> list[str]:
        if self._folder is None:
            return []
        with self._index.store.read() as snapshot:
            sources = snapshot.sources(self._scope)
            absent = [it for it in sources if changes.is_deleted(self._folder, it)]
            records = iter_records(snapshot, absent)
            return [record.source for record in records if record.origin == "file"]

    def failed(self) -> set[str]:
        """Return the sources of the files that the last sync could not read."""
        with self._index.store.read() as snapshot:
            return {file.source for file in snapshot.unread() if file.kind == "failed"}

    def _report(self, error: RagkitError) -> None:
        """Log why the index cannot follow, once. A read-only one is not meant to."""
        if str(error) != self._state.last_error and not isinstance(error, ReadOnlyIndexError):
            log.warning("The index could not be brought up to date. %s", error)
        self._state.last_error = str(error)
