"""These functions make text safe to store, to tokenize, to print and to compare."""

import re
import unicodedata

# These scripts have no spaces between words, or few.
UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e]")
_ASCII_PUNCTUATION = {**dict(zip("‘’“”‐–—−", "''\"\"----", strict=True)), "\xad": ""}
_TYPOGRAPHIC = re.compile(f"[{''.join(_ASCII_PUNCTUATION)}]")  # many times as fast as str.translate


def clean(text: str) -> str:
    """Replace NUL with a space and a lone surrogate with U+FFFD. Offsets stay as they were."""
    if text.isascii():
        return text.replace("\0", " ")
    return _UNSTORABLE.sub(lambda match: " " if match[0] == "\0" else "\ufffd", text)


def printable(text: str) -> str:
    """Replace the control characters by which a text could command a terminal with U+FFFD."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def fold(text: str) -> str:
    """Normalize a text for comparison, ignoring case, spacing, Unicode form and typography."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(_TYPOGRAPHIC.sub(lambda match: _ASCII_PUNCTUATION[match[0]], folded).split())


def trim(text: str, start: int, end: int) -> tuple[int, int]:
    """Narrow a span until it has no white space at either end."""
    while start < end and text[start].isspace():
        start += 1
    while end > start and text[end - 1].isspace():
        end -= 1
    return start, end


def pluralize(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 file` or `2,300 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
