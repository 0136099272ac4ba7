"""Keep a file from supplying a metadata field that the program gives to any document.

Whoever can write a file could otherwise put it into another's scope, by its front matter. A field
stays reserved when its last document goes, since a scope may still rest on it.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

from ragkit.indexes.store import DocumentRecord, Transaction
from ragkit.indexes.sync.executor import iter_records

SETTING = "reserved_fields"  # Only an index that has met a folder has it.
_LOADED_FIELDS = {"title"}  # An added document mostly has this from a loader, not from the program.


def program_fields(records: Iterable[DocumentRecord]) -> set[str]:
    """Return the fields that the program has given to these documents."""
    fields: set[str] = set()
    for record in records:
        fields.update(record.given_metadata)
        if record.origin == "added":
            fields.update(record.own_metadata.keys() - _LOADED_FIELDS)
    return fields


def withhold(record: DocumentRecord, reserved: Collection[str]) -> DocumentRecord:
    """Return a record in which the file's own values for the reserved fields do not count."""
    if record.origin != "file" or not (reserved or record.withheld):
        return record
    withheld = tuple(sorted(name for name in record.own_metadata if name in reserved))
    return record if withheld == record.withheld else replace(record, withheld=withheld)


def set_reserved(transaction: Transaction, reserved: Collection[str]) -> None:
    """Store which fields are reserved, and apply any change to every document."""
    if transaction.settings().get(SETTING) == sorted(reserved):
        return
    transaction.set_settings({SETTING: sorted(reserved)})
    for old in iter_records(transaction):
        if (record := withhold(old, reserved)) is not old:
            transaction.put_record(record)
