"""Decide whether the hyphen at a line's end belongs to the word, as it does in `third-party`."""

import functools
import re
from collections.abc import Sequence

from ragkit.core.english import english_words

_LAST_WORD = re.compile(r"[\w-]*\Z")
_FIRST_WORD = re.compile(r"[\w-]*")
_MIN_PART_LENGTH = 3  # Many a syllable of two letters is also a word.


class Vocabulary:
    """A vocabulary asks a document's other words first, and then an English word list."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    def keeps_hyphen(self, before: str, after: str) -> bool:
        """Tell whether the hyphen between these texts stays.

        `Ex-cel` loses it. `cut-and-paste`, `non-ASCII` and `KX-4410` keep it.
        """
        left, right = _LAST_WORD.findall(before)[0], next(_FIRST_WORD.finditer(after))[0]
        is_one_case = right[:1].islower() or (left + right).isupper()
        if "-" in left + right or not (left[-1:].isalpha() and right[:1].isalpha() and is_one_case):
            return True
        left, right = left.lower(), right.lower()
        if f"{left}-{right}" in self._words:
            return True
        if left + right in self._words or min(len(left), len(right)) < _MIN_PART_LENGTH:
            return False
        english = english_words()
        return left + right not in english and left in english and right in english

    @functools.cached_property
    def _words(self) -> set[str]:
        tokens = set[str]().union(*map(str.split, self._texts))
        return {token.lower().strip(".,;:!?()[]\"'‘’“”") for token in tokens}
