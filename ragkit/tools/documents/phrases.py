"""Find a literal phrase in a text, whatever its case, spacing, typography and Unicode form."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice, pairwise

from ragkit.core.errors import ConfigError
from ragkit.core.text import UNSPACED_SCRIPTS

_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
_PLAIN = {**dict(zip("‘’“”‐‑–—−", "''\"\"-----", strict=True)), "\xad": "", **_FULL_WIDTH}
_TYPOGRAPHIC = re.compile(f"[{''.join(_PLAIN)}]")
_UNSPACED = f"{UNSPACED_SCRIPTS}\u1100-\u11ff"  # with the letters into which Hangul decomposes
_IS_UNSPACED = re.compile(f"[{_UNSPACED}、。]")
_ACCENT = "[\u0300-\u036f\u1160-\u11ff\u3099\u309a]"  # It makes another letter of the one before.
# A footnote's number is no part of a word, and an Indic vowel sign is.
_WORD_CHARACTER = f"(?:[^\\W_¹²³⁰-⁹{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_IS_IN_A_WORD = re.compile(_WORD_CHARACTER)
_GAP = r"\s{1,200}+"
_LINE_BREAK = r"(?:\r?\n)?+"
_ESCAPE = r"\\?+"
_ESCAPED_IN_MARKDOWN = "!#$&()*+-.<>[]_`{|}~"
_BLOCK = 2048  # characters, by which offsets are traced back


class Phrase:
    """Words to be found in their order. Nothing in them is syntax."""

    def __init__(self, text: str, *, whole_words: bool) -> None:
        if not (words := _normalize(text).split()):
            raise ConfigError("The text is blank. Give the words to find.")
        self._pattern = re.compile(_build_pattern(words, whole_words))
        self._needed = sorted(_unbroken_parts(words), key=len, reverse=True)

    def count(self, text: str) -> int:
        """Count the places in a text that have the phrase."""
        return sum(1 for _ in self._matches(text))

    def spans(self, text: str, skip: int = 0) -> Iterator[tuple[int, int]]:
        """Yield the start and the end of each such place, after the first `skip`."""
        offsets = _OffsetTracer(text)
        for match in islice(self._matches(text), skip, None):
            yield offsets.trace(match.start()), offsets.trace(match.end() - 1) + 1

    def _matches(self, text: str) -> Iterator[re.Match[str]]:
        normalized = _normalize(text)
        if all(part in normalized for part in self._needed):  # far quicker than the pattern
            yield from self._pattern.finditer(normalized)


class _OffsetTracer:
    """A way back from rising offsets in a normalized text to those in the original."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._original = self._normalized = 0

    def trace(self, offset: int) -> int:
        """Return the offset of the character that the one at this offset came from."""
        if self._text.isascii():
            return offset
        for step in (_BLOCK, 32, 1):
            while block := self._text[self._original : self._original + step]:
                reached = self._normalized + len(_normalize(block))
                if reached > offset:
                    break
                self._original, self._normalized = self._original + len(block), reached
        return self._original


def _normalize(text: str) -> str:
    """Fold a text so that each character gives the same number of them wherever it stands.

    `core.text.fold` joins characters and spaces, after which offsets cannot be traced back.
    """
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFD", text.casefold())
    return _TYPOGRAPHIC.sub(lambda match: _PLAIN[match[0]], folded)


def _build_pattern(words: list[str], whole_words: bool) -> str:
    """Return a pattern in which no repetition gives anything back, so that it cannot hang."""
    phrase = " ".join(words)
    parts = [re.escape(phrase[0])]
    if whole_words and _IS_IN_A_WORD.match(phrase[0]):
        # After the first character, since a pattern that begins with a literal is searched faster.
        parts.append(f"(?<!{_WORD_CHARACTER}.)")
    for before, character in pairwise(phrase):
        parts.append(
            _GAP if character == " " else _between(before, character) + re.escape(character)
        )
    is_word_end = whole_words and _IS_IN_A_WORD.match(phrase[-1])
    return "".join([*parts, f"(?!{_WORD_CHARACTER if is_word_end else _ACCENT})"])


def _unbroken_parts(words: list[str]) -> set[str]:
    """Return the runs of characters that every match has, with nothing between them."""
    parts = set()
    for word in words:
        cuts = [at for at in range(1, len(word)) if _between(word[at - 1], word[at])]
        parts |= {word[start:end] for start, end in pairwise([0, *cuts, len(word)])}
    return parts


def _between(before: str, after: str) -> str:
    """Return the pattern of what a text may have between two characters, and nobody would type."""
    may_wrap = before == "-" or _IS_UNSPACED.match(before) or _IS_UNSPACED.match(after)
    return (_LINE_BREAK if may_wrap else "") + (_ESCAPE if after in _ESCAPED_IN_MARKDOWN else "")
