"""Splitters that fill each chunk to a size, whatever the structure. Only pages part them."""

from dataclasses import dataclass

from ragkit.core.documents import Chunk, Document
from ragkit.core.sentences import sentence_breaks
from ragkit.loaders.splitters.packing import SizeLimit, pack
from ragkit.loaders.splitters.sections import sections
from ragkit.loaders.splitters.splitter import TokenSizedSplitter, require_sizes


@dataclass(frozen=True)
class CharacterSplitter:
    """At most `size` characters, ending with a paragraph or a sentence where one is in reach."""

    size: int = 800
    overlap: int = 0

    def __post_init__(self) -> None:
        require_sizes(self.size, self.overlap)

    def split(self, document: Document) -> list[Chunk]:
        text, limit = document.text, SizeLimit(len, self.size, self.overlap)
        return [
            Chunk(document, *span)
            for page in sections(document)
            for span in pack(text, *page, limit, sentence_breaks(text, *page))
        ]


@dataclass(frozen=True)
class TokenSplitter(TokenSizedSplitter):
    """As many whole words as fit in `size` tokens."""

    def split(self, document: Document) -> list[Chunk]:
        limit = self._limit()
        return [
            Chunk(document, *span)
            for page in sections(document)
            for span in pack(document.text, *page, limit)
        ]
