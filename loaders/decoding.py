"""Turns bytes into text: by BOM, as strict UTF-8, as the file declares, and last by detection."""

import codecs
from contextlib import suppress
from dataclasses import dataclass

from ragkit.core.errors import LoadError

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it begins with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# As in browsers, these labels stand for the larger sets that Windows writes under them.
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "big5": "cp950",
}
_CONTROL_BYTES = bytes([*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)])


@dataclass(frozen=True)
class Decoded:
    text: str  # with LF for every line end
    metadata: dict[str, str]  # the encoding, if it was a guess
    warnings: list[str]


def decode(data: bytes, source: str, declared: str | None = None) -> Decoded:
    encoding, guessed = _encoding(data, source, declared)
    warnings = []
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        fault = f"{source} seems to be in {encoding}, but byte {error.start} is not"
        if encoding != "utf-8":
            raise LoadError(f"{fault}. Save it again as UTF-8.") from error
        text = data.decode(errors="replace")
        warnings.append(f"{fault}. Such bytes are read as \ufffd.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return Decoded(text, {"encoding": encoding} if guessed else {}, warnings)


def _encoding(data: bytes, source: str, declared: str | None) -> tuple[str, bool]:
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return encoding, False
    # In UTF-16, half the bytes of most alphabets are control codes, which are valid UTF-8 too.
    controls = (len(data) - len(data.translate(None, _CONTROL_BYTES))) / max(len(data), 1)
    if controls < 0.35 and _fitting(data, "utf-8"):
        return "utf-8", False
    if controls > 0.01:
        return _unmarked_utf16(data, source), True
    if _is_damaged_utf8(data):
        return "utf-8", False
    if declared and "16" not in declared and (stated := _fitting(data, declared)):
        return stated, False

    import chardetng_py

    # Firefox's detector. The domain settles a tie, as for a lone £, in favour of Western Europe.
    label = chardetng_py.detect(data, tld=b"uk")
    return _fitting(data, label) or label, True


def _fitting(data: bytes, label: str) -> str | None:
    with suppress(LookupError, UnicodeError):
        encoding = codecs.lookup(label).name
        data.decode(encoding := _SUPERSETS.get(encoding, encoding))
        return encoding
    return None


def _is_damaged_utf8(data: bytes) -> bool:
    """A stray byte, or a cut in the last character, must not turn every other one to mojibake."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    faults = text.count("\ufffd")
    return len(text) - len(text.encode("ascii", "ignore")) - faults > 4 * faults


def _unmarked_utf16(data: bytes, source: str) -> str:
    """The high bytes of a text are few and mostly zero, which gives the byte order."""
    even, odd = ((-half.count(0), len(set(half))) for half in (data[::2], data[1::2]))
    encoding = "utf-16-le" if odd <= even else "utf-16-be"
    with suppress(UnicodeError):
        text = data.decode(encoding)
        if sum(not (c.isprintable() or c.isspace()) for c in text) <= len(text) // 100:
            return encoding
    raise LoadError(
        f"{source} is not text in any encoding that ragkit can tell. "
        "Save it as UTF-8, or leave it out with .ragkitignore."
    )
