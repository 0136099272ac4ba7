"""These checks compare the catalogue with itself, and the derived indexes with the catalogue."""

from collections.abc import Iterable, Iterator

import numpy as np

from ragkit.core.documents import Chunk, with_context
from ragkit.core.errors import ConfigError
from ragkit.core.text import pluralize
from ragkit.indexes.local.derived import DerivedIndex
from ragkit.indexes.local.reads import CatalogueSnapshot
from ragkit.indexes.rows import StoredChunk
from ragkit.indexes.store import DocumentRecord, Snapshot, chunk_key


def check_catalogue(snapshot: CatalogueSnapshot) -> list[str]:
    problems = snapshot.check_structure()
    if not problems:  # else its rows cannot be trusted
        dimensions = snapshot.settings().get("dimensions", 0)
        for source in snapshot.sources():
            (record,) = snapshot.records([source])
            problems += check_document(snapshot, record, snapshot.stored_chunks(source), dimensions)
    return [
        f"The catalogue is damaged: {problem}. Restore a copy, or move it away and index again."
        for problem in problems
    ]


def check_derived(name: str, derived: DerivedIndex, snapshot: CatalogueSnapshot) -> list[str]:
    """Check a derived index. One that is absent, behind or of another history is not damaged."""
    derived.load()
    if derived.stamp is None:
        is_sound = derived.is_absent()
    else:
        is_sound = not snapshot.descends_from(derived.stamp) or derived.matches_catalogue(snapshot)
    return [] if is_sound else [f"{name} is damaged. `ragkit compact` or compact() rebuilds it."]


def check_document(
    snapshot: Snapshot, record: DocumentRecord, chunks: Iterable[StoredChunk], dimensions: int
) -> Iterator[str]:
    """Yield a message for each way in which a document's rows disagree."""
    mismatched = bad_vectors = 0
    try:
        document = snapshot.document(record.source)
        if document is None or document.content_hash != record.content_hash:
            yield f"the text of {record.source} is not the one that was stored"
            return
        for start, end, context, text, key, embedded, vector in chunks:
            chunk = Chunk(document, start, end, context)
            mismatched += text != chunk.text or key != chunk_key(with_context(context, text))
            bad_vectors += not _is_unit(vector, dimensions) if embedded else vector is not None
    except (ConfigError, ValueError, TypeError, LookupError):
        yield f"the spans of {record.source} do not fit its text"
    if mismatched:
        yield f"{record.source} has {pluralize(mismatched, 'chunk')} at odds with its text"
    if bad_vectors:
        yield f"{record.source} has {pluralize(bad_vectors, 'chunk')} with a lost or faulty vector"


def _is_unit(vector: bytes | None, dimensions: int) -> bool:
    """Tell whether a vector has length 1, or 0, which an embedder may give for unknown words."""
    if vector is None or len(vector) != 4 * dimensions:
        return False
    length = float(np.linalg.norm(np.frombuffer(vector, "<f4").astype(float)))
    return length == 0 or abs(length - 1) < 1e-3
