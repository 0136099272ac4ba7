"""Markdown is read as written, with its headings, its tables and its front matter."""

import functools
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from ragkit.core.documents import Document, Heading, Table
from ragkit.core.errors import ConfigError
from ragkit.core.metadata import normalize_metadata
from ragkit.core.text import trim
from ragkit.loaders.tables.captions import describe_tables
from ragkit.loaders.text.decoding import decode
from ragkit.loaders.text.front_matter import split_front_matter
from ragkit.loaders.text.markup import remove_embedded_files, remove_encoded_data

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


@dataclass(frozen=True)
class MarkdownLoader:
    """This loads Markdown. Front matter becomes metadata, and is not part of the text."""

    def __call__(self, data: bytes, source: str) -> Document:
        decoded = decode(data, source)
        text, warnings = decoded.text, decoded.warnings
        metadata = {"format": "markdown", **decoded.metadata}
        try:
            fields, body = split_front_matter(text)
            metadata |= normalize_metadata(fields, source)
            text = body
        except (ValueError, RecursionError, ConfigError) as error:
            reason = " ".join(str(error).split())
            warnings.append(f"The front matter of {source} is read as text: {reason}")
        text = remove_encoded_data(remove_embedded_files(text), source, warnings)
        headings, tables = find_structure(text)
        return describe_tables(
            Document(text, source, metadata, headings=headings, tables=tables, warnings=warnings)
        )


def find_structure(text: str) -> tuple[list[Heading], list[Table]]:
    """Find headings and pipe tables by GitHub's rules, so that nothing in a code block counts."""
    blocks, inlines = _parsers()
    line_starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text)), len(text)]
    headings, tables = [], []
    for opening, content in pairwise(_parse_blocks(blocks, text)):
        if opening.type == "table_open" and opening.map:
            tables.append(Table(*trim(text, *(line_starts[line] for line in opening.map))))
        elif opening.type == "heading_open" and opening.level == 0 and opening.map:
            parts = inlines.parseInline(content.content)[0].children or []
            words = (
                " " if p.type == "softbreak" else p.content
                for p in parts
                if p.type != "html_inline"
            )
            if title := " ".join("".join(words).split()):
                span = trim(text, *(line_starts[line] for line in opening.map))
                headings.append(Heading(title, int(opening.tag[1]), *span))
    return headings, tables


class _TokensOutsideTables(list["Token"]):
    """This list drops the tokens within a table, which would take sixty times the text's size."""

    _in_table = False

    def append(self, token: "Token") -> None:
        if token.type in ("table_open", "table_close"):
            self._in_table = token.type == "table_open"
        elif self._in_table:
            return
        super().append(token)


def _parse_blocks(parser: "MarkdownIt", text: str) -> list["Token"]:
    from markdown_it.rules_core import StateCore

    state = StateCore(text, parser, {})
    state.tokens = _TokensOutsideTables()
    parser.core.process(state)
    return state.tokens


@functools.cache
def _parsers() -> tuple["MarkdownIt", "MarkdownIt"]:
    from markdown_it import MarkdownIt

    return MarkdownIt().enable("table").disable("inline"), MarkdownIt()
