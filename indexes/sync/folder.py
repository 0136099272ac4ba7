"""A folder sync works out which files have changed, and updates the index to match."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ragkit.core.causes import cause_of
from ragkit.core.errors import LoadError
from ragkit.core.filters import filtered_fields
from ragkit.core.metadata import Metadata
from ragkit.core.text import pluralize
from ragkit.indexes import settings
from ragkit.indexes.reports import OnProgress, Progress
from ragkit.indexes.store import DocumentRecord, Transaction, UnreadFile
from ragkit.indexes.sync import changes, rereading, rescreening, reserved
from ragkit.indexes.sync.chunker import ChunkedDocument
from ragkit.indexes.sync.executor import batches, iter_records, zip_results
from ragkit.indexes.sync.failures import Failure, Retry, describe_conditions
from ragkit.indexes.sync.metadata import GivenMetadata
from ragkit.indexes.sync.reading import ReadJob, ReadResult, when_to_retry_empty
from ragkit.indexes.sync.source_folder import Folder
from ragkit.indexes.sync.writer import BatchWriter
from ragkit.loaders import exclusions, registry
from ragkit.loaders.walk import File, Listing, online_only_message, unreadable_message, walk
from ragkit.system.cloud import is_online_only

_SIGNATURE_VERSION = 1  # Were it raised, even a quick sync would open every file.


@dataclass
class _FileState:
    """This is a file, with its stored record and the metadata that it is given."""

    file: File
    old: DocumentRecord | None
    signature: str
    given: Metadata
    failure: Failure | None  # the last one, if the same bytes would fare no better now


class FolderSync:
    """This is one sync. A `quick` one does no OCR, and leaves doubtful files to a full one.

    In a copy of a folder and its index, every file has another inode and ctime. Those are not
    stored unless a full sync changes the index anyway, or two machines would rewrite it in turn.
    """

    def __init__(self, writer: BatchWriter, folder: Folder, *, quick: bool) -> None:
        self._writer, self._folder, self._store = writer, folder, writer.index.store
        with self._store.read() as snapshot:
            stored = snapshot.settings()
            self._unread_before = {u.source: u for u in snapshot.unread()}
        self._quick, self._is_copy = quick, folder.is_copy(stored.get("folder"))
        self._copied_signatures: dict[str, str] = {}
        self._copied_unread: set[str] = set()
        self._changed = {folder.changed.pop() for _ in range(len(folder.changed))}
        self._identity = folder.identity()  # by the end, a bare mount point may be in its place
        self._options = replace(folder.options, ocr=not quick)
        self._loaders = settings.resolve_loaders(stored, folder.loaders)
        self._loaders_setting = {e: settings.loader_setting(it) for e, it in self._loaders.items()}
        loaders = json.dumps([_SIGNATURE_VERSION, self._loaders_setting], sort_keys=True)
        self._loaders_hash = hashlib.sha256(loaders.encode()).hexdigest()[:8]
        self._conditions = describe_conditions(self._options, self._loaders_hash)
        self._given = GivenMetadata(folder.metadata, folder.path, stored.get("metadata"))
        if stored.get("metadata") and not self._given.setting and writer.scope is None:
            with self._store.read() as snapshot:  # The user has taken the metadata back.
                added = (it for it in iter_records(snapshot) if it.origin == "added")
                writer.reserved = reserved.program_fields(added)
        writer.reserved |= self._given.fields
        self._added_without_metadata: list[str] = []
        self._unread: dict[str, UnreadFile] = {}
        self._upgraded = 0
        self._warnings: list[str] = []
        self._started = time.time_ns()
        self.found = changes.FolderState(self._identity)

    def run(self, progress: OnProgress | None) -> list[str]:
        """Sync the folder, and return the warnings that concern no single file."""
        started = time.monotonic()
        own_files = filter(None, (self._folder.index_location, self._given.table_path))
        listing = walk(self._folder.path, list(own_files), self._writer.stored_sources)
        with self._store.read() as snapshot:
            self._folder.refuse_if_wrong(snapshot, listing, quick=self._quick)
        self._warnings += listing.warnings
        self._options = replace(self._options, ignore_files=listing.ignore_files)
        self._conditions += f"/{rescreening.fingerprint(listing.ignore_files)}"
        self.found.add_rules(listing)
        rescreening.mark_outdated_files(self._store, listing.ignore_files)
        with self._store.write() as transaction:
            chosen = {"loaders": self._loaders_setting, "metadata": self._given.setting}
            transaction.set_settings(chosen)

        names = []
        for state in self._file_states(listing.files):
            self.found.add(state.file)
            if not self._resolve_without_reading(state):
                names.append(state.file.name)
        if (table := self._given.table_path) and table.is_relative_to(listing.root):
            for file in listing.look_at([table.relative_to(listing.root).as_posix()]):
                self.found.add(file)
        self.found.seconds = time.monotonic() - started
        if names:
            self._store.announce_writer()
            self._read(listing, names, progress or (lambda progress: None))
        self._finish(listing)
        if self._upgraded:
            self._warnings.append(
                f"This ragkit reads some kinds of file better, so it read "
                f"{pluralize(self._upgraded, 'file')} again. "
                "Only the chunks that differ are embedded."
            )
        return self._warnings + self._given.warnings(listing.sources, self._added_without_metadata)

    def _file_states(self, files: Iterable[File]) -> Iterator[_FileState]:
        for batch in batches(files):
            records = self._writer.stored_records(file.source for file in batch)
            for file in batch:
                old = records.get(file.source)
                earlier = old or self._unread_before.get(file.source)
                given = earlier.given_metadata if earlier else {}
                failure = Failure.of(self._unread_before.get(file.source))
                holds = failure.still_holds(self._conditions_for(file), quick=self._quick)
                signature = self._signature(file.status)
                yield _FileState(file, old, signature, given, failure if holds else None)

    def _conditions_for(self, file: File) -> str:
        return self._conditions + "/wanted" * file.is_wanted

    def _resolve_without_reading(self, state: _FileState) -> bool:
        """Deal with a file if it need not be opened, and tell whether that was so."""
        source, old = state.file.source, state.old
        signature = state.signature if changes.HAS_CHANGE_TIME or self._quick else ""
        if old and old.origin == "added":
            if self._assign_metadata(state):
                reason = f"{source} is left out, as a document was added under that source."
                self._record_unread(state, "skipped", reason, "any sync")
        elif (
            old and self._matches(old.signature, signature, state) and not self._should_reread(old)
        ):
            if self._assign_metadata(state):
                self._keep(state, old)
        elif state.failure and self._matches(state.failure.file, signature, state):
            if self._assign_metadata(state):
                self._repeat_failure(state, state.failure)
        elif self._is_outside_scope(state):
            self._pass_over(state)
        elif is_online_only(state.file.status):
            self._leave_online(state)
        else:
            return False
        return True

    def _matches(self, stored: str, signature: str, state: _FileState) -> bool:
        """Tell whether a stored signature shows that a file is unchanged."""
        if state.file.source in self._changed:
            return False
        if signature and stored == signature:
            return True
        return (
            self._is_copy
            and self._quick
            and stored.endswith(self._loaders_hash)
            and changes.is_copy_of(stored, state.file.status)
        )

    def _leave_online(self, state: _FileState) -> None:
        """Keep the text of an online-only file if it was read as it now is, or else skip it."""
        if not self._assign_metadata(state):
            return
        if state.old and state.old.file_metadata == registry.file_facts(state.file.status):
            self._keep(state, state.old)
        else:
            self._record_unread(
                state, "skipped", online_only_message(state.file.source), "any sync"
            )

    def _is_outside_scope(self, state: _FileState) -> bool:
        """Tell whether a file is known, without reading it, to be none of this sync's business."""
        source, old, writer = state.file.source, state.old, self._writer
        if writer.scope is None or (old and writer.in_scope(source, old.metadata)):
            return False
        if not self._assign_metadata(state):
            return True
        signature, own = self._folder.outside_scope.get(source, ("", {}))
        is_known = filtered_fields(writer.scope) <= {"source", *state.given}
        if not (is_known or (signature and signature == state.signature)):
            return False
        own = {key: value for key, value in own.items() if key not in writer.reserved}
        metadata = {**registry.file_facts(state.file.status), **own, **state.given}
        return not writer.in_scope(source, metadata)

    def _pass_over(self, state: _FileState) -> None:
        if state.old:
            self._writer.keep(state.old, state.old)
        if before := self._unread_before.get(state.file.source):
            self._unread.setdefault(before.source, before)

    def _read(self, listing: Listing, names: list[str], progress: OnProgress) -> None:
        """Read and store files. Progress counts a file once it is committed."""
        writer = self._writer
        planned = (
            (number, state, job)
            for number, state in enumerate(self._file_states(listing.look_at(names)), 1)
            if (job := self._plan_read(state, listing.path_of(state.file.name)))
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
        if state.failure and state.failure.file_hash:
            known = state.failure.file_hash
        elif old and rereading.was_read_by(old, loader) and not self._should_reread(old):
            known = old.file_hash if old.file_metadata["size"] == state.file.status.st_size else ""
        return ReadJob(
            state.file.source, path, loader, known, self._options, state.file.status.st_size
        )

    def _should_reread(self, record: DocumentRecord) -> bool:
        return not self._quick and rereading.is_worth_rereading(record, self._options)

    def _assign_metadata(self, state: _FileState) -> bool:
        """Look up a file's metadata. If that fails, record the failure and return False."""
        try:
            state.given = self._given.metadata_for(state.file.source, state.given)
        except LoadError as error:
            self._fail(state, str(error), "any sync")
            return False
        self._writer.reserved.update(state.given)
        return True

    def _loader_for(self, state: _FileState, path: Path) -> registry.Loader | None:
        try:
            head = registry.read_head(path, self._loaders)
            return registry.choose_loader(state.file.source, head, self._loaders)
        except OSError as error:
            self._fail(state, unreadable_message(state.file.source, error), "any sync")
        except registry.UnsupportedFileError as error:
            if state.old and self._is_upgrade(state, path):
                self._keep_old_text(state, str(error))
            elif state.old:  # it was readable, so it may be damaged
                self._fail(state, str(error), "full sync")
            else:
                self._record_unread(state, "skipped", str(error), "full sync")
        return None

    def _store_result(self, state: _FileState, job: ReadJob, result: ReadResult) -> None:
        from ragkit.loaders.secret_files import describe_secret_file  # slow to import

        document, file_hash = result.document, result.file_hash
        is_upgrade = self._is_upgrade(state, job.path, file_hash)
        if document is None and not result.error:  # Its hash has spared the parsing.
            self._keep_unchanged(state)
        elif is_upgrade and (problem := _reason_to_keep_old_text(result, state.old)):
            self._keep_old_text(state, problem)
        elif document is None:
            lacks_loader = isinstance(job.loader, settings.MissingLoader)
            self._fail(state, result.error, "any sync" if lacks_loader else result.retry, file_hash)
        elif result.split is None:
            reason = " ".join(document.warnings) or f"{job.source} holds no text."
            retry = when_to_retry_empty(document, job)
            self._record_unread(state, "skipped", reason, retry, file_hash)
        elif not state.file.is_wanted and (what := describe_secret_file(document)):
            reason = exclusions.skipped_message(job.source, what)
            self._record_unread(state, "skipped", reason, "change", file_hash)
        else:
            self._put(state, job, file_hash, result.split, is_upgrade=is_upgrade)

    def _keep_unchanged(self, state: _FileState) -> None:
        if state.failure and state.failure.file_hash:
            self._repeat_failure(state, state.failure)
        else:
            assert state.old is not None
            facts = registry.file_facts(state.file.status)
            record = replace(state.old, signature=state.signature, file_metadata=facts)
            if self._is_copy and changes.is_copy_of(state.old.signature, state.file.status):
                self._copied_signatures[record.source], record = state.signature, state.old
            self._keep(state, record)

    def _put(
        self,
        state: _FileState,
        job: ReadJob,
        file_hash: str,
        split: ChunkedDocument,
        *,
        is_upgrade: bool = False,
    ) -> None:
        document = split.document
        record = DocumentRecord(
            source=job.source,
            origin="file",
            content_hash=document.content_hash,
            signature=state.signature,
            file_hash=file_hash,
            loader=rereading.loader_name(job.loader),
            file_metadata=registry.file_facts(state.file.status),
            own_metadata=document.metadata,
            given_metadata=state.given,
            load_warnings=document.warnings,
            awaits=rereading.retry_condition(document, self._options),
        )
        self._writer.put(state.old, record, split)
        if not self._writer.in_scope(record.source, record.metadata):
            self._folder.outside_scope[record.source] = state.signature, document.metadata
        self._upgraded += is_upgrade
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

    def _fail(self, state: _FileState, reason: str, retry: Retry, file_hash: str = "") -> None:
        if state.old:
            reason += " The index keeps the version that it last read."
        self._record_unread(state, "failed", reason, retry, file_hash)

    def _repeat_failure(self, state: _FileState, failure: Failure) -> None:
        before = self._unread_before[state.file.source]
        self._record_unread(state, before.kind, before.reason, failure.retry, failure.file_hash)

    def _record_unread(
        self,
        state: _FileState,
        kind: Literal["failed", "skipped"],
        reason: str,
        retry: Retry,
        file_hash: str = "",
    ) -> None:
        if state.old and state.old.origin == "file" and kind == "failed":
            self._keep(state, state.old)
        failure = Failure(state.signature, file_hash, self._conditions_for(state.file), retry)
        source = state.file.source
        self._unread[source] = unread = UnreadFile(
            source, kind, reason, failure.encode(), state.given
        )
        before = self._unread_before.get(source)
        if (
            self._is_copy
            and before == replace(unread, signature=before.signature if before else "")
            and changes.is_copy_of(Failure.of(before).file, state.file.status)
        ):
            self._copied_unread.add(source)

    def _finish(self, listing: Listing) -> None:
        """Remove the files that are gone, except under folders that could not be listed."""
        unseen = tuple(f"{source}/" for source in listing.unreadable)
        stubs = listing.stubs.difference(listing.sources) if listing.stubs else set()
        for record in self._writer.unvisited():
            if record.source in stubs:
                stubs.remove(record.source)
                self._writer.keep(record, record)
            elif record.origin == "file" and not f"{record.source}/".startswith(unseen):
                self._writer.remove(record)
            else:
                self._writer.keep(record, record)
        self._writer.commit()
        is_adopted = not (self._quick or self._writer.scope) and self._writer.changed
        stays_a_copy = self._is_copy and not is_adopted
        if stays_a_copy:
            self._unread |= {it: self._unread_before[it] for it in self._copied_unread}
        unread = [
            *self._unread.values(),
            *(UnreadFile(source, "skipped", online_only_message(source)) for source in stubs),
            *(UnreadFile(source, "skipped", reason) for source, reason in listing.skipped.items()),
            *(
                UnreadFile(source, "failed", reason)
                for source, reason in listing.unreadable.items()
            ),
        ]
        with self._store.write() as transaction:
            transaction.set_unread(unread)
            stored = transaction.settings()
            identity = stored["folder"] if stays_a_copy else self._identity
            if not stays_a_copy:
                self._store_copied_signatures(transaction)
            was_whole = stored.get("folder") == identity and not stored.get("partial")
            is_partial = self._writer.scope is not None and not was_whole
            transaction.set_settings({"folder": identity, "partial": is_partial or None})

    def _store_copied_signatures(self, transaction: Transaction) -> None:
        for record in iter_records(transaction, self._copied_signatures):
            signature = self._copied_signatures[record.source]
            transaction.put_record(replace(record, signature=signature))

    def _signature(self, status: os.stat_result) -> str:
        """Return a text that changes with the file, or "" if its times cannot be trusted yet."""
        signature = changes.signature(self._folder, status, self._started)
        return signature and f"{signature} {self._loaders_hash}"


def _reason_to_keep_old_text(result: ReadResult, old: DocumentRecord | None) -> str:
    """Return why reading a file again gave less than the index holds, or "" if it did not."""
    if result.document is None or old is None:
        return result.error
    if not rereading.is_less_complete(result.document, old):
        return ""
    return " ".join(filter(cause_of, result.document.warnings))
