"""Convert a line with Arabic or Hebrew from visual order to logical order, as it was typed."""

import re
import unicodedata
from collections.abc import Sequence

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")

# Each bidirectional class has one character here, so that runs are found with regular expressions.
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "ES": ".", "CS": ".", "ET": "$"}
# After Arabic letters, a per cent sign that was typed after a number is shown on its left.
_NUMBER = r"\$?9+(?:\.9+)*[$%]?"
_LEFT_TO_RIGHT_RUN = re.compile(rf"(?:{_NUMBER})?L(?:[^R]*[L9])?|{_NUMBER}")
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")
_LAM_ALEF = re.compile("ل[اأإآ]|الله")
_MISSING_SPACE = re.compile("(?<=[A-Za-z])(?=[א-תء-ي])")  # The space was on the wrong side.
_BRACKETS = {"(": ")", "[": "]", "{": "}", "«": "»"}


def reorder_ligature(letters: str) -> str:
    """Return the letters of one glyph in logical order.

    PDFium reverses them with the rest of the line, unless it spelt them out itself.
    """
    if RIGHT_TO_LEFT.search(letters) and not _LAM_ALEF.fullmatch(letters):
        letters = letters[::-1]
        return "".join(sorted(letters, key=lambda letter: bool(unicodedata.combining(letter))))
    return letters


def to_logical_order(glyphs: Sequence[str], right_to_left: bool) -> str:
    """Return the text of glyphs given from the left. `right_to_left` is the page's direction."""
    ordered = list(glyphs)
    if right_to_left:
        for run in _LEFT_TO_RIGHT_RUN.finditer(_classify(glyphs)):
            ordered[run.start() : run.end()] = reversed(glyphs[run.start() : run.end()])
        return _MISSING_SPACE.sub(" ", _orient_brackets("".join(reversed(ordered))))
    for run in reversed(list(_RIGHT_TO_LEFT_RUN.finditer(_classify(glyphs)))):
        ordered[run.start() : run.end()] = [to_logical_order(glyphs[run.start() : run.end()], True)]
    return "".join(ordered)


def _classify(glyphs: Sequence[str]) -> str:
    return "".join(
        "%" if glyph[0] in "%٪‰" else _CLASSES.get(unicodedata.bidirectional(glyph[0]), " ")
        for glyph in glyphs
    )


def _orient_brackets(text: str) -> str:
    """Turn brackets to face their words, since files store them as they look or as typed."""
    for opening, closing in _BRACKETS.items():
        either = re.escape(opening + closing)
        opens = rf"(?<!\S)[{either}](?=\w)"
        closes = rf"(?<=\w)[{either}](?=[\s.,:;،؛؟]|\Z)"
        text = re.sub(closes, closing, re.sub(opens, opening, text))
    return text
