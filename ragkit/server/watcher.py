"""This module keeps the index up to date with its folder, in the background of a server."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ragkit.core.errors import RagkitError
from ragkit.indexes.local.errors import ReadOnlyIndexError
from ragkit.indexes.reports import OnProgress, Progress, SyncReport
from ragkit.library import Library
from ragkit.loaders import ocr
from ragkit.server.config import ServerConfig

log = logging.getLogger("ragkit")

_MIN_POLL_SECONDS = 1.0
_MAX_RETRY_SECONDS = 30.0
# After a poll that finds nothing, the watcher waits this many times as long as the poll took. So
# watching a folder of any size takes under a tenth of one core.
_IDLE_BACKOFF = 10
_SHUTDOWN_SECONDS = 1.5  # embedding one batch takes about a second


class BackgroundWork:
    """The background work starts and stops with a server: the watcher, and loading the models."""

    def __init__(self, config: ServerConfig, *, sync: bool) -> None:
        self.watcher = FolderWatcher(config.library) if sync else None
        self.is_loading_models = True
        self._config = config
        self._started = False

    async def start(self) -> None:
        """Start the work, once. Every route depends on this, as a mounted app gets no lifespan."""
        if not self._started:
            self._started = True
            if self.watcher:
                self.watcher.start()
            threading.Thread(target=self._warm_up, name="ragkit-warm", daemon=True).start()

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        """Run the work for as long as the server runs."""
        await self.start()
        try:
            yield
        finally:
            self._started = False
            if self.watcher:
                await asyncio.to_thread(self.watcher.stop, _SHUTDOWN_SECONDS)

    def _warm_up(self) -> None:
        if self.watcher:
            self.watcher.first_poll_done.wait()  # or the search would start a sync of its own
        try:
            self._config.warm_up()
        except Exception as error:
            if self._started:
                log.warning("The models are not ready. %s", error)
        self.is_loading_models = False


class _SyncStopped(BaseException):
    """This exception ends a sync as Ctrl-C would. The work that was finished is kept."""


class FolderWatcher:
    """The watcher polls a library's folder for changes, from a thread of its own.

    A poll is a quick sync. A full sync then does what polls leave: a backlog of vectors, and OCR.

    Attributes:
        progress: How far the current sync is, or None while there is nothing to do.
        error: Why the last sync failed, or None if it did not.
        first_poll_done: Set once the first poll has ended, even in a failure.
    """

    def __init__(self, library: Library) -> None:
        self.progress: Progress | None = Progress("reading", 0, 0)
        self.error: str | None = None
        self.first_poll_done = threading.Event()
        self._library = library
        self._thread: threading.Thread | None = None
        self._stopping, self._is_due = threading.Event(), threading.Event()
        self._waiting: deque[threading.Event] = deque()
        self._recent_intervals = deque([0.0], maxlen=3)
        self._last_poll_time = 0.0
        self._known_problems: set[str] = set()
        self._may_need_ocr = False

    def start(self) -> None:
        self._stopping.clear()
        self._thread = threading.Thread(target=self._watch, name="ragkit-sync", daemon=True)
        self._thread.start()

    def stop(self, timeout: float) -> None:
        """Stop the sync after its current file or batch, and wait up to `timeout` seconds."""
        self._stopping.set()
        self._is_due.set()
        if self._thread:
            self._thread.join(timeout)

    def catch_up(self, timeout: float) -> bool:
        """Poll now, and return whether the folder's changes were read within `timeout` seconds."""
        self._waiting.append(polled := threading.Event())
        self._is_due.set()
        return polled.wait(timeout)

    @property
    def _poll_interval(self) -> float:
        """The shortest recent interval counts, as a slow poll may only have waited for a lock."""
        return max(min(self._recent_intervals), _MIN_POLL_SECONDS)

    def _watch(self) -> None:
        """Sync until told to stop, and back off exponentially while syncs fail."""
        delay = 0.0
        while not self._stopping.is_set():
            self._is_due.wait(delay)
            if self._stopping.is_set():
                return
            try:
                self._sync()
                self.error, delay = None, self._poll_interval
            except _SyncStopped:
                return
            except ReadOnlyIndexError:
                log.warning("The index is read-only, so changes to the folder will not be seen.")
                self._stopping.set()
            except BaseException as error:  # a panic in a Rust extension is no Exception
                self._record_failure(error)
                delay = max(min(delay * 2, _MAX_RETRY_SECONDS), self._poll_interval)
            self.progress = None

    def _sync(self) -> None:
        """Poll, and run a full sync only if it has work, as it tries files that crashed again."""
        try:
            report = self._poll(self._record_progress)
        finally:
            self.first_poll_done.set()
        if report.missing_vectors or self._may_need_ocr:
            self._may_need_ocr = False
            report = self._library.sync(embed="all", progress=self._poll_between_batches)
            self._known_problems = _list_problems(report)

    def _poll(self, on_progress: OnProgress) -> SyncReport:
        """Run a quick sync, and note how long to wait for the next and whether OCR may be due."""
        started = time.monotonic()
        self._is_due.clear()
        waiting = [self._waiting.popleft() for _ in range(len(self._waiting))]
        report = self._library.sync(embed="quick", progress=on_progress)
        for polled in waiting:
            polled.set()
        self._last_poll_time = time.monotonic()
        duration = self._last_poll_time - started
        changed = report.added or report.updated or report.removed or report.embedded
        self._recent_intervals.append(duration if changed else duration * _IDLE_BACKOFF)
        problems = _list_problems(report)
        if problems - self._known_problems:
            self._may_need_ocr = True
        self._known_problems = problems
        return report

    def _poll_between_batches(self, progress: Progress) -> None:
        """Poll during a full sync. Embedding holds no lock, so an edit need not wait for it."""
        self._record_progress(progress)
        is_late = time.monotonic() > self._last_poll_time + self._poll_interval
        if progress.stage == "embedding" and (is_late or self._is_due.is_set()):
            self._poll(lambda _: self._record_progress(progress))  # The full sync's stays in view.
            self.error = None

    def _record_progress(self, progress: Progress) -> None:
        if self._stopping.is_set():
            raise _SyncStopped
        self.progress = progress

    def _record_failure(self, error: BaseException) -> None:
        """Keep the reason for the status, and log it unless it repeats the last one."""
        expected = isinstance(error, RagkitError)
        reason = str(error) if expected else f"{type(error).__name__}: {error}"
        if reason != self.error and not self._stopping.is_set():
            log.warning("The sync failed, and will be tried again. %s", reason, exc_info=error)
        self.error = reason
        self._known_problems.clear()


def awaits_ocr(reason: str) -> bool:
    """Tell whether the reason for which a file was not read is one that a full sync ends."""
    return ocr.is_installed() and reason.endswith(ocr.remedy())


def _list_problems(report: SyncReport) -> set[str]:
    """Return the unread files and the warnings, among which a quick sync reports any scan."""
    scans = [problem for problem in report.failed if awaits_ocr(problem.reason)]
    return {*(problem.source for problem in (*report.skipped, *scans)), *report.warnings}
