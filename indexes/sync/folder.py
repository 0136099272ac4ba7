"""A folder sync works out which files have changed, and updates the index to match."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ragkit.core.causes import cause_of
from ragkit.core.errors import LoadError
from ragkit.core.metadata import Metadata
from ragkit.core.text import pluralize
from ragkit.indexes import settings
from ragkit.indexes.reports import OnProgress, Progress
from ragkit.indexes.store import DocumentRecord, Snapshot, UnreadFile
from ragkit.indexes.sync import rereading
from ragkit.indexes.sync.executor import batches, zip_results
from ragkit.indexes.sync.metadata import GivenMetadata, MetadataChoice
from ragkit.indexes.sync.reading import ReadJob, ReadResult
from ragkit.indexes.sync.writer import BatchWriter
from ragkit.loaders import registry
from ragkit.loaders.limits import LoadOptions
from ragkit.loaders.walk import File, Listing, unreadable_message, walk

_SIGNATURE_VERSION = 1  # Were it raised, even a quick sync would open every file.
# Some clocks tick only every two seconds, so a file this fresh can change and leave no trace.
_MIN_FILE_AGE_NS = 2_000_000_000


@dataclass(frozen=True)
class Folder:
    """This is a folder, with the settings by which its files are read."""

    path: Path
    index_location: Path | None  # None if the index is in a database
    loaders: Mapping[str, registry.Loader]
    metadata: MetadataChoice | None
    options: LoadOptions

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


@dataclass
class _FileState:
    """This is a file, with its stored record and the metadata that it is given."""

    file: File
    old: DocumentRecord | None
    signature: str
    given: Metadata


class FolderSync:
    """This is one sync. A `quick` one does no OCR, and retries a file only after a change."""

    def __init__(self, writer: BatchWriter, folder: Folder, *, quick: bool) -> None:
        self._writer, self._folder, self._store = writer, folder, writer.index.store
        with self._store.read() as snapshot:
            stored = snapshot.settings()
            self._unread_before = {u.source: u for u in snapshot.unread()}
        self._quick, self._last_identity = quick, stored.get("folder")
        self._identity = folder.identity()  # by the end, a bare mount point may be in its place
        self._options = replace(folder.options, ocr=not quick)
        self._loaders = settings.resolve_loaders(stored, folder.loaders)
        self._loaders_setting = {e: settings.loader_setting(it) for e, it in self._loaders.items()}
        loaders = json.dumps([_SIGNATURE_VERSION, self._loaders_setting], sort_keys=True)
        self._loaders_hash = hashlib.sha256(loaders.encode()).hexdigest()[:8]
        self._given = GivenMetadata(folder.metadata, folder.path, stored.get("metadata"))
        self._added_without_metadata: list[str] = []
        self._unread: dict[str, UnreadFile] = {}
        self._upgraded = 0
        self._warnings: list[str] = []
        self._started = time.time_ns()

    def run(self, progress: OnProgress | None) -> list[str]:
        """Sync the folder, and return the warnings that concern no single file."""
        own_files = filter(None, (self._folder.index_location, self._given.table_path))
        listing = walk(self._folder.path, list(own_files))
        self._refuse_wrong_folder(listing)
        with self._store.write() as transaction:
            chosen = {"loaders": self._loaders_setting, "metadata": self._given.setting}
            transaction.set_settings(chosen)

        if names := [
            c.file.name
            for c in self._file_states(listing.files)
            if not self._resolve_without_reading(c)
        ]:
            self._read(listing, names, progress or (lambda progress: None))
        self._finish(listing)
        if self._upgraded:
            self._warnings.append(
                f"This ragkit reads some kinds of file better, so it read "
                f"{pluralize(self._upgraded, 'file')} again. "
                "Only the chunks that differ are embedded."
            )
        return self._warnings + self._given.warnings(listing.sources, self._added_without_metadata)

    def _refuse_wrong_folder(self, listing: Listing) -> None:
        """Keep a mistyped path or an unmounted drive from emptying an index that is elsewhere."""
        folder, location = self._folder, self._folder.index_location
        is_inside = location is not None and location.is_relative_to(folder.path)
        is_another = not is_inside and self._last_identity not in (None, self._identity)
        with self._store.read() as snapshot:
            if folder.is_shared:
                _require_most_files(snapshot, listing, quick=self._quick)
            elif is_another:
                _require_some_files(snapshot, listing, quick=self._quick)

    def _file_states(self, files: Iterable[File]) -> Iterator[_FileState]:
        for batch in batches(files):
            records = self._writer.stored_records(file.source for file in batch)
            for file in batch:
                old = records.get(file.source)
                earlier = old or self._unread_before.get(file.source)
                given = earlier.given_metadata if earlier else {}
                yield _FileState(file, old, self._signature(file.status), given)

    def _resolve_without_reading(self, state: _FileState) -> bool:
        """Deal with a file if it need not be opened, and tell whether that was so."""
        source, old, signature = state.file.source, state.old, state.signature
        before = self._unread_before.get(source)
        if old and old.origin == "added":
            if self._assign_metadata(state):
                reason = f"{source} is left out, as a document was added under that source."
                self._record_unread(state, "skipped", reason, permanent=False)
        elif signature and old and old.signature == signature and not self._should_reread(old):
            if self._assign_metadata(state):
                self._keep(state, old)
        elif (
            self._quick
            and signature
            and before
            and before.signature == self._failure_signature(signature)
        ):
            if self._assign_metadata(state):
                self._record_unread(state, before.kind, before.reason)
        else:
            return False
        return True

    def _read(self, listing: Listing, names: list[str], progress: OnProgress) -> None:
        """Read and store files. Progress counts a file once it is committed."""
        writer = self._writer
        planned = (
            (number, state, job)
            for number, state in enumerate(self._file_states(listing.look_at(names)), 1)
            if (job := self._plan_read(state, listing.root / state.file.name))
        )
        work = zip_results(
            planned, lambda it: writer.executor.read((job for *_, job in it), writer.chunker)
        )
        progress(Progress("reading", 0, len(names)))
        with closing(work):
            for (number, state, job), result in work:
                self._store_result(state, job, result)
                if writer.commit_if_due() and number < len(names):
                    progress(Progress("reading", number, len(names)))
        writer.commit()
        progress(Progress("reading", len(names), len(names)))

    def _plan_read(self, state: _FileState, path: Path) -> ReadJob | None:
        """Return the job that reads a file, or None if the file has failed or is skipped."""
        if not (self._assign_metadata(state) and (loader := self._loader_for(state, path))):
            return None
        old, known = state.old, ""
        if old and rereading.was_read_by(old, loader) and not self._should_reread(old):
            known = old.file_hash if old.file_metadata["size"] == state.file.status.st_size else ""
        return ReadJob(state.file.source, path, loader, known, self._options)

    def _should_reread(self, record: DocumentRecord) -> bool:
        return not self._quick and rereading.is_worth_rereading(record, self._options)

    def _assign_metadata(self, state: _FileState) -> bool:
        """Look up a file's metadata. If that fails, record the failure and return False."""
        try:
            state.given = self._given.metadata_for(state.file.source, state.given)
        except LoadError as error:
            self._fail(state, str(error), permanent=False)
            return False
        return True

    def _loader_for(self, state: _FileState, path: Path) -> registry.Loader | None:
        try:
            with path.open("rb") as content:
                head = content.read(registry.HEAD_SIZE)
            return registry.choose_loader(state.file.source, head, self._loaders)
        except OSError as error:
            self._fail(state, unreadable_message(state.file.source, error), permanent=False)
        except registry.UnsupportedFileError as error:
            if state.old and self._is_upgrade(state, path):
                self._keep_old_text(state, str(error))
            elif state.old:  # it was readable, so it may be damaged
                self._fail(state, str(error), permanent=True)
            else:
                self._record_unread(state, "skipped", str(error))
        return None

    def _store_result(self, state: _FileState, job: ReadJob, result: ReadResult) -> None:
        document = result.document
        is_upgrade = self._is_upgrade(state, job.path, result.file_hash)
        if is_upgrade and (problem := _reason_to_keep_old_text(result, state.old)):
            self._keep_old_text(state, problem)
        elif result.error:
            # The next sync may bring other passwords, or the loader, and there is no telling.
            may_succeed_later = self._options.passwords or isinstance(
                job.loader, settings.MissingLoader
            )
            permanent = result.cause == "limit" or (
                result.cause == "content" and not may_succeed_later
            )
            self._fail(state, result.error, permanent=permanent)
        elif document is None:
            assert state.old is not None  # its hash is what spared the parsing
            facts = registry.file_facts(state.file.status)
            self._keep(state, replace(state.old, signature=state.signature, file_metadata=facts))
        elif result.split is None:
            reason = " ".join(document.warnings) or f"{job.source} holds no text."
            self._record_unread(state, "skipped", reason)
        else:
            record = DocumentRecord(
                source=job.source,
                origin="file",
                content_hash=document.content_hash,
                signature=state.signature,
                file_hash=result.file_hash,
                loader=rereading.loader_name(job.loader),
                file_metadata=registry.file_facts(state.file.status),
                own_metadata=document.metadata,
                given_metadata=state.given,
                load_warnings=document.warnings,
                awaits=rereading.retry_condition(document, self._options),
            )
            self._writer.put(state.old, record, result.split)
            if is_upgrade:
                self._upgraded += 1
            if not (state.old or state.given):
                self._added_without_metadata.append(job.source)

    def _is_upgrade(self, state: _FileState, path: Path, file_hash: str = "") -> bool:
        """Tell whether a file is read only because its loader has improved."""
        if self._quick or not (state.old and rereading.has_outdated_text(state.old)):
            return False
        if not file_hash:
            with suppress(OSError), path.open("rb") as file:
                file_hash = hashlib.file_digest(file, "sha256").hexdigest()
        return file_hash == state.old.file_hash

    def _keep_old_text(self, state: _FileState, problem: str) -> None:
        assert state.old is not None
        self._keep(state, replace(state.old, signature=state.signature))
        self._warnings.append(
            f"{state.file.source} keeps the text that an earlier ragkit read, since it cannot be "
            f"read whole again: {problem}"
        )

    def _keep(self, state: _FileState, record: DocumentRecord) -> None:
        assert state.old is not None
        if record.given_metadata != state.given:
            record = replace(record, given_metadata=state.given)
        self._writer.keep(state.old, record)

    def _fail(self, state: _FileState, reason: str, *, permanent: bool) -> None:
        if state.old:
            reason += " The index keeps the version that it last read."
        self._record_unread(state, "failed", reason, permanent=permanent)

    def _record_unread(
        self,
        state: _FileState,
        kind: Literal["failed", "skipped"],
        reason: str,
        *,
        permanent: bool = True,
    ) -> None:
        """Record why a file was not read. A `permanent` reason holds until the file changes."""
        if state.old and state.old.origin == "file" and kind == "failed":
            self._keep(state, state.old)
        source, signature = (
            state.file.source,
            self._failure_signature(state.signature) if permanent else "",
        )
        self._unread[source] = UnreadFile(source, kind, reason, signature, state.given)

    def _finish(self, listing: Listing) -> None:
        """Remove the files that are gone, except under folders that could not be listed."""
        unseen = tuple(f"{source}/" for source in listing.unreadable)
        for record in self._writer.unvisited():
            if record.origin == "file" and not f"{record.source}/".startswith(unseen):
                self._writer.remove(record)
            else:
                self._writer.keep(record, record)
        self._writer.commit()
        unread = [
            *self._unread.values(),
            *(UnreadFile(source, "skipped", reason) for source, reason in listing.skipped.items()),
            *(
                UnreadFile(source, "failed", reason)
                for source, reason in listing.unreadable.items()
            ),
        ]
        with self._store.write() as transaction:
            transaction.set_unread(unread)
            transaction.set_settings({"folder": self._identity})

    def _failure_signature(self, signature: str) -> str:
        return signature and f"{signature} {_options_signature(self._options)}"

    def _signature(self, status: os.stat_result) -> str:
        """Return a text that changes with the file, or "" if its times cannot be trusted.

        An edit can keep the size and the mtime, but not the ctime. Windows gives the time of
        creation as the ctime, so there every file is hashed.
        """
        if os.name == "nt" or self._started - status.st_ctime_ns < _MIN_FILE_AGE_NS:
            return ""
        times = f"{status.st_mtime_ns} {status.st_ctime_ns}"
        inode = 0 if self._folder.is_shared else status.st_ino
        return f"{status.st_size} {times} {inode} {self._loaders_hash}"


def _reason_to_keep_old_text(result: ReadResult, old: DocumentRecord | None) -> str:
    """Return why reading a file again gave less than the index holds, or "" if it did not."""
    if result.document is None or old is None:
        return result.error
    if not rereading.is_less_complete(result.document, old):
        return ""
    return " ".join(filter(cause_of, result.document.warnings))


def _options_signature(options: LoadOptions) -> str:
    """Describe the options that a failure may be due to, without even a password's hash."""
    limits = options.limits
    signature = (
        f"{limits.file_megabytes}/{limits.unpacked_megabytes}/{limits.depth}/{limits.seconds:g}"
    )
    return f"{signature}/passwords" if options.passwords else signature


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
    records = (record for batch in batches(absent) for record in snapshot.records(batch))
    return sum(record.origin == "file" for record in records), len(known) - len(absent)
