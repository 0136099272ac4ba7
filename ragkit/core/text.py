"""These functions make text safe to store, to tokenize, to print and to compare."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

# These scripts have no spaces between words, or few.
UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

_BLOCK_CHARACTERS = 1 << 20
_ALIGNED_ROWS = re.compile(r"\A(?:Yes\.\n)?[^\n|]*\S  +\S[^\n|]*\n.*  \S")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_ASCII_PUNCTUATION = {**dict(zip("‘’“”‐–—−", "''\"\"----", strict=True)), "\xad": ""}
_TYPOGRAPHIC = re.compile(f"[{''.join(_ASCII_PUNCTUATION)}]")  # many times as fast as str.translate
_FENCED_CODE = re.compile(r"(```.*?(?:```|\Z))", re.S)
_LINK = re.compile(r"(?<![\w\]])!?\[([^\[\]]*)\]\((?=[^)]*[/#.])(?:[^()\s]|\([^()\s]*\))+\)")
_MARKDOWN_NOISE = re.compile(r"(`[^`\n]+`)|(?<![\\:])\\(?=[-.()+!#])|<a name=\"[^\"]*\"></a>")
_CODE_OR_ROW = re.compile(r"[=#{}<>|\\]|(^|\s)(--?[a-z]|\$ )")
_BEGINS_AN_ITEM = re.compile(r"\s*([-*+•◦▪‣]|\(?\w{1,3}[.)])\s")
_WRAPPED_LINE_WORDS = 7


def clean(text: str) -> str:
    """Replace NUL with a space and a lone surrogate with U+FFFD. Offsets stay as they were."""
    if text.isascii():
        return text.replace("\0", " ")
    return _UNSTORABLE.sub(lambda match: " " if match[0] == "\0" else "\ufffd", text)


def encoded_blocks(text: str) -> Iterator[bytes]:
    """Yield a text in UTF-8, a block at a time, so that a long one is never copied whole."""
    for start in range(0, len(text), _BLOCK_CHARACTERS):
        yield text[start : start + _BLOCK_CHARACTERS].encode()


def composed(text: str) -> str:
    """Return a text in NFC. macOS may store `ä` in a name as `a` and a separate accent."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def spellings(text: str) -> list[str]:
    """Return a text as it is, composed and decomposed, without repeats."""
    return list(dict.fromkeys([text, composed(text), unicodedata.normalize("NFD", text)]))


def printable(text: str) -> str:
    """Replace the control characters by which a text could command a terminal with U+FFFD."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def shorten(text: str, length: int) -> str:
    """Cut a text to at most `length` characters, of which the last is then an ellipsis."""
    return text if len(text) <= length else f"{text[: length - 1]}…"


def fold(text: str) -> str:
    """Normalize a text for comparison, ignoring case, spacing, Unicode form and typography."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(_TYPOGRAPHIC.sub(lambda match: _ASCII_PUNCTUATION[match[0]], folded).split())


def without_accents(text: str) -> str:
    """Return a text with `e` for `é`, and likewise for the other Latin and Greek accents."""
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))


def trim(text: str, start: int, end: int) -> tuple[int, int]:
    """Narrow a span until it has no white space at either end."""
    while start < end and text[start].isspace():
        start += 1
    while end > start and text[end - 1].isspace():
        end -= 1
    return start, end


def is_aligned(text: str) -> bool:
    """Tell whether a text has rows in aligned columns, which must not be wrapped."""
    return _ALIGNED_ROWS.search(text) is not None


def pluralize(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 file` or `2,300 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unique_name(name: str, taken: set[str]) -> str:
    """Return a name, with a number after it if it is taken, and add it to those taken."""
    chosen, number = name, 1
    while chosen in taken:
        chosen = f"{name}_{(number := number + 1)}"
    taken.add(chosen)
    return chosen


def readable(text: str) -> str:
    """Join a passage's wrapped lines, and show a link as its words. Code stays as it is."""
    parts = _FENCED_CODE.split(text)
    for index in range(0, len(parts), 2):
        first, *lines = _MARKDOWN_NOISE.sub(r"\1", _LINK.sub(r"\1", parts[index])).split("\n")
        joined = [first]
        for above, line in pairwise([first, *lines]):
            if _is_wrapped(above, line):
                joined[-1] = f"{joined[-1].rstrip()} {line.lstrip()}"
            else:
                joined.append(line)
        parts[index] = "\n".join(joined)
    return "".join(parts).strip()


def _is_wrapped(above: str, line: str) -> bool:
    """Tell whether a line goes on with the prose above it, and is no item, row or command."""
    if not (above.strip() and line.strip()) or above.rstrip().endswith(":"):
        return False
    if _BEGINS_AN_ITEM.match(line) or _CODE_OR_ROW.search(above) or _CODE_OR_ROW.search(line):
        return False
    is_mid_sentence = line.lstrip()[0].islower() and len(line.split()) >= _WRAPPED_LINE_WORDS
    return is_mid_sentence or len(above.split()) >= _WRAPPED_LINE_WORDS
