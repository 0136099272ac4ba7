"""Undo what typesetting did to a PDF's text: hyphenation, ligatures and dot leaders."""

import re
import unicodedata
from collections.abc import Sequence

from ragkit.loaders.pdf.lines import LINE_END_HYPHEN, WIDE_GAP
from ragkit.loaders.pdf.structure.hyphens import Vocabulary

_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f]")
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")  # The shapes of Arabic letters are here too.
_DOT_LEADER = re.compile(r"\.(?: ?\.){5,} ?")  # Each dot in a table of contents would be a token.
# This matches a name such as R_LIBS_USER that was broken at the end of a full line.
_WRAPPED_NAME = re.compile(r"_(?<=.{58}[^\W_]_)\n(?=\w)")
_MAX_WORD_LENGTH = 40


def clean_texts(texts: Sequence[str]) -> list[str]:
    """Return each of a document's texts with its words whole, and without dot leaders."""
    vocabulary = Vocabulary(texts)
    return [_clean_text(text, vocabulary) for text in texts]


def _clean_text(text: str, vocabulary: Vocabulary) -> str:
    text = text.replace(WIDE_GAP, " ").replace("\xad\n", "").replace("\xad", "-")
    text = _WRAPPED_NAME.sub("_", "\n".join(map(_clean_line, text.split("\n"))))
    text, *continuations = _DOT_LEADER.sub("… ", text).split(LINE_END_HYPHEN)
    for continuation in continuations:
        if vocabulary.keeps_hyphen(text[-_MAX_WORD_LENGTH:], continuation):
            text += "-"
        text += continuation
    return text.strip()


def _clean_line(line: str) -> str:
    if not line.isprintable():
        line = "\n".join(part.rstrip() for part in _CONTROL.sub(" ", line).splitlines())
    if not line.isascii():
        line = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), line)
    return line.rstrip()
