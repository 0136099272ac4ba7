"""These splitters follow a document's headings, paragraphs, sentences and table rows."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from ragkit.core.cells import row_spans
from ragkit.core.documents import Chunk, Document, Heading, skip_headings, with_context
from ragkit.core.errors import require_count
from ragkit.core.sentences import Break, sentence_breaks
from ragkit.core.text import trim
from ragkit.loaders.splitters.context import SectionContext
from ragkit.loaders.splitters.packing import SizeLimit, pack
from ragkit.loaders.splitters.sections import sections
from ragkit.loaders.splitters.splitter import TokenSizedSplitter
from ragkit.loaders.text.markdown import find_structure


@dataclass(frozen=True)
class SentenceSplitter(TokenSizedSplitter):
    """Split at every page and heading, then at paragraphs and sentences. This is the default.

    A table is cut between rows, and a chunk of it has its caption, unit and header as context.
    The context counts towards `size`, so nothing that is embedded is truncated.

    Args:
        size: The maximum number of tokens in a chunk. It defaults to the embedder's window, up
            to 256.
        overlap: The maximum number of tokens that a chunk repeats from the one before.
        tokenizer: What counts the tokens. It defaults to the library's embedder, and outside a
            library to the default embedder.

    Raises:
        ConfigError: `size` is not positive, or `overlap` is negative or not less than `size`.
    """

    def split(self, document: Document) -> list[Chunk]:
        """Split a document into chunks.

        Args:
            document: The document to split.

        Returns:
            Its chunks, in order.

        Raises:
            ConfigError: The size is too small for the overlap, or for one of the characters.
        """
        return list(_split_at_headings(document, document.headings, self._size_limit()))


@dataclass(frozen=True)
class MarkdownSplitter(TokenSizedSplitter):
    """Make a chunk for each heading down to `level`, and cut a longer section at sentences.

    A document that came with no headings is searched for Markdown ones.

    Args:
        size: The maximum number of tokens in a chunk. It defaults to the embedder's window, up
            to 256.
        overlap: The maximum number of tokens that a chunk repeats from the one before.
        tokenizer: What counts the tokens. It defaults to the library's embedder, and outside a
            library to the default embedder.
        level: The deepest level of heading that starts a new chunk.

    Raises:
        ConfigError: `size` or `level` is not positive, or `overlap` is negative or not less than
            `size`.
    """

    level: int = field(default=2, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("level", self.level)

    def split(self, document: Document) -> list[Chunk]:
        """Split a document into chunks.

        Args:
            document: The document to split.

        Returns:
            Its chunks, in order.

        Raises:
            ConfigError: The size is too small for the overlap, or for one of the characters.
        """
        if not document.headings:
            headings, tables = find_structure(document.text)
            document = replace(document, headings=headings, tables=document.tables or tables)
        outer = [heading for heading in document.headings if heading.level <= self.level]
        return list(_split_at_headings(document, outer, self._size_limit()))


def _split_at_headings(
    document: Document, headings: Iterable[Heading], limit: SizeLimit
) -> Iterator[Chunk]:
    for start, end in sections(document, headings):
        yield from _split_section(document, start, end, limit)


def _split_section(document: Document, start: int, end: int, limit: SizeLimit) -> Iterator[Chunk]:
    """Yield a section's chunks. No break is offered in its headings, so they stay with the body."""
    body_start, _ = trim(document.text, min(skip_headings(document, start), end), end)
    context = SectionContext(document, start, body_start, end, limit)
    breaks = _find_breaks(document, body_start, end, limit)

    def prefix_at(offset: int) -> str:
        return with_context(context.at(offset), "")

    for span in pack(document.text, start, end, limit, breaks, prefix_at=prefix_at):
        yield Chunk(document, *span, context.at(span[0]))


def _find_breaks(
    document: Document, start: int, end: int, limit: SizeLimit
) -> Iterator[tuple[int, int]]:
    """Yield the breaks between the sentences of prose, and between the rows of a table."""
    text, tables = document.text, document.tables
    for index in range(bisect_right(tables, start, key=lambda table: table.end), len(tables)):
        table = tables[index]
        if table.start >= end:
            break
        rows_start, rows_end = max(start, table.start), min(end, table.end)
        prose_start, prose_end = trim(text, start, rows_start)
        if prose_start < prose_end:
            yield from sentence_breaks(text, prose_start, prose_end)
            yield prose_end, Break.PARAGRAPH
        header = dict(islice(row_spans(text, table.start, table.end), table.header_rows))
        for row_start, row_end in row_spans(text, rows_start, rows_end):
            if (
                row_end - row_start > limit.size
                and limit.measure(text[row_start:row_end]) > limit.size
            ):
                yield from sentence_breaks(text, row_start, row_end)
            if row_end == table.end:
                yield row_end, Break.PARAGRAPH
            else:  # A header belongs with the row below it.
                yield row_end, Break.LINE if row_start in header else Break.BLOCK
        start = rows_end
    yield from sentence_breaks(text, start, end)
