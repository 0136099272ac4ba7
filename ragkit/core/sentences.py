"""This finds where sentences and paragraphs end, in prose, lists, tables and wrapped lines."""

import re
from collections.abc import Iterator
from enum import IntEnum

from ragkit.core.text import trim


class Break(IntEnum):
    """A break ranks a place at which to cut a text. Higher is better."""

    LINE = 1
    SENTENCE = 2
    BLOCK = 3  # a sentence that ends its line early, as a paragraph in a PDF does
    PARAGRAPH = 4


_CLOSERS = "\"'”’»)\\]*_」』）"
_CANDIDATE = re.compile(
    rf"(?P<wide>[。！？]+[{_CLOSERS}]*)\s*|(?P<stop>[.!?…؟।][{_CLOSERS}]*)\s+|\n\s*"
)
_LIST_ITEM = re.compile(r"[-*+•◦▪‣]\s|\d{1,3}[.)]\s|#{1,6}\s|\||```")
_ABBREVIATION = re.compile(
    r"(?:(?<![\w.])(?:[A-Z]|(?:[A-Za-z]\.)+[A-Za-z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Rev|Nos?|Figs?"
    r"|Eq|Sec|Art|Vol|vs?|cf|ca?|pp?|al|approx|viz)|(?:^|\n)[ \t]*\d{1,3}|\.\s)\Z"
)
_SENTENCE_OPENER = re.compile(
    r"(?:The|This|These|There|It|Its|If|In|For|He|She|They|We|You|However)\b"
)
_MAX_ABBREVIATION_LENGTH = 12  # how far before a full stop `_ABBREVIATION` is looked for
_WIDTH_SAMPLE = 2_000_000  # in characters
_FULL_LINE_RATIO = 0.75  # a line this near to the block's width was wrapped, not ended
_MIN_WRAP_WIDTH, _MAX_WRAP_WIDTH = 30, 100  # the widths at which people and programs wrap text


def sentence_breaks(text: str, start: int, end: int) -> Iterator[tuple[int, Break]]:
    """Yield the end offset and kind of break of each sentence in a span, except the last."""
    width = _estimate_wrap_width(text[start : min(end, start + _WIDTH_SAMPLE)])
    for match in _CANDIDATE.finditer(text, start, end):
        _, offset = trim(text, start, match.end())
        if start < offset and match.end() < end and (kind := _classify_break(match, offset, width)):
            yield offset, kind


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each sentence, list item and table row."""
    ends = [offset for offset, _ in sentence_breaks(text, 0, len(text))]
    spans = (trim(text, *span) for span in zip([0, *ends], [*ends, len(text)], strict=True))
    return [(start, end) for start, end in spans if start < end]


def sentences_around(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span to the whole sentences that it touches."""
    touched = [(a, b) for a, b in sentence_spans(text) if a < end and start < b]
    return touched[0][0], touched[-1][1]


def _estimate_wrap_width(text: str) -> int:
    """Estimate the width at which a text is wrapped, as the 80th percentile of its lines."""
    lengths = sorted(len(line) for line in text.split("\n"))
    return max(_MIN_WRAP_WIDTH, min(lengths[len(lengths) * 4 // 5], _MAX_WRAP_WIDTH))


def _classify_break(match: re.Match[str], offset: int, width: int) -> Break | None:
    """Return the kind of break at a candidate, or None if the sentence goes on.

    `offset` is where the text before the candidate's white space ends.
    """
    text, following = match.string, match.end()
    newlines = text.count("\n", offset, following)
    if newlines > 1:
        return Break.PARAGRAPH

    continues = text[following].islower()
    ended = bool(match["wide"]) or (bool(match["stop"]) and not continues)
    if ended and text[match.start()] == ".":
        earliest = max(match.pos, match.start() - _MAX_ABBREVIATION_LENGTH)
        if abbreviation := _ABBREVIATION.search(text, earliest, match.start()):
            # An initial may end a sentence too, as in "written in C. It runs".
            ended = abbreviation[0].isupper() and bool(_SENTENCE_OPENER.match(text, following))
    if not newlines:
        return Break.SENTENCE if ended else None

    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    short = len(line) < width * _FULL_LINE_RATIO
    item = _LIST_ITEM.match(text, following)
    if ended:
        return Break.BLOCK if short or item else Break.SENTENCE
    if " | " in line or (short and (line.endswith(".") or not continues)):
        return Break.LINE
    # A wrapped line may well begin with a year or a count that ends a sentence.
    return Break.LINE if item and (short or not text[following].isdigit()) else None
