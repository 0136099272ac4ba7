"""A chunker prepares a document for storage, with its chunks, their keys and its language."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ragkit.core.documents import Chunk, Document, with_context
from ragkit.core.errors import ConfigError
from ragkit.core.text import pluralize
from ragkit.embeddings.embedder import Embedder
from ragkit.indexes import settings
from ragkit.indexes.analysis.languages import language_of
from ragkit.indexes.store import DocumentRecord, KeyedChunk, chunk_key
from ragkit.loaders import Splitter
from ragkit.system.threads import Lazy


@dataclass(frozen=True)
class ChunkedDocument:
    """This is a document with its chunks, and a warning if any is too long for the embedder."""

    document: Document
    chunks: Sequence[KeyedChunk]
    language: str
    warning: str

    def update_record(self, record: DocumentRecord) -> DocumentRecord:
        return replace(record, split_warning=self.warning, language=self.language)


class Chunker:
    """This runs one writer's splitter, which is loaded only if there is something to split."""

    def __init__(
        self, named: Splitter | None, setting: dict[str, Any], embedder: Callable[[], Embedder]
    ) -> None:
        self.named, self.setting, self.embedder = named, setting, Lazy(embedder)
        self.name = settings.format_description(setting)
        self._splitter = Lazy(lambda: settings.resolve_splitter(named, setting, self.embedder()))

    def split(self, document: Document) -> ChunkedDocument:
        chunks = list(self._splitter().split(document))
        for chunk in chunks:
            if not isinstance(chunk, Chunk) or chunk.document.text != document.text:
                raise ConfigError(
                    f"The splitter {self.name} must give spans of the document that it was "
                    "handed, as Chunk(document, start, end)."
                )
        return self.with_given_chunks(document, chunks)

    def with_given_chunks(self, document: Document, chunks: Iterable[Chunk]) -> ChunkedDocument:
        embedder, keyed = self.embedder(), {}
        for chunk in chunks:
            text = with_context(chunk.context, chunk.text)
            tokens = embedder.count_tokens(text)
            keyed[chunk.start, chunk.end] = KeyedChunk(chunk, chunk_key(text), tokens)
        window, warning = embedder.max_tokens, ""
        if overlong := sum(chunk.tokens > window for chunk in keyed.values()):
            warning = (
                f"{document.source} has {pluralize(overlong, 'chunk')} over the "
                f"embedder's {window} "
                "tokens, and only keywords find what lies beyond. Split it smaller."
            )
        return ChunkedDocument(document, list(keyed.values()), language_of(document.text), warning)
