"""Finds a quotation in a passage, allowing only for white space and the form of characters."""

import re
import unicodedata
from collections.abc import Iterator

from ragkit.core.text import UNSPACED_SCRIPTS

_CLUSTER = re.compile(r"\s+|[\u1100-\u11ff]+|.[\u0300-\u0dff\u3099\u309a]*", re.S)
_UNSPACED = re.compile(f"[{UNSPACED_SCRIPTS}，。、]")
_WORD = f"[^\\W_{UNSPACED_SCRIPTS}]"
_MARKS = str.maketrans("‘’“”‐", "''\"\"-", "\xad")  # a model retypes these without a thought
_VALUE_FORMS = ("<super>", "<sub>", "<fraction>")  # 10² is not 102


def find_occurrences(
    quotation: str, text: str, *, any_case: bool = False
) -> Iterator[tuple[int, int]]:
    """The spans of `text` that are these whole words. `10` is not in `10.50`, `-10` or `10-20`."""
    wanted, _ = _normal(quotation.strip())
    if not wanted:
        return
    before = rf"(?<!{_WORD})(?<!{_WORD}-)" if re.match(_WORD, wanted[0]) else ""
    after = rf"(?!-?{_WORD}|[\u0300-\u036f])" if re.match(_WORD, wanted[-1]) else ""
    before += r"(?<!\d[.,])(?<![-−])" if wanted[0].isdigit() else ""
    after += r"(?![.,]\d)" if wanted[-1].isdigit() else ""
    after += r"(?!\d)" if re.search(r"\d[.,]$", wanted) else ""
    after += r"(?!'t\b)" if wanted[-1] == "n" else ""  # `can` is not in `can't`
    flat, spans = _normal(text)
    for found in re.finditer(before + re.escape(wanted) + after, flat, re.I if any_case else 0):
        yield spans[found.start()][0], spans[found.end() - 1][1]


def find_quotation(quotation: str, text: str, *, any_case: bool = False) -> tuple[int, int] | None:
    """A comma or a full stop just inside the closing mark may be the quoter's own."""
    for words in (quotation, quotation.strip().rstrip(".,。，")):
        if span := next(find_occurrences(words, text, any_case=any_case), None):
            return span
    return None


def _normal(text: str) -> tuple[str, list[tuple[int, int]]]:
    """The text in one form, and for each character of that, the span that it came from."""
    parts, spans = [], list[tuple[int, int]]()
    for cluster in _CLUSTER.finditer(text):
        part, (start, end) = cluster[0], cluster.span()
        if part.isspace():
            wrapped = start and _UNSPACED.match(text, start - 1) and _UNSPACED.match(text, end)
            part = "" if wrapped else " "
        elif not part.isascii():
            is_value = unicodedata.decomposition(part[0]).startswith(_VALUE_FORMS)
            part = unicodedata.normalize("NFD" if is_value else "NFKD", part).translate(_MARKS)
        parts.append(part)
        spans += [(start, end)] * len(part)
    return "".join(parts), spans
