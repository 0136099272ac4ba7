"""Embed a little of an index's backlog, so that asking alone completes its vectors."""

from ragkit.core.documents import with_context
from ragkit.core.filters import Where
from ragkit.indexes.index import Index
from ragkit.indexes.status import sources_in

_SECONDS = 2.0  # No batch is begun after this.
_LIKELY_CHUNKS = 200  # about as many as two cores embed in that time


def embed_likeliest(index: Index, scope: Where | None, query: str) -> None:
    """Embed for about two seconds: first the chunks with a query's words, and then any others."""
    with index.store.read() as snapshot:
        if not snapshot.pending(1):
            return
        sources = sources_in(snapshot, scope)
    with index.view(scope) as view:
        hits = view.by_keywords(query, _LIKELY_CHUNKS) if query else []
        likely = [
            with_context(hit.context, hit.text)
            for hit, vector in zip(hits, view.vectors(hits), strict=True)
            if vector is None
        ]
    if index.embed_missing(index.executor, sources, None, first=likely, seconds=_SECONDS):
        index.store.flush()
