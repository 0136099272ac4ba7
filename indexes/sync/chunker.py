"""A chunker prepares a document for storage, with its chunks, their keys and its language."""

import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ragkit.core.cells import iter_texts
from ragkit.core.documents import Chunk, Document, Table, with_context
from ragkit.core.errors import ConfigError
from ragkit.core.text import UNSPACED_SCRIPTS, pluralize
from ragkit.embeddings.embedder import Embedder
from ragkit.indexes import settings
from ragkit.indexes.analysis.languages import language_of
from ragkit.indexes.store import DocumentRecord, KeyedChunk, chunk_key
from ragkit.loaders import Splitter
from ragkit.system.threads import Lazy

_MIN_ROWS_OF_A_LONG_TABLE = 1000
_ROWS_WITH_VECTORS = 100
_MAX_WORDS_IN_A_FIELD = 6  # A row's longest cell has more on average if it is prose.
_WORD = re.compile(f"[{UNSPACED_SCRIPTS}]{{2}}|[^\\W\\d_]{{2,}}")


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
        records = list(filter(None, (_far_records(document, it) for it in document.tables)))
        for chunk in chunks:
            text = with_context(chunk.context, chunk.text)
            is_records = any(chunk.start in span and chunk.end - 1 in span for span in records)
            tokens = 0 if is_records else max(embedder.count_tokens(text), 1)
            keyed[chunk.start, chunk.end] = KeyedChunk(chunk, chunk_key(text), tokens)
        window, warning = embedder.max_tokens, ""
        if overlong := sum(chunk.tokens > window for chunk in keyed.values()):
            warning = (
                f"{document.source} has {pluralize(overlong, 'chunk')} over the "
                f"embedder's {window} "
                "tokens, and only keywords find what lies beyond. Split it smaller."
            )
        return ChunkedDocument(document, list(keyed.values()), language_of(document.text), warning)


def _far_records(document: Document, table: Table) -> range:
    """Return the offsets of all but the first rows of a long table, unless its cells are prose.

    Such rows of names, dates and figures are all alike in meaning, so they get no vectors.
    """
    if document.text.count("\n", table.start, table.end) < _MIN_ROWS_OF_A_LONG_TABLE:
        return range(0)
    first = list(islice(iter_texts(document.text, table.start, table.end), _ROWS_WITH_VECTORS))
    words = (max(len(_WORD.findall(cell)) for cell in cells) for _, _, cells in first)
    is_prose = statistics.fmean(words) > _MAX_WORDS_IN_A_FIELD
    return range(0) if is_prose else range(first[-1][1], table.end)
