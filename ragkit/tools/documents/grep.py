"""Count a phrase in all of a library's text, and show its places.

The keyword index cannot narrow this soundly. It holds the stems of chunks, so it misses part of a
word, a word that a chunk's end cuts, and text that a splitter left out.
"""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from ragkit.core.documents import Document
from ragkit.core.filters import Where
from ragkit.indexes.status import coverage_warnings, outdated_warnings
from ragkit.tools.documents.access import LibraryAccess
from ragkit.tools.documents.excerpts import Excerpt, locate
from ragkit.tools.documents.phrases import Phrase
from ragkit.tools.paging import NextCall, take_page
from ragkit.tools.tool import ToolError

_MAX_SECONDS = 20.0  # Clients give up on a call after 30 or 60 seconds.
_MAX_PHRASE_LENGTH = 300
_AROUND = 100  # characters to each side of a match
_MATCH_OVERHEAD = 150  # characters, for a match's place


@dataclass(frozen=True, kw_only=True)
class Match(Excerpt):
    """A place that has the words. `before` and `after` stand directly around `text`."""

    before: str
    text: str
    after: str


@dataclass(frozen=True, kw_only=True)
class MatchList:
    """Some of `total` matches in `document_count` documents, in order of source.

    `counts` has the documents with the most. `next` has the arguments that give more, or is null.
    """

    matches: list[Match]
    total: int
    document_count: int
    counts: dict[str, int]
    next: NextCall | None
    warnings: list[str]


@dataclass(frozen=True)
class _Scan:
    hits: list[Match]
    has_more: bool
    counts: Counter[str]
    warnings: list[str]


def grep(
    access: LibraryAccess, text: str, source: str, whole_words: bool, offset: int, limit: int
) -> MatchList:
    """Find a text in all documents, one or a folder's, and show about `limit` characters."""
    if len(text) > _MAX_PHRASE_LENGTH:
        raise ToolError(f"The text is over {_MAX_PHRASE_LENGTH} characters. Give a part of it.")
    phrase = Phrase(text, whole_words=whole_words)
    source = access.resolve(source)

    def scan(where: Where | None) -> _Scan:
        sources = access.sources(where)
        if source:
            folder = f"{source.rstrip('/')}/"
            sources = [it for it in sources if it == source or it.startswith(folder)]
            if not (sources or where):
                raise access.unknown_source_error(source)
        counts, warnings = _count(access, phrase, sources)
        matches, has_more = take_page(_find(access, phrase, counts, offset), _size, limit)
        return _Scan(matches, has_more, counts, warnings)

    found, outdated = access.read_current(scan)
    ranked = sorted(found.counts.items(), key=lambda item: (-item[1], item[0]))
    most, _ = take_page(ranked, lambda item: len(item[0]), limit // 4)
    next_call: NextCall = {"text": text, "source": source, "whole_words": whole_words}
    return MatchList(
        matches=found.hits,
        total=found.counts.total(),
        document_count=len(found.counts),
        counts=dict(most),
        next=next_call | {"offset": offset + len(found.hits)} if found.has_more else None,
        warnings=[
            *found.warnings,
            *outdated_warnings(outdated),
            *coverage_warnings(access.status(), vectors_matter=False),
        ],
    )


def _count(
    access: LibraryAccess, phrase: Phrase, sources: Sequence[str]
) -> tuple[Counter[str], list[str]]:
    """Count the matches in each document that has any, with a warning if time runs out."""
    counts, deadline = Counter[str](), time.monotonic() + _MAX_SECONDS
    with closing(access.texts(sources)) as texts:
        for done, (source, text) in enumerate(texts, 1):
            if count := phrase.count(text):
                counts[source] = count
            if done < len(sources) and time.monotonic() > deadline:
                return counts, [
                    f"Time ran out after {done:,} of {len(sources):,} documents, so there may be "
                    "more matches. Name a folder or a document as the source."
                ]
    return counts, []


def _find(
    access: LibraryAccess, phrase: Phrase, counts: Mapping[str, int], skip: int
) -> Iterator[Match]:
    """Yield the matches after the first `skip`, loading only the documents that have those."""
    for source, count in sorted(counts.items()):
        if skip < count:
            document = access.stored_document(source)
            yield from (_describe(document, *span) for span in phrase.spans(document.text, skip))
        skip = max(skip - count, 0)


def _describe(document: Document, start: int, end: int) -> Match:
    text = document.text
    before, after = text[max(start - _AROUND, 0) : start], text[end : end + _AROUND]
    if start > _AROUND and " " in before:  # Half a word would be misquoted.
        before = before.partition(" ")[2]
    if end + _AROUND < len(text) and " " in after:
        after = after.rpartition(" ")[0]
    return Match(
        source=document.source,
        page=document.page_at(start),
        location=locate(document, start, end),
        start=start,
        end=end,
        before=before,
        text=text[start:end],
        after=after,
    )


def _size(match: Match) -> int:
    texts = match.source, match.location, match.before, match.text, match.after
    return sum(map(len, texts)) + _MATCH_OVERHEAD
