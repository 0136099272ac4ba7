"""The form in which a conversation stores an answer: with references to its passages.

The passages' text stays in the index alone, so it goes when its document does. The functions work
on JSON values, so every other field of an answer is stored as it is.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from ragkit.core.answers import Answer
from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import StoreError
from ragkit.library import Library

Json = dict[str, Any]

_REFERENCE_FIELDS = ("id", "source", "start", "end", "content_hash", "score", "relevance", "copies")
_MAX_HITS = 5
_ANSWER = TypeAdapter(Answer)


def to_stored(answer: Mapping[str, Any]) -> Json:
    """Replace an answer's hits, and the passages that it cites without quoting, with references."""
    references = [{key: hit[key] for key in _REFERENCE_FIELDS} for hit in answer["hits"]]
    citations = [
        {**citation, "quote": ""} if citation["status"] == "referenced" else citation
        for citation in answer["citations"]
    ]
    return {**answer, "citations": citations, "hits": [], "references": references[:_MAX_HITS]}


def to_answer(restored: Json) -> Answer:
    """Return the answer that a JSON value stands for."""
    return _ANSWER.validate_python(restored)


class PassageLookup:
    """A reader of the passages that stored answers refer to. It loads each document once."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._documents: dict[str, Document | None] = {}
        self._contexts: dict[str, list[tuple[int, int, str]]] = {}

    def restore(self, stored: Mapping[str, Any]) -> Json:
        """Return a stored answer with those of its passages that the index still holds."""
        answer = {**asdict(Answer(text="")), **stored}
        hits = map(self._hit, answer.pop("references", ()))
        answer["hits"] = [hit for hit in hits if hit]
        answer["citations"] = list(map(self._citation, answer["citations"]))
        return answer

    def _hit(self, reference: Json) -> Json | None:
        if not (document := self._document(reference)):
            return None
        chunk = Chunk(document, reference["start"], reference["end"])
        if chunk.source not in self._contexts:
            with self._library._index.store.read() as snapshot:
                spans = snapshot.spans(chunk.source)
            self._contexts[chunk.source] = spans
        # A passage that a model read need not be a whole chunk. It has the nearest one's context.
        _, _, context = max(
            self._contexts[chunk.source],
            key=lambda span: min(span[1], chunk.end) - max(span[0], chunk.start),
            default=(0, 0, ""),
        )
        return {
            **reference,
            "text": chunk.text,
            "page": chunk.page,
            "location": chunk.location,
            "context": context,
            "metadata": chunk.metadata,
        }

    def _citation(self, citation: Json) -> Json:
        if citation["status"] == "referenced" and (document := self._document(citation)):
            return {**citation, "quote": document.text[citation["start"] : citation["end"]]}
        return citation

    def _document(self, reference: Json) -> Document | None:
        """Return the document that a reference points into, unless it is gone or has changed."""
        if (source := reference["source"]) not in self._documents:
            try:
                self._documents[source] = self._library.document(source)
            except StoreError:
                self._documents[source] = None
        document = self._documents[source]
        return document if document and document.content_hash == reference["content_hash"] else None
