"""Turns bytes into text: by BOM, as strict UTF-8, as the file declares, and last by detection."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

from ragkit.core.errors import LoadError

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it begins with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),  # not utf-8-sig, which counts a faulty byte from after the mark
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
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
}
_LABELS = {"windows-874": "cp874", "windows-31j": "cp932", "x-sjis": "cp932", "x-gbk": "gbk"}
# Python has codecs that are no character sets, such as unicode_escape.
_LEGACY = re.compile(r"cp\d+|iso\d.*|koi8.*|mac.*|gb.*|big5.*|euc.*|shift.*|johab")
# The detector tells these apart, so it may overrule them. A country makes it favour its own.
_LATIN = ("cp1250", "iso8859-2", "cp1254", "cp1257")
_OTHER_SCRIPTS = ("cp1251", "koi8-r", "koi8-u", "cp866", "iso8859-5", "cp1253", "cp1255", "cp1256")
_COUNTRIES = {"gb18030": b"cn", "cp950": b"tw", "cp932": b"jp", "euc_jp": b"jp", "cp949": b"kr"}
_WEST = b"uk"  # which settles a tie, as for a lone £
_ACCENT_IN_WORD = re.compile(rb"[a-z]{2}[\xdf-\xfc](?![\x80-\xff]{2})")
# The letters that a guess must read differently, to overrule a declaration. Servers and editors
# say Western unasked, while the detector can take 40 letters of Russian for Hebrew.
_AGAINST_DEFAULT, _AGAINST_CHOICE = 12, 80
_DECLARATION = re.compile(  # of source code, XML and CSS
    rb"""(?:(?:.*\n)?[ \t]*(?:#|//|%|;|--|\.\.).*?coding[:=] *"""
    rb"""|<\?xml[^>]*encoding=["']|@charset ")([\w-]+)"""
)
_JIS_ESCAPE = re.compile(rb"\x1b\$[@B]")
# Short lines of a code page can be valid UTF-8 by chance, as 学校 in GBK is. These signs are not
# chance: the first beside any code page, the second beside a Latin one.
_SURELY_UTF8 = re.compile(r"[\u2010-\u2027]|[a-z]{2}[\xc0-\xff]|(?:[^\0-\x7f] ?){8}")
_LIKELY_UTF8 = re.compile(r"[\xa0-\u017f\u1e00-\u2bff\U0001f000-\U0001faff]|[^\0-\x7f]{2}")
# An 8-bit CRLF, read as UTF-16. U+0A0D is unassigned, but U+0D0A is a letter of Malayalam.
_NARROW_LINE_END = re.compile(r"\u0a0d|[\u2020-\u7e7e]\u0d0a(?![\u0d00-\u0d7f])")
_CONTROL_BYTES = bytes([*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)])


@dataclass(frozen=True)
class Decoded:
    text: str  # with LF for every line end
    metadata: dict[str, str]  # the encoding, if it was a guess
    warnings: list[str]


def decode(data: bytes, source: str, declared: str | None = None) -> Decoded:
    if not declared and (found := _DECLARATION.match(data, 0, 512)):
        declared = found[1].decode()
    encoding, guessed = _encoding(data, source, declared)
    warnings = []
    if not encoding.startswith(("utf-16", "utf-32", "iso2022")) and (
        mixed := _mixed(data, source, declared)
    ):
        return mixed
    if guessed and declared and not encoding.startswith("utf"):
        warnings.append(
            f"{source} is read as {encoding}, since it is not in the declared {declared}."
        )
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        fault = f"{source} seems to be in {encoding}, but byte {error.start} is not"
        if encoding != "utf-8":
            raise LoadError(f"{fault}. Save it again as UTF-8.") from error
        text = data.decode(errors="replace")
        warnings.append(f"{fault}. Such bytes are read as \ufffd.")
    if encoding.startswith("utf-16") and (narrow := _NARROW_LINE_END.search(text)):
        line = text.count("\n", 0, narrow.start()) + 1
        warnings.append(
            f"{source} is in UTF-16, but 8-bit text seems to be added at line {line}, "
            "and is misread. Save it again in one encoding."
        )
    return Decoded(_tidied(text), {"encoding": encoding} if guessed else {}, warnings)


def _tidied(text: str) -> str:
    # A mark is doubled when a tool adds one blindly, and DOS ends a file with Ctrl-Z.
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    if "\r" in text:
        text = re.sub(
            r"\r\r\n|\r\n?", "\n", text
        )  # Windows doubles the CR of a CRLF that it is given
    return text


def _mixed(data: bytes, source: str, declared: str | None) -> Decoded | None:
    """Reads line by line a file that two programs wrote to, one of them in UTF-8."""
    if _fitting(data, "utf-8"):
        return None
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    strict, foreign = [], {}
    for number, line in enumerate(lines, 1):
        try:
            if not line.isascii():
                strict.append(line.decode())
        except UnicodeDecodeError:
            sound, faults = _utf8_counts(line)
            if faults > sound:  # else it is UTF-8 with a stray byte, or cut short
                foreign[number] = line
    if not (strict and foreign):
        return None
    sample = b"".join(foreign.values())
    stated = _fitting(sample, declared) if declared else None
    if stated and _LEGACY.fullmatch(stated):
        other = _overruling(sample, stated) or stated
    else:
        other = _detected(sample, _WEST)
    signs = [_SURELY_UTF8, _LIKELY_UTF8] if other in ("cp1252", *_LATIN) else [_SURELY_UTF8]
    is_chance = not any(sign.search(line) for sign in signs for line in strict)
    if is_chance and _fitting(data, other):
        return None
    text = "".join(
        line.decode(other if number in foreign or _is_in(line, other) else "utf-8", "replace")
        for number, line in enumerate(lines, 1)
    )
    warning = (
        f"{source} is partly in UTF-8. The lines that are not, of which line {min(foreign)} is "
        f"the first, are read as {other}. Check them, or save it again as UTF-8."
    )
    return Decoded(_tidied(text), {"encoding": f"utf-8, {other}"}, [warning])


def _is_in(line: bytes, encoding: str) -> bool:
    """Whether a line that is partly valid UTF-8 is so by chance, as lines of CJK often are."""
    if encoding not in _COUNTRIES or _fitting(line, "utf-8") or _is_damaged_utf8(line):
        return False
    return bool(_fitting(line, encoding))


def _encoding(data: bytes, source: str, declared: str | None) -> tuple[str, bool]:
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return encoding, False
    # In UTF-16, half the bytes of most alphabets are control codes, which are valid UTF-8 too.
    controls = (len(data) - len(data.translate(None, _CONTROL_BYTES))) / max(len(data), 1)
    if _JIS_ESCAPE.search(data) and _fitting(data, "iso2022_jp_ext"):
        return "iso2022_jp_ext", False
    if controls < 0.35 and _fitting(data, "utf-8"):
        return "utf-8", False
    # Chinese in UTF-16 has few control bytes, but for the zero in each line end or space.
    if (controls > 0.01 or b"\0" in data) and (wide := _unmarked_utf16(data)):
        if controls > 0.01 or re.search("[\n 。，]", data.decode(wide)):
            return wide, True
    elif controls > 0.01:
        raise LoadError(
            f"{source} is not text in any encoding that ragkit can tell. "
            "Save it as UTF-8, or leave it out with .ragkitignore."
        )
    if _is_damaged_utf8(data):
        return "utf-8", False
    stated = _fitting(data, declared) if declared else None
    if not (stated and _LEGACY.fullmatch(stated)):
        return _detected(data, _WEST), True
    better = _overruling(data, stated)
    return better or stated, bool(better)


def _detected(data: bytes, country: bytes) -> str:
    import chardetng_py

    label: str = chardetng_py.detect(data, tld=country)  # Firefox's detector
    if label == "windows-1252":
        # The West wins even against plain Polish. One odd letter is no proof, but two are.
        neutral = _fitting(data, chardetng_py.detect(data))
        if neutral in _LATIN:
            letters = set(data.decode(neutral)) - set(data.decode("cp1252", "ignore"))
            label = neutral if sum(map(str.isalpha, letters)) > 1 else label
    return _fitting(data, label) or _LABELS.get(label.lower(), label)


def _overruling(data: bytes, stated: str) -> str | None:
    """Almost any bytes fit a code page, so that they fit does not prove a declaration right."""
    if stated not in ("cp1252", *_LATIN, *_OTHER_SCRIPTS, *_COUNTRIES):
        return None
    guess = _detected(data, _COUNTRIES.get(stated, _WEST))
    if guess == stated or not _fitting(data, guess):
        return None
    if guess in ("cp1252", *_LATIN) and stated != "cp1252":
        is_clear = stated not in _LATIN and len(_ACCENT_IN_WORD.findall(data)) > 1
    else:
        known = set(data.decode(stated))
        evidence = sum(c.isalpha() and c not in known for c in data.decode(guess))
        is_clear = evidence >= (_AGAINST_DEFAULT if stated == "cp1252" else _AGAINST_CHOICE)
    return guess if is_clear else None


def _fitting(data: bytes, label: str) -> str | None:
    with suppress(LookupError, ValueError):
        encoding = codecs.lookup(_LABELS.get(label.lower(), label)).name
        data.decode(encoding := _SUPERSETS.get(encoding, encoding))
        return encoding
    return None


def _is_damaged_utf8(data: bytes) -> bool:
    """A stray byte, or a cut in the last character, must not turn every other one to mojibake."""
    sound, faults = _utf8_counts(data)
    return sound > 4 * faults


def _utf8_counts(data: bytes) -> tuple[int, int]:
    """The sound characters beyond ASCII, and the faults. A cut at the end is neither."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    faults = text.count("\ufffd")
    return len(text) - len(text.encode("ascii", "ignore")) - faults, faults


def _unmarked_utf16(data: bytes) -> str | None:
    """The high bytes of a text are few and mostly zero, which gives the byte order."""
    even, odd = ((-half.count(0), len(set(half))) for half in (data[::2], data[1::2]))
    encoding = "utf-16-le" if odd <= even else "utf-16-be"
    with suppress(UnicodeError):
        text = data.decode(encoding)
        if sum(not (c.isprintable() or c.isspace()) for c in text) <= len(text) // 100:
            return encoding
    return None
