"""Works out what has changed in a folder, and revises the index to match."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ragkit.core.errors import LoadError
from ragkit.core.metadata import Metadata
from ragkit.indexes import settings
from ragkit.indexes.reports import OnProgress, Progress
from ragkit.indexes.store import Entry, Unread
from ragkit.indexes.sync import retries
from ragkit.indexes.sync.batches import alongside, batches
from ragkit.indexes.sync.metadata import GivenMetadata, MetadataChoice
from ragkit.indexes.sync.reading import Reading, ReadJob
from ragkit.indexes.sync.writer import Revision
from ragkit.indexes.sync.wrong_folders import require_most_files, require_some_files
from ragkit.loaders import registry as formats
from ragkit.loaders.limits import LoadOptions
from ragkit.loaders.walk import File, Listing, unreadable_message, walk

_LOADERS_VERSION = 1  # raise it when a built-in loader reads better, and files are read again
# Some clocks tick only every two seconds, so a file this fresh can change and leave no trace.
_SETTLED_NS = 2_000_000_000


@dataclass(frozen=True)
class Folder:
    """A folder, and how its owner wants it read."""

    path: Path
    index_location: Path | None  # None if the index is in a database
    loaders: Mapping[str, formats.Loader]
    metadata: MetadataChoice | None
    terms: LoadOptions

    @property
    def is_shared(self) -> bool:
        """Other machines may sync it too, and know its files by other devices and inodes."""
        return self.index_location is None

    def identity(self) -> str | None:
        """Tells this folder from another, and a drive from its bare mount point, unless shared."""
        if self.is_shared:
            return "shared"
        try:
            status = self.path.stat()
        except OSError:
            return None
        return f"{status.st_dev}:{status.st_ino}"


@dataclass
class _Case:
    """A file, with what the index has of it and the metadata that it is given."""

    file: File
    old: Entry | None
    signature: str
    given: Metadata


class FolderSync:
    """A `quick` one does no OCR, and retries a file only if it or the terms have changed."""

    def __init__(self, revision: Revision, folder: Folder, *, quick: bool) -> None:
        self._revision, self._folder, self._store = revision, folder, revision.index.store
        with self._store.read() as snapshot:
            stored = snapshot.settings()
            self._unread_before = {u.source: u for u in snapshot.unread()}
        self._quick, self._last_identity = quick, stored.get("folder")
        self._identity = folder.identity()  # by the end, a bare mount point may be in its place
        self._terms = replace(folder.terms, ocr=not quick)
        self._loaders = settings.ready_loaders(stored, folder.loaders)
        self._loaders_setting = {e: settings.loader_setting(it) for e, it in self._loaders.items()}
        described = json.dumps([_LOADERS_VERSION, self._loaders_setting], sort_keys=True)
        self._loaders_hash = hashlib.sha256(described.encode()).hexdigest()[:8]
        self._given = GivenMetadata(folder.metadata, folder.path, stored.get("metadata"))
        self._added_bare: list[str] = []  # with no given metadata
        self._unread: dict[str, Unread] = {}
        self._started = time.time_ns()

    def run(self, progress: OnProgress | None) -> list[str]:
        """Return the warnings that concern no one file."""
        own_files = filter(None, (self._folder.index_location, self._given.table_path))
        listing = walk(self._folder.path, list(own_files))
        self._refuse_wrong_folder(listing)
        with self._store.write() as transaction:
            chosen = {"loaders": self._loaders_setting, "metadata": self._given.setting}
            transaction.set_settings(chosen)

        if names := [c.file.name for c in self._cases(listing.files) if not self._settle(c)]:
            self._read(listing, names, progress or (lambda progress: None))
        self._conclude(listing)
        return self._given.warnings(listing.sources, self._added_bare)

    def _refuse_wrong_folder(self, listing: Listing) -> None:
        folder, location = self._folder, self._folder.index_location
        is_inside = location is not None and location.is_relative_to(folder.path)
        is_another = not is_inside and self._last_identity not in (None, self._identity)
        with self._store.read() as snapshot:
            if folder.is_shared:
                require_most_files(snapshot, listing, quick=self._quick)
            elif is_another:
                require_some_files(snapshot, listing, quick=self._quick)

    def _cases(self, files: Iterable[File]) -> Iterator[_Case]:
        for batch in batches(files):
            entries = self._revision.before(file.source for file in batch)
            for file in batch:
                old = entries.get(file.source)
                earlier = old or self._unread_before.get(file.source)
                given = earlier.given_metadata if earlier else {}
                yield _Case(file, old, self._signature(file.status), given)

    def _settle(self, case: _Case) -> bool:
        """Deal with a file that need not be opened, and say whether it was one."""
        source, old, signature = case.file.source, case.old, case.signature
        before = self._unread_before.get(source)
        if old and old.origin == "added":
            if self._give_metadata(case):
                reason = f"{source} is left out, as a document was added under that source."
                self._leave(case, "skipped", reason, lasting=False)
        elif signature and old and old.signature == signature and not self._may_gain(old):
            if self._give_metadata(case):
                self._keep(case, old)
        elif self._quick and signature and before and before.signature == self._marked(signature):
            if self._give_metadata(case):
                self._leave(case, before.kind, before.reason)
        else:
            return False
        return True

    def _read(self, listing: Listing, names: list[str], progress: OnProgress) -> None:
        """A file counts as done once it is committed."""
        revision = self._revision
        planned = (
            (number, case, job)
            for number, case in enumerate(self._cases(listing.look_at(names)), 1)
            if (job := self._plan(case, listing.root / case.file.name))
        )
        work = alongside(
            planned, lambda it: revision.executor.read((job for *_, job in it), revision.splitting)
        )
        progress(Progress("reading", 0, len(names)))
        with closing(work):
            for (number, case, job), reading in work:
                self._take(case, job, reading)
                if revision.commit_if_due() and number < len(names):
                    progress(Progress("reading", number, len(names)))
        revision.commit()
        progress(Progress("reading", len(names), len(names)))

    def _plan(self, case: _Case, path: Path) -> ReadJob | None:
        """The job that reads a file, or None if it has failed or is skipped."""
        if not (self._give_metadata(case) and (loader := self._loader_for(case, path))):
            return None
        old, known = case.old, ""
        if old and old.loader == _name(loader) and not self._may_gain(old):
            known = old.file_hash if old.file_metadata["size"] == case.file.status.st_size else ""
        return ReadJob(case.file.source, path, loader, known, self._terms)

    def _may_gain(self, entry: Entry) -> bool:
        return not self._quick and retries.may_gain(entry, self._terms)

    def _give_metadata(self, case: _Case) -> bool:
        """Whether that went well. If not, the file has failed."""
        try:
            case.given = self._given.of(case.file.source, case.given)
        except LoadError as error:
            self._fail(case, str(error), lasting=False)
            return False
        return True

    def _loader_for(self, case: _Case, path: Path) -> formats.Loader | None:
        try:
            with path.open("rb") as content:
                head = content.read(formats.HEAD_SIZE)
            return formats.choose_loader(case.file.source, head, self._loaders)
        except OSError as error:
            self._fail(case, unreadable_message(case.file.source, error), lasting=False)
        except formats.UnsupportedFileError as error:
            if case.old:  # it was readable, so it may be damaged
                self._fail(case, str(error), lasting=True)
            else:
                self._leave(case, "skipped", str(error))
        return None

    def _take(self, case: _Case, job: ReadJob, reading: Reading) -> None:
        document = reading.document
        if reading.error:
            # The next sync may bring other passwords, or the loader, and there is no telling.
            hopeful = self._terms.passwords or isinstance(job.loader, settings.AbsentLoader)
            lasting = reading.cause == "limit" or (reading.cause == "content" and not hopeful)
            self._fail(case, reading.error, lasting=lasting)
        elif document is None:
            assert case.old is not None  # its hash is what spared the parsing
            facts = formats.file_facts(case.file.status)
            self._keep(case, replace(case.old, signature=case.signature, file_metadata=facts))
        elif reading.split is None:
            reason = " ".join(document.warnings) or f"{job.source} holds no text."
            self._leave(case, "skipped", reason)
        else:
            entry = Entry(
                source=job.source,
                origin="file",
                content_hash=document.content_hash,
                signature=case.signature,
                file_hash=reading.file_hash,
                loader=_name(job.loader),
                file_metadata=formats.file_facts(case.file.status),
                own_metadata=document.metadata,
                given_metadata=case.given,
                load_warnings=document.warnings,
                awaits=retries.awaited(document, self._terms),
            )
            self._revision.put(case.old, entry, reading.split)
            if not (case.old or case.given):
                self._added_bare.append(job.source)

    def _keep(self, case: _Case, entry: Entry) -> None:
        assert case.old is not None
        if entry.given_metadata != case.given:
            entry = replace(entry, given_metadata=case.given)
        self._revision.keep(case.old, entry)

    def _fail(self, case: _Case, reason: str, *, lasting: bool) -> None:
        if case.old:
            reason += " The index keeps the version that it last read."
        self._leave(case, "failed", reason, lasting=lasting)

    def _leave(
        self, case: _Case, kind: Literal["failed", "skipped"], reason: str, *, lasting: bool = True
    ) -> None:
        """`lasting` says that the reason holds for as long as the file stays as it is."""
        if case.old and case.old.origin == "file" and kind == "failed":
            self._keep(case, case.old)
        source, signature = case.file.source, self._marked(case.signature) if lasting else ""
        self._unread[source] = Unread(source, kind, reason, signature, case.given)

    def _conclude(self, listing: Listing) -> None:
        """Remove what is gone. What lies in a folder that could not be listed may not be."""
        unseen = tuple(f"{source}/" for source in listing.unreadable)
        for entry in self._revision.untouched():
            if entry.origin == "file" and not f"{entry.source}/".startswith(unseen):
                self._revision.remove(entry)
            else:
                self._revision.keep(entry, entry)
        self._revision.commit()
        unread = [
            *self._unread.values(),
            *(Unread(source, "skipped", reason) for source, reason in listing.skipped.items()),
            *(Unread(source, "failed", reason) for source, reason in listing.unreadable.items()),
        ]
        with self._store.write() as transaction:
            transaction.set_unread(unread)
            transaction.set_settings({"folder": self._identity})

    def _marked(self, signature: str) -> str:
        return signature and f"{signature} {retries.failure_mark(self._terms)}"

    def _signature(self, status: os.stat_result) -> str:
        """An edit can keep the size and the mtime, but not the ctime. Empty if there is no telling.

        Windows gives the time of creation as the ctime, so there every file is hashed.
        """
        if os.name == "nt" or self._started - status.st_ctime_ns < _SETTLED_NS:
            return ""
        times = f"{status.st_mtime_ns} {status.st_ctime_ns}"
        inode = 0 if self._folder.is_shared else status.st_ino
        return f"{status.st_size} {times} {inode} {self._loaders_hash}"


def _name(loader: formats.Loader) -> str:
    return f"{settings.as_text(settings.loader_setting(loader))} v{_LOADERS_VERSION}"
