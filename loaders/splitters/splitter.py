"""Define the splitter protocol, and the base of the built-in splitters that count tokens."""

import functools
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Protocol

from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import ConfigError, require_count
from ragkit.inference import defaults
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.embedding_config import EmbeddingConfig
from ragkit.inference.hub import EMBEDDER_FILES
from ragkit.inference.tokenizer import Tokenizer
from ragkit.loaders.splitters.packing import SizeLimit

# Longer chunks blur the vector and slow the reranker, even where the embedder would take them.
_MAX_DEFAULT_SIZE = 256


class Splitter(Protocol):
    """A splitter cuts a document into the chunks that are indexed and retrieved."""

    def split(self, document: Document, /) -> Iterable[Chunk]:
        """Split a document into chunks.

        Args:
            document: The document to split.

        Returns:
            Its chunks, each of which is a span of `document.text`.
        """


class TokenCounter(Protocol):
    """A token counter is the part of an embedder that a splitter needs."""

    @property
    def max_tokens(self) -> int: ...

    def count_tokens(self, text: str) -> int: ...


def require_sizes(size: int | None, overlap: int) -> None:
    """Raise ConfigError unless the size is positive and the overlap is less than it."""
    require_count("overlap", overlap, least=0)
    if size is not None:
        require_count("size", size)
        if overlap >= size:
            raise ConfigError(f"overlap ({overlap}) must be less than size ({size}).")


@dataclass(frozen=True)
class TokenSizedSplitter:
    """This is the base of the splitters whose `size` and `overlap` count tokens.

    `size` defaults to the embedder's window, up to 256 tokens. `tokenizer` defaults to the
    library's embedder, and outside a library to the default embedder.
    """

    size: int | None = None
    overlap: int = 0
    _: KW_ONLY
    tokenizer: TokenCounter | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require_sizes(self.size, self.overlap)

    def _size_limit(self) -> SizeLimit:
        tokenizer = self.tokenizer or _load_default_counter()
        size = self.size or min(tokenizer.max_tokens, _MAX_DEFAULT_SIZE)
        require_sizes(size, self.overlap)
        return SizeLimit(tokenizer.count_tokens, size, self.overlap)


class _DefaultTokenCounter:
    """Count tokens as the default embedder does, without loading its model."""

    def __init__(self) -> None:
        checkpoint = Checkpoint.from_hub(defaults.EMBEDDER, EMBEDDER_FILES)
        self._tokenizer = Tokenizer(checkpoint)
        self.max_tokens = EmbeddingConfig.of(checkpoint).window - self._tokenizer.frame_size(
            pair=False
        )

    def count_tokens(self, text: str) -> int:
        return self._tokenizer.count(text)


_load_default_counter = functools.cache(_DefaultTokenCounter)
