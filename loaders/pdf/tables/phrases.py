"""Join a page's words into phrases. A phrase is what one cell has on one line."""

import functools
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ragkit.loaders.pdf.lines import Line, bounding_box, group_into_rows
from ragkit.loaders.tables.grid import is_amount
from ragkit.loaders.tables.signs import LEADING_SIGN, TRAILING_SIGN

# These distances are in line heights.
_MIN_CELL_GAP = 0.75
MIN_NARROW_GAP = 0.4  # This is wider than a space, and parts two figures.
_MIN_RISE = 0.2
_MAX_STRETCHED_SPACE = 2.5
_MAX_SIGN_DISTANCE = 2
_MAX_BULLET_DISTANCE = 4

_MAX_WORDS_PER_GAP = 1.25

_LEADER = re.compile(r"[.…·_]{3,}\Z|\A[.…·]+\Z")
_BULLET = re.compile(r"[•·▪■□●○◦☐☒‣►➢➤✓❖◆\ue000-\uf8ff]")
_ENUMERATOR = re.compile(
    r"\(?(\d{1,2}(\.\d{1,2})*|[a-zA-Z]|[ivx]{1,4})[.)]|\^\S+|\[\d+\]|[-–—*†‡o]+"
)
_NO_VALUE = re.compile(r"[$€£¥]?\s?([-–—−]+|\.{2,3}|[nN][./]?[aAmM]\.?|[*†‡#]+)\s?%?")
_NOTE_MARK = re.compile(r"\s?(\^\S+|[*†‡]+|\([a-z]\)|(?<=\d)[a-z])\Z")
_MARK = re.compile(r"\(?\d{1,2}\)?")
_MEASURE = re.compile(r"[<>≤≥±~]?\s?[-−–+(]?[$€£¥]?\d[\d.,]*\s?(?:[a-zA-Z]{1,3}|bps|pts)?\)?")


class Phrase(NamedTuple):
    """A phrase has its text in `box`. `is_figure` is true of an amount, or a dash in its place."""

    box: Line
    words: tuple[Line, ...]
    is_figure: bool


Row = list[Phrase]  # These phrases stand side by side, and are in order from the left.


def find_rows(words: Sequence[Line], verticals: Sequence[Line] = ()) -> list[Row]:
    """Return the phrases of each line of words, from the top down. None crosses a rule."""
    rows = []
    for row in group_into_rows(words):
        middle = row[0].middle
        walls = [rule.centre for rule in verticals if rule.top < middle < rule.bottom]
        rows.append(_join_words(sorted(row, key=lambda word: word.left), walls))
    return [row for row in rows if row]


def make_phrase(words: Sequence[Line]) -> Phrase:
    shown = list(words)
    while len(shown) > 1 and _LEADER.fullmatch(shown[-1].text):
        shown.pop()
    text = shown[0].text
    for before, word in pairwise(shown):
        if word.text[0].isalpha():
            text += f" {word.text}"
        elif _is_sign_of(before, word) or _is_closed_by(before, word):
            text += word.text
        elif _is_raised_after(before, word):  # It was drawn apart, so no line showed it as raised.
            text += f"^{word.text}"
        else:
            text += f" {word.text}"
    box = shown[0] if len(shown) == 1 else bounding_box(shown, text)
    if (leader := _LEADER.search(text)) and leader.start():
        # The dots are no part of the cell, and are about half as wide as its letters.
        share = leader.start() / (leader.start() + len(leader[0]) / 2)
        box = box._replace(text=text[: leader.start()], right=box.left + share * box.width)
    return Phrase(box, tuple(words), is_figure(box.text))


@functools.lru_cache(4096)
def is_figure(text: str) -> bool:
    if len(text) > 40:
        return False
    bare = _NOTE_MARK.sub("", text) or text
    if is_amount(bare) or _NO_VALUE.fullmatch(bare):
        return True
    return not bare.isdecimal() and bool(_MEASURE.fullmatch(bare)) and not bare[:4].isdecimal()


def row_box(row: Row) -> Line:
    return row[0].box if len(row) == 1 else bounding_box([phrase.box for phrase in row])


def _join_words(words: list[Line], walls: list[float]) -> Row:
    groups = [words[:1]]
    for (before, word), after in zip(pairwise(words), [*words[2:], Line("")], strict=False):
        is_walled = bool(walls) and any(before.centre < wall < word.centre for wall in walls)
        is_near = word.left - before.right < MIN_NARROW_GAP * (word.bottom - word.top)
        if (
            is_near and not is_walled and word.text[0].isalpha()
        ):  # This is most words, so it is first.
            groups[-1].append(word)
        elif _opens_amount(before, word, after) or _is_parted(before, word, is_walled):
            groups.append([word])
        else:
            groups[-1].append(word)
    if _is_justified_prose(groups):
        groups = [words]
    # A list's bullet or number is no column.
    if len(groups) == 2 and len(groups[0]) == 1 and _ENUMERATOR.fullmatch(groups[0][0].text):
        marker, first = groups[0][0], groups[1][0]
        if not is_figure(first.text) and not any(marker.left < wall < first.left for wall in walls):
            groups = [groups[0] + groups[1]]
    return list(map(make_phrase, groups))


def _is_justified_prose(groups: list[list[Line]]) -> bool:
    """Tell whether the gaps are a sentence's spaces, which were all stretched to fill the line."""
    gaps = sorted(after[0].left - before[-1].right for before, after in pairwise(groups))
    if len(gaps) < 3 or gaps[-1] > _MAX_STRETCHED_SPACE * groups[0][0].height:
        return False
    if sum(map(len, groups)) > _MAX_WORDS_PER_GAP * len(groups):
        return False  # Other spaces are narrow, so these are the wrapped names of columns.
    is_even = gaps[len(gaps) // 2] < 1.05 * gaps[0]
    return is_even and 2 * sum(group[0].text[0].islower() for group in groups) >= len(groups)


def _opens_amount(before: Line, word: Line, after: Line) -> bool:
    """Tell whether a word is a dollar sign at its column's left edge, close to the cell before."""
    if not word.text.startswith("$") or before.text.endswith((",", "(")):
        return False
    is_set_apart = after.left - word.right > MIN_NARROW_GAP * word.height
    return is_figure(before.text) or (is_set_apart and _is_sign_of(word, after))


def _is_raised_after(before: Line, word: Line) -> bool:
    is_raised = before.bottom - word.bottom > _MIN_RISE * before.height
    return is_raised and word.height < before.height and bool(_MARK.fullmatch(word.text))


def _is_parted(before: Line, word: Line, is_walled: bool) -> bool:
    """Tell whether two neighbouring words belong to different cells."""
    gap = (word.left - before.right) / (max(before.height, word.height) or 1)
    if _is_sign_of(before, word):
        return False
    if gap < MIN_NARROW_GAP and not is_walled:
        follows_leader = before.text.endswith("...") and not _LEADER.fullmatch(word.text)
        return follows_leader and is_figure(word.text)
    if gap < _MAX_SIGN_DISTANCE and (_is_closed_by(before, word) or word.text.startswith("^")):
        return False
    if is_walled:
        return True
    if _BULLET.fullmatch(before.text):
        return gap > _MAX_BULLET_DISTANCE
    if _LEADER.fullmatch(word.text) and gap < _MAX_SIGN_DISTANCE and not is_figure(before.text):
        return False
    if gap > _MIN_CELL_GAP:
        return True
    is_next_figure = is_figure(word.text) or bool(LEADING_SIGN.fullmatch(word.text))
    return is_next_figure and (is_figure(before.text) or bool(_LEADER.search(before.text)))


def _is_sign_of(sign: Line, word: Line) -> bool:
    is_sign = len(sign.text) < 5 and LEADING_SIGN.fullmatch(sign.text)
    return bool(is_sign) and (is_figure(word.text) or word.text.isdecimal() or word.text == "(")


def _is_closed_by(word: Line, sign: Line) -> bool:
    return len(sign.text) < 4 and bool(TRAILING_SIGN.fullmatch(sign.text)) and is_figure(word.text)
