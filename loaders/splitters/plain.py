"""These splitters go by the plain text. They keep to pages, but ignore headings and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ragkit.core.documents import Chunk, Document
from ragkit.core.sentences import sentence_breaks
from ragkit.loaders.splitters.packing import SizeLimit, pack
from ragkit.loaders.splitters.sections import sections
from ragkit.loaders.splitters.splitter import TokenSizedSplitter, require_sizes

_CODE_LINE = re.compile(r"^(?P<indent>[ \t]*)(?P<code>\S(?:.*\S)?)", re.M)
_BLOCK_CONTINUATION = re.compile(r"[)\]}]|(end|else|elif|except|finally|catch|fi|done)\b")
_DECORATOR_OR_COMMENT = re.compile(r"@|#|//|/?\*|--")

# These are the strengths of a break before a line of code.
_TOP_LEVEL_STRENGTH = 100  # Each column of indentation takes one off.
_BLANK_LINE_BONUS = 3  # This is worth less than a level of indentation.
_MIN_STRENGTH = 2
_ATTACHED_STRENGTH = 1  # The line belongs with the one above it.


@dataclass(frozen=True)
class CharacterSplitter:
    """Split by a count of characters, at a paragraph or a sentence where one is in reach.

    Args:
        size: The maximum number of characters in a chunk.
        overlap: The maximum number of characters that a chunk repeats from the one before.

    Raises:
        ConfigError: `size` is not positive, or `overlap` is negative or not less than `size`.
    """

    size: int = 800
    overlap: int = 0

    def __post_init__(self) -> None:
        require_sizes(self.size, self.overlap)

    def split(self, document: Document) -> list[Chunk]:
        """Split a document into chunks.

        Args:
            document: The document to split.

        Returns:
            Its chunks, in order.
        """
        text, limit = document.text, SizeLimit(len, self.size, self.overlap)
        return [
            Chunk(document, *span)
            for page in sections(document)
            for span in pack(text, *page, limit, sentence_breaks(text, *page))
        ]


@dataclass(frozen=True)
class TokenSplitter(TokenSizedSplitter):
    """Fill each chunk with as many whole words as fit.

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
        limit = self._size_limit()
        return [
            Chunk(document, *span)
            for page in sections(document)
            for span in pack(document.text, *page, limit)
        ]


@dataclass(frozen=True)
class CodeSplitter(TokenSizedSplitter):
    """Split source code between top-level definitions, else between methods, else between lines.

    It goes by indentation, so it serves any language.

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
        text, limit = document.text, self._size_limit()
        return [
            Chunk(document, *span)
            for page in sections(document)
            for span in pack(text, *page, limit, list(_find_code_breaks(text, *page)))
        ]


def _find_code_breaks(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield a break between each two lines. The less the second is indented, the stronger."""
    previous = None
    for line in _CODE_LINE.finditer(text, start, end):
        if previous:
            after_blank = text.count("\n", previous.end(), line.start()) > 1
            is_introduced = not after_blank and _DECORATOR_OR_COMMENT.match(previous["code"])
            if is_introduced or _BLOCK_CONTINUATION.match(line["code"]):
                yield previous.end(), _ATTACHED_STRENGTH
            else:
                strength = _TOP_LEVEL_STRENGTH - len(line["indent"].expandtabs(4))
                if after_blank:
                    strength += _BLANK_LINE_BONUS
                yield previous.end(), max(_MIN_STRENGTH, strength)
        previous = line
