"""Turns a line with Arabic or Hebrew from the order of its glyphs into the order of typing."""

import re
import unicodedata
from collections.abc import Sequence

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")

_KINDS = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "ES": ".", "CS": ".", "ET": "%"}
_NUMBER = r"%?9+(?:\.9+)*%?"
_RUNS_FORWARD = re.compile(rf"(?:{_NUMBER})?L(?:[^R]*[L9])?|{_NUMBER}")
_RUNS_BACKWARD = re.compile(r"R(?:[^L]*R)?")
_LAM_ALEF = re.compile("ل[اأإآ]|الله")
_RUN_TOGETHER = re.compile("(?<=[A-Za-z])(?=[א-תء-ي])")  # the space was typed on the wrong side
_BRACKETS = {"(": ")", "[": "]", "{": "}", "«": "»"}


def ligature(letters: str) -> str:
    """PDFium reverses the letters of one glyph with the rest, unless it spelt them out itself."""
    if RIGHT_TO_LEFT.search(letters) and not _LAM_ALEF.fullmatch(letters):
        letters = letters[::-1]
        return "".join(sorted(letters, key=lambda letter: bool(unicodedata.combining(letter))))
    return letters


def as_typed(glyphs: Sequence[str], right_to_left: bool) -> str:
    """`glyphs` are in order from the left, and `right_to_left` is the direction of the page."""
    ordered = list(glyphs)
    if right_to_left:
        for run in _RUNS_FORWARD.finditer(_kinds(glyphs)):
            ordered[run.start() : run.end()] = reversed(glyphs[run.start() : run.end()])
        return _RUN_TOGETHER.sub(" ", _brackets_facing_in("".join(reversed(ordered))))
    for run in reversed(list(_RUNS_BACKWARD.finditer(_kinds(glyphs)))):
        ordered[run.start() : run.end()] = [as_typed(glyphs[run.start() : run.end()], True)]
    return "".join(ordered)


def _kinds(glyphs: Sequence[str]) -> str:
    return "".join(_KINDS.get(unicodedata.bidirectional(glyph[0]), " ") for glyph in glyphs)


def _brackets_facing_in(text: str) -> str:
    """Files differ on whether a bracket is stored as it looks or as it was typed."""
    for opening, closing in _BRACKETS.items():
        either = re.escape(opening + closing)
        opens = rf"(?<!\S)[{either}](?=\w)"
        closes = rf"(?<=\w)[{either}](?=[\s.,:;،؛؟]|\Z)"
        text = re.sub(closes, closing, re.sub(opens, opening, text))
    return text
