"""Undo what typesetting did to a PDF's text: hyphenation, ligatures and dot leaders."""

import re
import unicodedata
from collections.abc import Sequence

from ragkit.loaders.pdf.lines import LINE_END_HYPHEN, WIDE_GAP

_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f]")
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")  # The shapes of Arabic letters are here too.
_DOT_LEADER = re.compile(r"\.(?: ?\.){5,} ?")  # Each dot in a table of contents would be a token.
# This matches a name such as R_LIBS_USER that was broken at the end of a full line.
_WRAPPED_NAME = re.compile(r"_(?<=.{58}[^\W_]_)\n(?=\w)")
_LAST_WORD = re.compile(r"[\w-]*\Z")
_FIRST_WORD = re.compile(r"[\w-]*")
_MAX_WORD_LENGTH = 40


def clean_pages(pages: Sequence[str]) -> list[str]:
    """Return each page's text with its words whole, and without dot leaders."""
    lines = " ".join(line for page in pages for line in page.split("\n") if "-" in line)
    compounds = {word.strip(".,;:()") for word in lines.lower().split() if "-" in word}
    return [_clean_page(page, compounds) for page in pages]


def _clean_page(text: str, compounds: set[str]) -> str:
    text = text.replace(WIDE_GAP, " ").replace("\xad\n", "").replace("\xad", "-")
    text = _WRAPPED_NAME.sub("_", "\n".join(map(_clean_line, text.split("\n"))))
    text, *continuations = _DOT_LEADER.sub("… ", text).split(LINE_END_HYPHEN)
    for continuation in continuations:
        if _keeps_hyphen(text[-_MAX_WORD_LENGTH:], continuation, compounds):
            text += "-"
        text += continuation
    return text.strip()


def _clean_line(line: str) -> str:
    if not line.isprintable():
        line = "\n".join(part.rstrip() for part in _CONTROL.sub(" ", line).splitlines())
    if not line.isascii():
        line = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), line)
    return line.rstrip()


def _keeps_hyphen(before: str, after: str, compounds: set[str]) -> bool:
    """Return whether a hyphen that ended a line belongs to the word.

    `Ex-cel` loses it. `cut-and-paste` and `non-ASCII` keep it, as does a word that has it
    elsewhere in the document, and so is among `compounds`.
    """
    left, right = _LAST_WORD.findall(before)[0], _FIRST_WORD.findall(after)[0]
    if "-" in left + right or f"{left}-{right}".lower() in compounds:
        return True
    is_one_word = left[-1:].isalpha() and (right[:1].islower() or (left + right).isupper())
    return not is_one_word
