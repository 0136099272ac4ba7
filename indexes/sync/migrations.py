"""Bring the records of an index of version 0.1 up to date, at its first sync with a folder."""

from dataclasses import replace

from ragkit.indexes.store import DocumentRecord, RetryCondition, Store
from ragkit.indexes.sync import reserved
from ragkit.indexes.sync.executor import iter_records


def migrate_records(store: Store) -> None:
    """Migrate the records, unless that has been done. Call it with the write lock held."""
    with store.read() as snapshot:
        if reserved.SETTING in snapshot.settings():
            return
    with store.write() as transaction:
        for record in iter_records(transaction):
            if record.origin == "file" and (awaits := _retry_condition(record)) != record.awaits:
                transaction.put_record(replace(record, awaits=awaits))
        fields = reserved.program_fields(iter_records(transaction))
        reserved.set_reserved(transaction, fields)


def _retry_condition(record: DocumentRecord) -> RetryCondition:
    """Return what a record awaits. The first release told of limits and passwords only in words."""
    warnings = " ".join(record.load_warnings)
    if "--limit" in warnings:
        return "full sync"
    if "--password" in warnings:
        return "password" if record.awaits in ("", "password") else "full sync"
    return record.awaits
