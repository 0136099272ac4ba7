"""Marking of the stored files that must be read again, because what is left out has changed.

That is so after a change to a `.ragkitignore`, and in an index that an older release made. Only
the stored text is looked at, so a file with nothing to lose or gain is not opened.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace

from ragkit.indexes.store import DocumentRecord, Snapshot, Store
from ragkit.indexes.sync.executor import iter_records
from ragkit.loaders.ignore_rules import IgnoreRules

_VERSION = 1  # Raise it when more kinds of secret are recognised.
_SETTING = "exclusions"
_CONTAINER_FORMATS = ("zip", "eml", "mbox", "msg")
_DOUBTFUL_ENDINGS = (".json", ".xml", ".yaml", ".yml", ".ini", ".cfg", ".zip")  # judged by content


def fingerprint(ignore_files: Mapping[str, str]) -> str:
    """Return a text that changes with all that decides what is left out of a file."""
    rules = json.dumps([_VERSION, ignore_files], sort_keys=True)
    return hashlib.sha256(rules.encode()).hexdigest()[:16]


def mark_outdated_files(store: Store, ignore_files: Mapping[str, str]) -> None:
    """Clear the signature and hash of each such file, so that any sync reads it."""
    rules, current = IgnoreRules(ignore_files), fingerprint(ignore_files)
    with store.read() as snapshot:
        if (previous := snapshot.settings().get(_SETTING)) == current:
            return
        outdated = [
            record
            for record in iter_records(snapshot)
            if record.origin == "file"
            and (_holds_too_much(snapshot, record, rules) or (previous and _may_gain(record)))
        ]
    with store.write() as transaction:
        for record in outdated:
            transaction.put_record(replace(record, signature="", file_hash=""))
        transaction.set_settings({_SETTING: current})


def _holds_too_much(snapshot: Snapshot, record: DocumentRecord, rules: IgnoreRules) -> bool:
    from ragkit.loaders.attachments import reason_to_leave_out  # Most syncs need none of these.
    from ragkit.loaders.redaction import redact
    from ragkit.loaders.secret_files import describe_secret_file, may_hold_credentials

    if (document := snapshot.document(record.source)) is None:
        return False
    if describe_secret_file(document) or redact(document) is not document:
        return True
    # Each file within an archive or a mail stands under its name as a heading.
    names = [heading.title for heading in document.headings] if _is_container(record) else []
    return any(
        reason_to_leave_out(name, document.source, rules)
        or may_hold_credentials(name)
        or name.endswith(_DOUBTFUL_ENDINGS)
        for name in names
    )


def _may_gain(record: DocumentRecord) -> bool:
    """Tell whether a file within this one may have been left out by a rule that is now gone."""
    return _is_container(record) and bool(record.load_warnings)


def _is_container(record: DocumentRecord) -> bool:
    return record.own_metadata.get("format") in _CONTAINER_FORMATS
