"""Splitters that follow a document's headings, paragraphs and sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ragkit.core.documents import Chunk, Document, Heading, with_context
from ragkit.core.errors import require_count
from ragkit.core.sentences import sentence_breaks
from ragkit.core.text import trim
from ragkit.loaders.markdown import find_headings
from ragkit.loaders.splitters.packing import Limit, pack
from ragkit.loaders.splitters.sections import context, sections
from ragkit.loaders.splitters.splitter import SizedInTokens


@dataclass(frozen=True)
class SentenceSplitter(SizedInTokens):
    """The default. A chunk crosses no page or heading, and ends with a paragraph or a sentence.

    `size` holds the chunk's context too, so nothing that is embedded is cut off.
    """

    def split(self, document: Document) -> list[Chunk]:
        return list(_split(document, document.headings, self._limit()))


@dataclass(frozen=True)
class MarkdownSplitter(SizedInTokens):
    """A chunk for each heading down to `level`. A section over `size` is cut at sentences.

    A document that came with no headings is searched for Markdown ones.
    """

    level: int = field(default=2, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("level", self.level)

    def split(self, document: Document) -> list[Chunk]:
        if not document.headings:
            document = replace(document, headings=find_headings(document.text))
        outer = [heading for heading in document.headings if heading.level <= self.level]
        return list(_split(document, outer, self._limit()))


def _split(document: Document, headings: Iterable[Heading], limit: Limit) -> Iterator[Chunk]:
    text = document.text
    for start, end in sections(document, headings):
        body, _ = trim(text, min(document.past_headings(start), end), end)
        above = context(document, min(body, end - 1), limit)
        breaks = sentence_breaks(text, body, end)
        for span in pack(text, start, end, limit, breaks, prefix=with_context(above, "")):
            yield Chunk(document, *span, above)
