"""Finds where sentences and paragraphs end, in prose, lists, tables and hard-wrapped lines."""

import re
from enum import IntEnum

from ragkit.core.text import trim


class Break(IntEnum):
    """How good a place to cut a text is. Higher is better."""

    LINE = 1
    SENTENCE = 2
    BLOCK = 3  # a sentence that ends its line early, as a paragraph in a PDF does
    PARAGRAPH = 4


_CLOSERS = "\"'”’»)\\]*_」』）"
_CANDIDATE = re.compile(
    rf"(?P<wide>[。！？]+[{_CLOSERS}]*)\s*|(?P<stop>[.!?…؟।][{_CLOSERS}]*)\s+|\n\s*"
)
_ITEM = re.compile(r"[-*+•◦▪‣]\s|\d{1,3}[.)]\s|#{1,6}\s|\||```")
_ABBREVIATION = re.compile(
    r"(?:(?<![\w.])(?:[A-Z]|(?:[A-Za-z]\.)+[A-Za-z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Rev|Nos?|Figs?"
    r"|Eq|Sec|Art|Vol|vs?|cf|ca?|pp?|al|approx|viz)|(?:^|\n)[ \t]*\d{1,3}|\.\s)\Z"
)
_OPENER = re.compile(r"(?:The|This|These|There|It|Its|If|In|For|He|She|They|We|You|However)\b")
_FULL_LINE = 0.75  # a line this near to the block's width was wrapped, not ended
_NARROWEST, _WIDEST = 30, 100  # the widths at which people and programs wrap text


def sentence_breaks(text: str, start: int, end: int) -> list[tuple[int, Break]]:
    """The offset at which each sentence of a span ends, but the last, and how firmly."""
    width = _wrap_width(text[start:end])
    breaks = []
    for found in _CANDIDATE.finditer(text, start, end):
        _, offset = trim(text, start, found.end())
        if start < offset and found.end() < end and (kind := _classify(found, offset, width)):
            breaks.append((offset, kind))
    return breaks


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, list item and table row."""
    ends = [offset for offset, _ in sentence_breaks(text, 0, len(text))]
    spans = (trim(text, *span) for span in zip([0, *ends], [*ends, len(text)], strict=True))
    return [(start, end) for start, end in spans if start < end]


def sentences_around(text: str, start: int, end: int) -> tuple[int, int]:
    """The span of the whole sentences that a span touches."""
    touched = [(a, b) for a, b in sentence_spans(text) if a < end and start < b]
    return touched[0][0], touched[-1][1]


def _wrap_width(text: str) -> int:
    lengths = sorted(len(line) for line in text.split("\n"))
    return max(_NARROWEST, min(lengths[len(lengths) * 4 // 5], _WIDEST))


def _classify(found: re.Match[str], offset: int, width: int) -> Break | None:
    text, following = found.string, found.end()
    newlines = text.count("\n", offset, following)
    if newlines > 1:
        return Break.PARAGRAPH

    goes_on = text[following].islower()
    ended = bool(found["wide"]) or (bool(found["stop"]) and not goes_on)
    if ended and text[found.start()] == ".":
        before = _ABBREVIATION.search(text, max(found.pos, found.start() - 12), found.start())
        # An initial may end a sentence too, as in "written in C. It runs".
        ended = not before or bool(before[0].isupper() and _OPENER.match(text, following))
    if not newlines:
        return Break.SENTENCE if ended else None

    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    short = len(line) < width * _FULL_LINE
    item = _ITEM.match(text, following)
    if ended:
        return Break.BLOCK if short or item else Break.SENTENCE
    if " | " in line or (short and (line.endswith(".") or not goes_on)):
        return Break.LINE
    # A wrapped line may well begin with a year or a count that ends a sentence.
    return Break.LINE if item and (short or not text[following].isdigit()) else None
