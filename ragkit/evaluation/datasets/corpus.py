"""A corpus is what a system searches, in the units by which its results are judged."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from ragkit.core.documents import Document

Unit = Literal["document", "page", "paragraph"]

_PART_ID = re.compile(r"(.+)#(page|paragraph)=([1-9]\d*)", re.DOTALL)


@dataclass(frozen=True)
class CorpusDocument:
    """This is a document or a part of one.

    Attributes:
        id: The id that the judgements use.
        title: The title, which may be empty.
        text: The text, without the title.
    """

    id: str
    title: str
    text: str


class Corpus:
    """Iterating a corpus gives the units that are judged: documents, pages or paragraphs.

    A system that ranks those returns their ids. One that does its own splitting takes `documents`,
    or reads `folder` where there is one, and returns `Passage`s.

    Args:
        read: A function that returns the documents. It is called when they are first needed.
        unit: `document`, `page` or `paragraph`.
        folder: The folder that the documents are files of, if any.
        left_out: The sources in that folder that would give the answers away.
    """

    def __init__(
        self,
        read: Callable[[], Sequence[Document]],
        unit: Unit = "document",
        *,
        folder: Path | None = None,
        left_out: Sequence[str] = (),
    ) -> None:
        self.unit, self.folder = unit, folder
        self.left_out = tuple(left_out)  # sources in the folder that would give the answers away
        self._read = read

    @cached_property
    def documents(self) -> list[CorpusDocument]:
        """These are the whole documents. A file's id is its path in the folder."""
        return [_whole(document) for document in self._by_source.values()]

    def __iter__(self) -> Iterator[CorpusDocument]:
        return iter(self._units.values())

    def __len__(self) -> int:
        return len(self._units)

    def __contains__(self, id: object) -> bool:
        return id in self._units

    def __getitem__(self, id: str) -> CorpusDocument:
        return self._units[id]

    @cached_property
    def _by_source(self) -> dict[str, Document]:
        return {d.source: d for d in self._read() if d.source not in self.left_out}

    @cached_property
    def _units(self) -> dict[str, CorpusDocument]:
        units = {}
        for whole, document in zip(self.documents, self._by_source.values(), strict=True):
            if self.unit == "document" or not document.pages:
                units[whole.id] = whole
                continue
            for part in document.pages:
                id = part_id(whole.id, self.unit, part.number)
                units[id] = CorpusDocument(id, whole.title, whole.text[part.start : part.end])
        return units


def stored_document(corpus: Corpus, source: str) -> Document | None:
    """Return a document with its parts. In a corpus of paragraphs, those are its `pages`."""
    return corpus._by_source.get(source)


def unknown_id(id: str, corpus: Corpus) -> str:
    example = next((f", such as {unit.id!r}" for unit in corpus), "")
    return f"{id!r} is not the id of one of the corpus's {corpus.unit}s{example}."


def part_id(source: str, unit: Unit, number: int) -> str:
    """Return the id of a page or a paragraph, such as `leave.pdf#page=2`."""
    return f"{source}#{unit}={number}"


def source_of(id: str, unit: Unit) -> str:
    """Return the source of the document that a unit is, or is part of."""
    found = _PART_ID.fullmatch(id)
    return found[1] if found and found[2] == unit else id


def titled_document(id: str, title: str, text: str) -> Document:
    return Document(text, id, {"title": title} if title else {})


def _whole(document: Document) -> CorpusDocument:
    title = document.metadata.get("title")
    return CorpusDocument(document.source, title if isinstance(title, str) else "", document.text)
