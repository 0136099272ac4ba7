"""Text is decoded by its byte order mark, as UTF-8, as declared, or else as chardet detects."""

import codecs
import re
from dataclasses import dataclass

from ragkit.core.errors import LoadError

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",  # This goes before UTF-16, whose mark it begins with.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# With all of chardet's candidates, "20 °C" passes for Urdu, and some plain ASCII for UTF-7.
_CANDIDATES = """ascii utf-8 utf-16-le utf-16-be utf-32-le utf-32-be gb18030 big5hkscs cp932 cp949
    euc_jis_2004 iso2022_jp_2 iso2022_jp_ext cp866 cp874 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255
    cp1256 cp1257 cp1258 koi8-r koi8-u iso8859-2 iso8859-5 iso8859-7 iso8859-15 mac-roman""".split()
_NAME_CANDIDATES = """cp437 cp720 cp737 cp850 cp852 cp857 cp862 cp866 cp874 cp932 cp949 gb18030
    big5hkscs""".split()
# As in browsers, these charsets stand for the larger ones that programs write under their names.
_SUPERSETS = {
    "ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254", "tis-620": "cp874",
    "euc_kr": "cp949", "shift_jis_2004": "cp932", "iso2022_jp_2": "iso2022_jp_ext",
}  # fmt: skip
# These are Windows' code pages that Python does not know by their numbers.
_CODE_PAGES = {
    936: "gb18030", 10000: "mac-roman", 10007: "mac-cyrillic", 10029: "mac-latin2", 20127: "ascii",
    20866: "koi8-r", 21866: "koi8-u", 38598: "iso8859-8", 50220: "iso2022_jp", 50221: "iso2022_jp",
    50222: "iso2022_jp", 51932: "euc_jp", 51949: "euc_kr", 54936: "gb18030", 65001: "utf-8",
    **{28590 + part: f"iso8859-{part}" for part in range(1, 16)},
}  # fmt: skip
_SEVEN_BIT_CHARSET = re.compile("(cs)?iso-?2022|utf-?7|hz", re.I)
_CONTROL_BYTES = bytes([*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
# A text with only a few accents or signs scores up to 0.05 in every code page, and a sentence in
# the right one scores 0.11 or more.
_MIN_CONFIDENCE = 0.1


@dataclass(frozen=True)
class Decoded:
    """This is a text with LF line ends. Its metadata names the encoding, if that was a guess."""

    text: str
    metadata: dict[str, str]
    warnings: list[str]


def decode(data: bytes, source: str, declared: str | None = None) -> Decoded:
    """Decode a file whose charset may be `declared`, and raise LoadError if it is binary."""
    encoding, confidence = _choose_encoding(data, source, declared or "")
    warnings = []
    if confidence is not None and confidence < _MIN_CONFIDENCE:
        encoding = "cp1252"
        warnings.append(
            f"{source} is not UTF-8, and its encoding is unclear, so it is read as Windows-1252. "
            "Check its accents and symbols, or save it as UTF-8."
        )
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        text = data.decode(encoding, "replace")
        warnings.append(
            f"{source} is read as {encoding}, but byte {error.start} is not valid in that. "
            "Such bytes are read as \ufffd."
        )
    # Some tools add a second BOM or a second CR, and DOS ends a file with Ctrl-Z.
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    if "\r" in text:
        text = re.sub(r"\r\r\n|\r\n?", "\n", text)
    return Decoded(text, {} if confidence is None else {"encoding": encoding}, warnings)


def decode_label(data: bytes, declared: str | None) -> str:
    """Decode a header or a name, which is never refused."""
    try:
        return decode(data, "A label", declared).text
    except LoadError:
        return data.decode(errors="replace")


def detect_name_encoding(names: bytes) -> str:
    """Return the encoding of file names that Windows or DOS wrote in its own code page."""
    import chardet

    found = chardet.detect(
        names, include_encodings=_NAME_CANDIDATES, compat_names=False, no_match_encoding="cp437"
    )
    return found["encoding"] or "cp437"


def code_page_name(page: int) -> str:
    """Return the name of the encoding that Windows has under a number."""
    return _CODE_PAGES.get(page, f"cp{page}")


def _choose_encoding(data: bytes, source: str, declared: str) -> tuple[str, float | None]:
    """Return the encoding, and chardet's confidence in it if it is a guess."""
    for bom, encoding in _BOMS.items():
        if data.startswith(bom):
            return encoding, None
    # UTF-8 goes before a label, which is often a server's default. Most files end here, and so
    # are spared the quarter of a second in which chardet loads its models.
    if not _SEVEN_BIT_CHARSET.match(declared) and _is_utf8(data):
        return "utf-8", None

    import chardet
    from chardet.registry import lookup_encoding

    if (charset := lookup_encoding(declared)) and charset != "utf-8":
        return _SUPERSETS.get(charset, charset), None
    result = chardet.detect(
        data,
        max_bytes=len(data) + 1,  # The only accent of a file may be its last character.
        include_encodings=_CANDIDATES,
        prefer_superset=False,
        compat_names=False,
    )
    if (detected := result["encoding"]) is None:
        raise LoadError(
            f"{source} is not text in any encoding that ragkit can tell. "
            "Save it as UTF-8, or leave it out with .ragkitignore."
        )
    return _SUPERSETS.get(detected, detected), result["confidence"]


def _is_utf8(data: bytes) -> bool:
    """Tell whether data is UTF-8, with at most a few stray bytes."""
    # UTF-16 and ISO-2022 can be valid UTF-8 too, and are told by their control bytes.
    if 3 * len(data.translate(None, _CONTROL_BYTES)) < 2 * len(data) or b"\x1b$" in data:
        return False
    if data.isascii():
        return True
    text = data.decode(errors="ignore")
    stray_bytes = len(data) - len(text.encode())
    return not stray_bytes or len(text) - len(text.encode("ascii", "ignore")) > 4 * stray_bytes
