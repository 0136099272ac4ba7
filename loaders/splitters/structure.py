"""Splitters that follow a document's headings, paragraphs, sentences and rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ragkit.core.documents import Chunk, Document, Heading, skip_headings, with_context
from ragkit.core.errors import require_count
from ragkit.core.text import trim
from ragkit.loaders.splitters.context import TableContexts, breaks_around_tables
from ragkit.loaders.splitters.packing import SizeLimit, pack
from ragkit.loaders.splitters.sections import context, page_head, sections
from ragkit.loaders.splitters.splitter import TokenSizedSplitter
from ragkit.loaders.text.markdown import find_structure


@dataclass(frozen=True)
class SentenceSplitter(TokenSizedSplitter):
    """The default. A chunk crosses no page or heading, and ends with a paragraph or a sentence.

    A table is cut between rows, and a chunk that lacks its header has that in its context.
    `size` holds the chunk's context too, so nothing that is embedded is cut off.
    """

    def split(self, document: Document) -> list[Chunk]:
        return list(_split(document, document.headings, self._limit()))


@dataclass(frozen=True)
class MarkdownSplitter(TokenSizedSplitter):
    """A chunk for each heading down to `level`. A section over `size` is cut at sentences.

    A document that came with no headings is searched for Markdown ones.
    """

    level: int = field(default=2, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("level", self.level)

    def split(self, document: Document) -> list[Chunk]:
        if not document.headings:
            headings, tables = find_structure(document.text)
            document = replace(document, headings=headings, tables=document.tables or tables)
        outer = [heading for heading in document.headings if heading.level <= self.level]
        return list(_split(document, outer, self._limit()))


def _split(document: Document, headings: Iterable[Heading], limit: SizeLimit) -> Iterator[Chunk]:
    for start, end in sections(document, headings):
        yield from _split_section(document, start, end, limit)


def _split_section(document: Document, start: int, end: int, limit: SizeLimit) -> Iterator[Chunk]:
    body, _ = trim(document.text, min(skip_headings(document, start), end), end)
    above = context(document, min(body, end - 1), limit, page_head(document, start, end))
    contexts = TableContexts(document, above, limit)
    breaks = list(breaks_around_tables(document, body, end, limit))
    for span in pack(
        document.text,
        start,
        end,
        limit,
        breaks,
        prefix_at=lambda at: with_context(contexts.at(at), ""),
    ):
        yield Chunk(document, *span, contexts.at(span[0]))
