"""A chain turns its documents into numbered passages, which a model is shown and can cite."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ragkit.core.answers import Hit
from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import ConfigError
from ragkit.core.sentences import sentence_breaks
from ragkit.core.text import trim
from ragkit.core.tokens import estimate_tokens
from ragkit.llms.requests import Style
from ragkit.loaders.splitters.packing import SizeLimit, pack
from ragkit.loaders.splitters.sections import sections

PassageInput = Hit | Chunk | Document | str
"""A chain reads a search's hit, a chunk, a whole document or a plain text."""

_DELIMITER = re.compile(r"<(?=\s*/?\s*(?:passage|note)\b)", re.I)
_PATH = re.compile(r"[\w./ -]{0,60}[./][\w-]{1,20}/?")
_MAX_LABEL_LENGTH = 160


@dataclass(frozen=True)
class NumberedPassage:
    """A numbered passage is a text that a model cites as `[number]`."""

    hit: Hit
    origin: int  # the position of its document or hit among those that the chain was given
    number: int = 0

    @property
    def text(self) -> str:
        return self.hit.text

    def shown(self, style: Style) -> str:
        """Return the passage for a prompt, between delimiters that its own text cannot close.

        Only a chat model gets tags, since they confuse a small one.
        """
        if style != "chat":
            return fence_passage(self.text)
        label = ", ".join(filter(None, [self.hit.source, self.hit.context or self.hit.location]))
        label = " ".join(re.sub('["<>]', " ", label.replace(" > ", " / ")).split())[
            :_MAX_LABEL_LENGTH
        ]
        source = f' source="{label}"' if label else ""
        return (
            f'<passage number="{self.number}"{source}>\n{escape_delimiters(self.text)}\n</passage>'
        )


def fence_passage(text: str) -> str:
    """Put a text on one line between triple quotes, which it cannot close itself."""
    return '"""' + re.sub('"{3,}', '"', " ".join(text.split())) + '"""'


def escape_delimiters(text: str) -> str:
    """Escape the tags by which a document's text could end its passage early."""
    return _DELIMITER.sub("&lt;", text)


def as_passages(documents: Iterable[PassageInput] | PassageInput) -> list[NumberedPassage]:
    """Turn a chain's input into passages.

    A document is split at its pages and headings, so that a citation can name one.
    """
    given = [documents] if isinstance(documents, PassageInput) else documents
    if isinstance(documents, str) and _PATH.fullmatch(documents) and Path(documents).exists():
        raise ConfigError(f"{documents} is a path. Read it with load or load_folder first.")
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise ConfigError(f"Expected a list of documents, and got a {type(given).__name__}.")
    return [
        NumberedPassage(hit, origin)
        for origin, item in enumerate(given)
        for hit in _to_hits(item, origin)
        if hit.text.strip()
    ]


def number_passages(passages: Iterable[NumberedPassage]) -> list[NumberedPassage]:
    """Number passages from 1, in their order."""
    return [replace(passage, number=number) for number, passage in enumerate(passages, 1)]


def split_passage(passage: NumberedPassage, tokens: int) -> list[NumberedPassage]:
    """Split a passage into pieces of at most so many tokens, between sentences if possible."""
    hit, end = passage.hit, len(passage.text)
    spans = pack(
        hit.text, 0, end, SizeLimit(estimate_tokens, tokens), sentence_breaks(hit.text, 0, end)
    )
    pieces = (
        replace(hit, id=f"{hit.id}+{a}", text=hit.text[a:b], start=hit.start + a, end=hit.start + b)
        for a, b in spans
    )
    return [replace(passage, hit=piece) for piece in pieces]


def describe_locations(passages: Sequence[NumberedPassage], limit: int = 3) -> str:
    """Say where passages are from, for a warning, such as `leave.pdf, p. 2; office.txt`."""
    named = dict.fromkeys(", ".join(filter(None, [p.hit.source, p.hit.location])) for p in passages)
    shown = list(named)[:limit]
    if len(named) > limit:
        shown.append("…")
    return "; ".join(shown)


def _to_hits(item: object, origin: int) -> Iterator[Hit]:
    match item:
        case Hit():
            yield item
        case Chunk():
            yield as_hit(item)
        case str():
            yield from _to_hits(Document(item, f"document {origin + 1}"), origin)
        case Document():
            spans = (trim(item.text, *span) for span in sections(item, item.headings))
            yield from (as_hit(Chunk(item, start, end)) for start, end in spans if start < end)
        case _:
            raise ConfigError(
                f"A chain reads documents, chunks, hits or texts, and got a {type(item).__name__}."
            )


def as_hit(chunk: Chunk) -> Hit:
    """Describe a chunk as a hit that no search has scored."""
    return Hit(
        id=f"{chunk.source}@{chunk.start}",
        text=chunk.text,
        source=chunk.source,
        page=chunk.page,
        location=chunk.location,
        start=chunk.start,
        end=chunk.end,
        score=0,
        context=chunk.context,
        content_hash=chunk.document.content_hash,
        metadata=chunk.metadata,
    )
