"""Makes a document ready to be stored: its chunks, their keys and tokens, and its language."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ragkit.core.documents import Chunk, Document, with_context
from ragkit.core.errors import ConfigError
from ragkit.core.text import pluralize
from ragkit.core.threads import Lazy
from ragkit.embeddings.embedder import Embedder
from ragkit.indexes import settings
from ragkit.indexes.analysis.languages import language_of
from ragkit.indexes.store import Entry, KeyedChunk, chunk_key
from ragkit.loaders import Splitter


@dataclass(frozen=True)
class Split:
    """It has a warning if the embedder will not see all of the document."""

    document: Document
    chunks: Sequence[KeyedChunk]
    language: str
    warning: str

    def described(self, entry: Entry) -> Entry:
        return replace(entry, split_warning=self.warning, language=self.language)


class Splitting:
    """One writer's use of the splitter, which is loaded only if there is something to split."""

    def __init__(
        self, named: Splitter | None, setting: dict[str, Any], embedder: Callable[[], Embedder]
    ) -> None:
        self.named, self.setting, self.embedder = named, setting, Lazy(embedder)
        self.name = settings.as_text(setting)
        self._splitter = Lazy(lambda: settings.ready_splitter(named, setting, self.embedder()))

    def split(self, document: Document) -> Split:
        chunks = list(self._splitter().split(document))
        for chunk in chunks:
            if not isinstance(chunk, Chunk) or chunk.document.text != document.text:
                raise ConfigError(
                    f"The splitter {self.name} must give spans of the document that it was "
                    "handed, as Chunk(document, start, end)."
                )
        return self.split_as(document, chunks)

    def split_as(self, document: Document, chunks: Iterable[Chunk]) -> Split:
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
        return Split(document, list(keyed.values()), language_of(document.text), warning)
