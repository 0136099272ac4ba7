"""Makes text safe to store, to tokenize and to compare."""

import re
import unicodedata

# Scripts with no spaces between words, or few.
UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e]")
_TYPED = {**dict(zip("‘’“”‐–—−", "''\"\"----", strict=True)), "\xad": ""}
_TYPESET = re.compile(f"[{''.join(_TYPED)}]")  # many times as fast as str.translate


def clean(text: str) -> str:
    """Replace NUL with a space and a lone surrogate with U+FFFD. Offsets stay as they were."""
    if text.isascii():
        return text.replace("\0", " ")
    return _UNSTORABLE.sub(lambda found: " " if found[0] == "\0" else "\ufffd", text)


def printable(text: str) -> str:
    """Without the control characters by which a text could command a terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def fold(text: str) -> str:
    """The form in which texts are equal apart from case, spacing, Unicode form and typography."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(_TYPESET.sub(lambda found: _TYPED[found[0]], folded).split())


def trim(text: str, start: int, end: int) -> tuple[int, int]:
    """Narrow a span until it has no white space at either end."""
    while start < end and text[start].isspace():
        start += 1
    while end > start and text[end - 1].isspace():
        end -= 1
    return start, end


def pluralize(number: int, noun: str) -> str:
    """`1 file`, `2,300 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
