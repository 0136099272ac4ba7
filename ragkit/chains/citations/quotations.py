"""This module finds a quotation in a text. Only white space and Unicode form may differ."""

import re
import unicodedata
from collections.abc import Iterator

from ragkit.core.text import UNSPACED_SCRIPTS

_CLUSTER = re.compile(r"\s+|[\u1100-\u11ff]+|.[\u0300-\u0dff\u3099\u309a]*", re.S)
_UNSPACED = re.compile(f"[{UNSPACED_SCRIPTS}，。、]")
_WORD_CHAR = f"[^\\W_{UNSPACED_SCRIPTS}]"
_PLAIN_MARKS = str.maketrans("‘’“”‐", "''\"\"-", "\xad")  # a model retypes these without a thought
_VALUE_FORMS = ("<super>", "<sub>", "<fraction>")  # 10² is not 102


def find_occurrences(
    quotation: str, text: str, *, any_case: bool = False
) -> Iterator[tuple[int, int]]:
    """Yield each span of `text` that is the quotation, in whole words.

    `10` is not found in `10.50`, `-10` or `10-20`.
    """
    needle, _ = _normalize(quotation.strip())
    if not needle:
        return
    haystack, spans = _normalize(text)
    for match in re.finditer(_whole_words_pattern(needle), haystack, re.I if any_case else 0):
        yield spans[match.start()][0], spans[match.end() - 1][1]


def find_quotation(quotation: str, text: str, *, any_case: bool = False) -> tuple[int, int] | None:
    """Return the first span of `text` that is the quotation, or None.

    A comma or a full stop just inside the closing mark may be the quoter's own.
    """
    for words in (quotation, quotation.strip().rstrip(".,。，")):
        if span := next(find_occurrences(words, text, any_case=any_case), None):
            return span
    return None


def _whole_words_pattern(words: str) -> str:
    """Return a pattern for these words that matches no part of a longer word or number."""
    before = after = ""
    if re.match(_WORD_CHAR, words[0]):
        before += rf"(?<!{_WORD_CHAR})(?<!{_WORD_CHAR}-)"
    if words[0].isdigit():
        before += r"(?<!\d[.,])(?<![-−])"
    if re.match(_WORD_CHAR, words[-1]):
        after += rf"(?!-?{_WORD_CHAR}|[\u0300-\u036f])"
    if words[-1].isdigit():
        after += r"(?![.,]\d)"
    if re.search(r"\d[.,]$", words):
        after += r"(?!\d)"
    if words[-1] == "n":
        after += r"(?!'t\b)"  # `can` is not in `can't`
    return before + re.escape(words) + after


def _normalize(text: str) -> tuple[str, list[tuple[int, int]]]:
    """Return the text in one normal form, and the span that each of its characters came from."""
    parts: list[str] = []
    spans: list[tuple[int, int]] = []
    for cluster in _CLUSTER.finditer(text):
        part = cluster[0]
        start, end = cluster.span()
        if part.isspace():
            # In a script that has no spaces, white space is only where a line was wrapped.
            wrapped = start and _UNSPACED.match(text, start - 1) and _UNSPACED.match(text, end)
            part = "" if wrapped else " "
        elif not part.isascii():
            is_value = unicodedata.decomposition(part[0]).startswith(_VALUE_FORMS)
            part = unicodedata.normalize("NFD" if is_value else "NFKD", part)
            part = part.translate(_PLAIN_MARKS)
        parts.append(part)
        spans += [(start, end)] * len(part)
    return "".join(parts), spans
