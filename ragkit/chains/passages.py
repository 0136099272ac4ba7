"""Numbered passages, which a model is shown and can cite."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from pathlib import Path

from ragkit.answering.evidence import Evidence
from ragkit.core.answers import Hit
from ragkit.core.cells import has_separator, row_spans, split_context
from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import ConfigError
from ragkit.core.sentences import sentence_breaks
from ragkit.core.text import trim
from ragkit.core.tokens import estimate_tokens
from ragkit.llms.requests import Style
from ragkit.loaders.splitters.packing import SizeLimit, pack
from ragkit.loaders.splitters.sections import sections

PassageInput = Hit | Chunk | Document | str
"""What a chain reads: a search's hit, a chunk, a whole document or a plain text."""

_DELIMITER = re.compile(r"<(?=\s*/?\s*(?:passage|note)\b)", re.I)
_PATH = re.compile(r"[\w./ -]{0,60}[./][\w-]{1,20}/?")
_MAX_LABEL_LENGTH, _MAX_HEADING_LENGTH = 300, 80


@dataclass(frozen=True)
class NumberedPassage:
    """A text that a model cites as `[number]`."""

    hit: Hit
    origin: int  # the position of its document or hit among those that the chain was given
    number: int = 0
    document: Document | None = field(default=None, repr=False, compare=False)  # if it was given
    names: str = ""  # the question's names for its document, whose text may say only "we"

    @property
    def text(self) -> str:
        return self.hit.text

    def shown(self, style: Style) -> str:
        """Return the passage for a prompt, between delimiters that its own text cannot close.

        Only a chat model gets tags, since they confuse a small one. Rows from the middle of a table
        stand under its header.
        """
        titles, text = split_context(self.hit.context)[0], self._under_its_header()
        if style != "chat":
            return fence_passage(text)
        titles = titles if text != self.text else self.hit.context
        label = ", ".join(filter(None, [self.names, self.hit.source, titles or self.hit.location]))
        label = " ".join(re.sub('["<>]', " ", label.replace(" > ", " / ")).split())[
            :_MAX_LABEL_LENGTH
        ]
        source = f' source="{label}"' if label else ""
        return f'<passage number="{self.number}"{source}>\n{escape_delimiters(text)}\n</passage>'

    def shown_briefly(self) -> str:
        """Return the passage under its file's name and its nearest heading."""
        heading = split_context(self.hit.context)[0].rpartition(" > ")[2]
        label = " ".join(
            f"{self.names} {self.hit.source} {heading[:_MAX_HEADING_LENGTH]}".replace(
                '"', " "
            ).split()
        )
        return f"{label}\n{fence_passage(self._under_its_header())}"

    def _under_its_header(self) -> str:
        header = split_context(self.hit.context)[1]
        return f"{header}\n{self.text}" if header and has_separator(self.text) else self.text


def fence_passage(text: str) -> str:
    """Put a text between triple quotes, which it cannot close. Only a table keeps its lines."""
    lines = (" ".join(line.split()) for line in text.splitlines() if line.strip())
    parts = (("\n" if is_row else " ").join(run) for is_row, run in groupby(lines, has_separator))
    return '"""' + re.sub('"{3,}', '"', "\n".join(parts)) + '"""'


def escape_delimiters(text: str) -> str:
    """Escape the tags by which a document's text could end its passage early."""
    return _DELIMITER.sub("&lt;", text)


def as_passages(
    documents: Iterable[PassageInput | NumberedPassage] | PassageInput,
) -> list[NumberedPassage]:
    """Turn a chain's input into passages.

    A document is split at its pages and headings, so that a citation can name one.
    """
    given = [documents] if isinstance(documents, PassageInput) else documents
    if isinstance(documents, str) and _PATH.fullmatch(documents) and Path(documents).exists():
        raise ConfigError(f"{documents} is a path. Read it with load or load_folder first.")
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise ConfigError(f"Expected a list of documents, and got a {type(given).__name__}.")
    passages = (p for origin, item in enumerate(given) for p in _to_passages(item, origin))
    return [replace(p, hit=replace(p.hit, context=_context_at(p, p.hit.start))) for p in passages]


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
        replace(
            hit,
            id=f"{hit.id}+{a}",
            text=hit.text[a:b],
            start=hit.start + a,
            end=hit.start + b,
            context=_context_at(passage, hit.start + a),
        )
        for a, b in spans
    )
    return [replace(passage, hit=piece) for piece in pieces]


def _context_at(passage: NumberedPassage, offset: int) -> str:
    """Return the context for a piece of a passage, with the header of a table that it begins in."""
    table = passage.document and passage.document.table_at(offset)
    if not (passage.document and table) or offset == table.start:
        return passage.hit.context
    text = passage.document.text
    header = islice(row_spans(text, table.start, table.end), table.header_rows)
    title = " ".join(filter(None, [table.caption, table.unit and f"({table.unit})"]))
    return "\n".join(filter(None, [title, *(text[a:b] for a, b in header if b < offset)]))


def describe_locations(passages: Sequence[NumberedPassage], limit: int = 3) -> str:
    """Say where passages are from, for a warning, such as `leave.pdf, p. 2; office.txt`."""
    named = dict.fromkeys(", ".join(filter(None, [p.hit.source, p.hit.location])) for p in passages)
    shown = list(named)[:limit]
    if len(named) > limit:
        shown.append("…")
    return "; ".join(shown)


def _to_passages(item: object, origin: int) -> list[NumberedPassage]:
    if isinstance(item, NumberedPassage):
        return [item]
    document = item if isinstance(item, Document) else None
    hits = (hit for hit in _to_hits(item, origin) if hit.text.strip())
    return [NumberedPassage(hit, origin, document=document) for hit in hits]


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


def from_evidence(item: Evidence, origin: int) -> NumberedPassage:
    """Describe a piece of evidence as a passage, with a hit of its own span."""
    citation = item.cite()
    place = {key: getattr(citation, key) for key in ("start", "end", "page", "location")}
    hit = replace(item.hit, id=f"{item.hit.id}@{item.start}", text=item.text, **place)
    return NumberedPassage(hit, origin, names=item.names)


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
