"""A pool lends connections to whichever catalogue stands at its path now."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ragkit.core.errors import StoreError
from ragkit.indexes.local.errors import translate_errors
from ragkit.system import forks, sqlite
from ragkit.system.files import file_version

Identity = tuple[object, ...]


class ConnectionPool:
    """This pool follows an index that is replaced, and keeps no idle connection across a fork.

    Attributes:
        is_read_only: Whether this process lacks the right to write to the index.
    """

    def __init__(self, path: Path, verify: Callable[[sqlite.Connection], None]) -> None:
        self.is_read_only = not all(os.access(it, os.W_OK) for it in (path, path.parent))
        self._path, self._verify = path, verify
        self._idle: list[tuple[Identity, sqlite.Connection]] = []
        self._lock = forks.ForkSafeLock()
        self._pinned = threading.local()
        self._is_closed = False
        forks.before_fork(self, ConnectionPool._close_idle)

    @contextmanager
    def connection(self) -> Iterator[sqlite.Connection]:
        """Lend a connection. What it has not committed at the end is rolled back."""
        with forks.postponed(), translate_errors(self._path.parent):
            identity = self.identity()
            self._require_same(getattr(self._pinned, "identity", identity), identity)
            db = self._take_idle(identity) or self._connect()
            changes = db.total_changes
            try:
                yield db
            finally:
                has_written = db.total_changes != changes
                self._give_back(identity, db)
            if has_written or self._is_immutable(identity):
                self._require_same(identity, self.identity())

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Keep this thread to the present catalogue, for a change of several transactions."""
        with translate_errors(self._path.parent):
            self._pinned.identity = self.identity()
        try:
            yield
        finally:
            del self._pinned.identity

    def identity(self) -> Identity:
        """Return what tells this catalogue from its successor. Raise StoreError if it is gone."""
        if self._is_closed:
            raise StoreError(f"The index {self._path.parent} is closed. Open it again.")
        sqlite.require_not_inherited(self._path)
        try:
            version = file_version(self._path)
        except (FileNotFoundError, NotADirectoryError):
            raise StoreError(
                f"The index {self._path.parent} was deleted or moved while it was open. Put it "
                "back or build it again, as with `ragkit index`, and it will be used at once."
            ) from None
        # A reader that cannot write shares the locks only while a writer's WAL exists. Otherwise
        # it reads without any, and has to notice for itself when a writer comes.
        if self.is_read_only and not Path(f"{self._path}-shm").exists():
            return version
        return (version.inode,)

    def close(self) -> None:
        with forks.postponed():
            self._is_closed = True
            self._close_idle()

    def _require_same(self, before: Identity, now: Identity) -> None:
        if before != now:
            raise StoreError(
                f"The index {self._path.parent} was replaced in the middle of this. Try again."
            )

    def _is_immutable(self, identity: Identity) -> bool:
        return len(identity) > 1

    def _take_idle(self, identity: Identity) -> sqlite.Connection | None:
        with self._lock:
            if any(other != identity for other, _ in self._idle):
                self._close_idle()
            return self._idle.pop()[1] if self._idle else None

    def _give_back(self, identity: Identity, db: sqlite.Connection) -> None:
        db.rollback()
        with self._lock:
            if self._is_closed:
                db.close()
            else:
                self._idle.append((identity, db))

    def _close_idle(self) -> None:
        while self._idle:
            try:
                self._idle.pop()[1].close()
            except IndexError:  # Another thread took the last one.
                return

    def _connect(self) -> sqlite.Connection:
        db = sqlite.connect(self._path, self._open_mode())
        try:
            for pragma in ("foreign_keys = ON", "trusted_schema = OFF", "secure_delete = ON"):
                db.execute(f"PRAGMA {pragma}")
            self._verify(db)
        except BaseException:
            db.close()
            raise
        return db

    def _open_mode(self) -> str:
        if not self.is_read_only:
            return "mode=rw"
        side_files = (Path(f"{self._path}{suffix}") for suffix in sqlite.SIDE_FILE_SUFFIXES)
        is_whole = not any(file.exists() and file.stat().st_size for file in side_files)
        return "immutable=1" if is_whole else "mode=ro"
