"""This module summarises an index, or the part of it that a scope may see."""

from collections.abc import Sequence

from ragkit.core.filters import Where, compile_filter
from ragkit.core.text import pluralize
from ragkit.indexes import settings
from ragkit.indexes.reports import Problem, Status
from ragkit.indexes.store import Snapshot, Store, UnreadFile


def sources_in(snapshot: Snapshot, scope: Where | None) -> list[str] | None:
    """Return the sources within a scope, or None for all of them."""
    return None if scope is None else snapshot.sources(scope)


def unread_in(snapshot: Snapshot, scope: Where | None) -> list[UnreadFile]:
    """Return the files within a scope that the last sync did not index."""
    unread, passes = snapshot.unread(), compile_filter(scope)
    known = {e.source: e.metadata for e in snapshot.records(file.source for file in unread)}
    return [u for u in unread if passes(u.source, known.get(u.source, u.given_metadata))]


def status(store: Store, scope: Where | None) -> Status:
    with store.read() as snapshot:
        sources, stored = sources_in(snapshot, scope), snapshot.settings()
        unread = unread_in(snapshot, scope)
        return Status(
            documents=snapshot.document_count() if sources is None else len(sources),
            chunks=snapshot.chunk_count(sources),
            missing_vectors=snapshot.backlog(sources).chunks,
            embedder=stored["embedder"]["name"] if "embedder" in stored else None,
            revision=settings.stored_revision(stored),
            splitter=settings.format_description(stored["splitter"])
            if "splitter" in stored
            else None,
            failed=[Problem(u.source, u.reason) for u in unread if u.kind == "failed"],
            skipped=[Problem(u.source, u.reason) for u in unread if u.kind == "skipped"],
            warnings=snapshot.warnings(sources),
        )


def coverage_warnings(state: Status, *, vectors_matter: bool) -> list[str]:
    """Return a warning for each reason why a search may miss something that is in the folder."""
    lines = []
    if vectors_matter and state.missing_vectors:
        lines.append(
            f"Indexing is not finished, so {state.missing_vectors:,} of "
            f"{pluralize(state.chunks, 'passage')} can be found only by keywords. Each question "
            "adds to it, and `ragkit index` or a running server finishes it."
        )
    lines += unread_files(state)
    if state.warnings:
        more = len(state.warnings) - 1
        lines.append(state.warnings[0] + (f" `ragkit status` lists {more} more." if more else ""))
    return lines


def outdated_warnings(sources: Sequence[str]) -> list[str]:
    """Return the warning for files that a search left out, if there are any."""
    if not sources:
        return []
    return [
        f"The search left out {pluralize(len(sources), 'file')} that changed after being indexed "
        f"({_some_of(sources)}). `ragkit index` updates the index, or says why it cannot."
    ]


def _some_of(sources: Sequence[str]) -> str:
    return ", ".join([*sources[:3], "…"] if len(sources) > 3 else sources)


def unread_files(state: Status) -> list[str]:
    lines = []
    for problems, what in ((state.failed, "could not be read"), (state.skipped, "left out")):
        if problems:
            names = _some_of([problem.source for problem in problems])
            lines.append(
                f"{pluralize(len(problems), 'file')} {what} ({names}). `ragkit status` says why."
            )
    return lines
