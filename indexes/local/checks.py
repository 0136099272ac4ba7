"""Verifies the catalogue against itself, and the derived indexes against the catalogue."""

from collections.abc import Iterable, Iterator

import numpy as np

from ragkit.core.documents import Chunk, with_context
from ragkit.core.errors import ConfigError
from ragkit.core.text import pluralize
from ragkit.indexes.local.derived import Derived
from ragkit.indexes.local.reads import CatalogueSnapshot
from ragkit.indexes.rows import StoredChunk
from ragkit.indexes.store import Entry, Snapshot, chunk_key


def catalogue_faults(snapshot: CatalogueSnapshot) -> list[str]:
    faults = snapshot.structural_faults()
    if not faults:  # else its rows cannot be trusted
        width = snapshot.settings().get("dimensions", 0)
        for source in snapshot.sources():
            (entry,) = snapshot.entries([source])
            faults += document_faults(snapshot, entry, snapshot.stored_chunks(source), width)
    return [
        f"The catalogue is damaged: {fault}. Restore a copy, or move it away and index again."
        for fault in faults
    ]


def derived_faults(name: str, derived: Derived, snapshot: CatalogueSnapshot) -> list[str]:
    """One that is absent, behind or of another history is sound: that is what a kill leaves."""
    derived.load()
    if derived.stamp is None:
        sound = derived.is_absent()
    else:
        sound = not snapshot.descends_from(derived.stamp) or derived.agrees_with(snapshot)
    return [] if sound else [f"{name} is damaged. `ragkit compact` or compact() rebuilds it."]


def document_faults(
    snapshot: Snapshot, entry: Entry, chunks: Iterable[StoredChunk], width: int
) -> Iterator[str]:
    strays = bad_vectors = 0
    try:
        document = snapshot.document(entry.source)
        if document is None or document.content_hash != entry.content_hash:
            yield f"the text of {entry.source} is not the one that was stored"
            return
        for start, end, context, text, key, embedded, vector in chunks:
            chunk = Chunk(document, start, end, context)
            strays += text != chunk.text or key != chunk_key(with_context(context, text))
            bad_vectors += not _is_unit(vector, width) if embedded else vector is not None
    except (ConfigError, ValueError, TypeError, LookupError):
        yield f"the spans of {entry.source} do not fit its text"
    if strays:
        yield f"{entry.source} has {pluralize(strays, 'chunk')} at odds with its text"
    if bad_vectors:
        yield f"{entry.source} has {pluralize(bad_vectors, 'chunk')} with a lost or faulty vector"


def _is_unit(vector: bytes | None, width: int) -> bool:
    """Zero passes too: an embedder may give it for a text that it has no words for."""
    if vector is None or len(vector) != 4 * width:
        return False
    length = float(np.linalg.norm(np.frombuffer(vector, "<f4").astype(float)))
    return length == 0 or abs(length - 1) < 1e-3
