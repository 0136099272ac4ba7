"""Keeps a library up with its folder, from a thread of its own."""

import logging
import threading
import time
from collections import deque

from ragkit.core.errors import RagkitError
from ragkit.indexes.reports import Progress, SyncReport
from ragkit.library import Library

log = logging.getLogger("ragkit")

_LEAST_PAUSE = 1.0
_PAUSE_TO_AN_IDLE_LOOK = 10  # so watching a folder of any size takes under a tenth of one core
_LONGEST_RETRY = 30.0


class _Stopped(BaseException):
    """Ends a sync as Ctrl-C would. What it has finished is kept."""


class Follower:
    """Quick syncs look for changes. A full one does what they leave: many vectors, and OCR.

    `progress` is None while there is nothing to do. `error` says why the last sync failed.
    """

    def __init__(self, library: Library) -> None:
        self.progress: Progress | None = Progress("reading", 0, 0)
        self.error: str | None = None
        self.has_looked = threading.Event()
        self._library = library
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._pauses = deque([0.0], maxlen=3)  # the least counts: a look may have met a lock
        self._looked_at = 0.0
        self._complaints: set[str] = set()
        self._may_have_scans = False

    def start(self) -> None:
        self._stopping.clear()
        self._thread = threading.Thread(target=self._follow, name="ragkit-sync", daemon=True)
        self._thread.start()

    def stop(self, seconds: float) -> None:
        """The sync stops after the file or the batch that it is at. Wait that long for it."""
        self._stopping.set()
        if self._thread:
            self._thread.join(seconds)

    @property
    def _pause(self) -> float:
        return max(min(self._pauses), _LEAST_PAUSE)

    def _follow(self) -> None:
        wait = 0.0
        while not self._stopping.wait(wait):
            try:
                self._catch_up()
                self.error, wait = None, self._pause
            except _Stopped:
                return
            except BaseException as error:  # a panic in a Rust extension is no Exception
                self._fail(error)
                wait = max(min(wait * 2, _LONGEST_RETRY), self._pause)
            self.progress = None

    def _catch_up(self) -> None:
        """A full sync reads every failed file again, so not every edit may cause one."""
        try:
            report = self._look()
        finally:
            self.has_looked.set()
        if report.missing_vectors or self._may_have_scans:
            self._may_have_scans = False
            report = self._library.sync(embed="all", progress=self._look_between_batches)
            self._complaints = _complaints(report)

    def _look(self) -> SyncReport:
        started = time.monotonic()
        report = self._library.sync(embed="quick", progress=self._note)
        self._looked_at = time.monotonic()
        busy = report.added or report.updated or report.removed or report.embedded
        self._pauses.append((self._looked_at - started) * (1 if busy else _PAUSE_TO_AN_IDLE_LOOK))
        known, self._complaints = self._complaints, _complaints(report)
        self._may_have_scans |= not known.issuperset(self._complaints)
        return report

    def _look_between_batches(self, progress: Progress) -> None:
        """Embedding holds no lock, so a long backlog need not keep an edit waiting."""
        self._note(progress)
        if progress.stage == "embedding" and time.monotonic() > self._looked_at + self._pause:
            self._look()
            self.progress, self.error = progress, None

    def _note(self, progress: Progress) -> None:
        if self._stopping.is_set():
            raise _Stopped
        self.progress = progress

    def _fail(self, error: BaseException) -> None:
        reason = f"{type(error).__name__}: " * (not isinstance(error, RagkitError)) + str(error)
        if reason != self.error and not self._stopping.is_set():
            log.warning("The sync failed, and will be tried again. %s", reason, exc_info=error)
        self.error = reason
        self._complaints.clear()


def _complaints(report: SyncReport) -> set[str]:
    """A quick sync tells of a scan as a file left out, or in a warning."""
    return {*(problem.source for problem in report.skipped), *report.warnings}
