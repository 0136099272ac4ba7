"""A splitter for source code. It goes by indentation, so it serves any language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ragkit.core.documents import Chunk, Document
from ragkit.loaders.splitters.packing import pack
from ragkit.loaders.splitters.sections import sections
from ragkit.loaders.splitters.splitter import TokenSizedSplitter

_LINE = re.compile(r"^(?P<indent>[ \t]*)(?P<code>\S(?:.*\S)?)", re.M)
_CLOSES = re.compile(r"[)\]}]|(end|else|elif|except|finally|catch|fi|done)\b")
_INTRODUCES = re.compile(r"@|#|//|/?\*|--")  # a decorator or a comment
_TOP_LEVEL = 100  # how good a cut before an unindented line is; each column of indent takes one


@dataclass(frozen=True)
class CodeSplitter(TokenSizedSplitter):
    """Cuts between top-level definitions, else between methods, else between lines."""

    def split(self, document: Document) -> list[Chunk]:
        text, limit = document.text, self._limit()
        return [
            Chunk(document, *span)
            for page in sections(document)
            for span in pack(text, *page, limit, list(_line_breaks(text, *page)))
        ]


def _line_breaks(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    previous = None
    for line in _LINE.finditer(text, start, end):
        if previous:
            blank = text.count("\n", previous.end(), line.start()) > 1
            bound = _CLOSES.match(line["code"]) or (
                not blank and _INTRODUCES.match(previous["code"])
            )
            depth = len(line["indent"].expandtabs(4))
            yield previous.end(), 1 if bound else max(2, _TOP_LEVEL + 3 * blank - depth)
        previous = line
