"""The seam for splitters, and what the built-in ones that count tokens share."""

import functools
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Protocol

from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import ConfigError, require_count
from ragkit.inference import defaults
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.embedding_config import EmbeddingConfig
from ragkit.inference.tokenizer import Tokenizer
from ragkit.loaders.splitters.packing import SizeLimit

# Longer chunks blur the vector and slow the reranker, even where the embedder would take them.
_USUAL_SIZE = 256


class Splitter(Protocol):
    def split(self, document: Document, /) -> Iterable[Chunk]: ...


class TokenCounter(Protocol):
    """What a splitter needs of an embedder."""

    @property
    def max_tokens(self) -> int: ...

    def count_tokens(self, text: str) -> int: ...


def require_sizes(size: int | None, overlap: int) -> None:
    require_count("overlap", overlap, least=0)
    if size is not None:
        require_count("size", size)
        if overlap >= size:
            raise ConfigError(f"overlap ({overlap}) must be less than size ({size}).")


@dataclass(frozen=True)
class TokenSizedSplitter:
    """`size` defaults to the embedder's window, up to 256 tokens.

    `tokenizer` defaults to the library's embedder, and outside a library to the default embedder.
    """

    size: int | None = None
    overlap: int = 0
    _: KW_ONLY
    tokenizer: TokenCounter | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require_sizes(self.size, self.overlap)

    def _limit(self) -> SizeLimit:
        tokenizer = self.tokenizer or _default_counter()
        size = self.size or min(tokenizer.max_tokens, _USUAL_SIZE)
        require_sizes(size, self.overlap)
        return SizeLimit(tokenizer.count_tokens, size, self.overlap)


class _DefaultCounter:
    def __init__(self) -> None:
        checkpoint = Checkpoint.from_hub(defaults.EMBEDDER)
        self._tokenizer = Tokenizer(checkpoint)
        self.max_tokens = EmbeddingConfig.of(checkpoint).window - self._tokenizer.frame_size(
            pair=False
        )

    def count_tokens(self, text: str) -> int:
        return self._tokenizer.count(text)


_default_counter = functools.cache(_DefaultCounter)
