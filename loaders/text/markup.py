"""Remove from a text file the markup that its readers never see, and that would hide its words."""

import html
import re
from collections.abc import Iterator

_EMBEDDED_FILE = re.compile(
    r"(?<=data:)[\w/+.=;-]{0,80};base64,[\w+/=]*(?:\n[\w+/=]{40,})*", re.ASCII
)
_BASE64 = re.compile(r"(?<![\w+/-])[\w+/-]{60,}+(?:\n[\w+/-]{60,}+)*+=*", re.ASCII)
_MIN_ENCODED_LENGTH = 10_000  # A key, a token or a certificate is shorter, and may be looked for.
_COLOUR_CODE = re.compile(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B)")
_XML_REFERENCE = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});", re.S
)
_TIME = r"(?:\d{1,3}:)?\d{1,2}:\d\d[.,]\d{1,3}"
_CUE = re.compile(
    rf"^[ \t]*+({_TIME})[ \t]*-->[ \t]*({_TIME}).*+\n"
    rf"((?:(?!(?:\d+[ \t]*\n)?[ \t]*+{_TIME}[ \t]*-->).++(?:\n|\Z))*+)",
    re.M,
)
_SPEAKER = re.compile(r"<v(?:\.[^\s<>]*+)? ([^<>]++)>")
_CUE_TAG = re.compile(r"</?[a-zA-Z\d][^<>]*+>|\{\\[^{}]*+\}")
_PAUSE_SECONDS = 2  # A longer silence ends a paragraph.


def remove_embedded_files(text: str) -> str:
    """Replace the content of each `data:` URL, such as a picture in base64, with an ellipsis."""
    return _EMBEDDED_FILE.sub("…", text) if ";base64," in text else text


def remove_encoded_data(text: str, source: str, warnings: list[str]) -> str:
    """Replace each long run of base64 with an ellipsis, and add a warning if there was any."""

    def replace(run: re.Match[str]) -> str:
        sample = run[0][:200]
        is_mixed = all(any(map(test, sample)) for test in (str.isupper, str.islower, str.isdigit))
        return "…" if is_mixed and len(run[0]) >= _MIN_ENCODED_LENGTH else run[0]

    if len(text) < _MIN_ENCODED_LENGTH or (shorter := _BASE64.sub(replace, text)) == text:
        return text
    warnings.append(
        f"{source} holds {len(text) - len(shorter):,} characters of base64, which are left out."
    )
    return shorter


def remove_colour_codes(text: str) -> str:
    return _COLOUR_CODE.sub("", text)


def decode_xml_references(text: str) -> str:
    """Turn `&amp;` and `&#233;` into their characters, except in CDATA, where they are text."""
    return _XML_REFERENCE.sub(lambda found: html.unescape(found[0]) if found[1] else found[0], text)


def read_subtitles(text: str) -> str:
    """Return the words of SubRip or WebVTT cues, with a paragraph for each speaker's turn."""
    paragraphs: list[list[str]] = []
    speaker, previous, previous_end = "", "", 0.0
    for start, end, named, line in _cue_lines(text):
        # Captions that roll up repeat their last line at the top of the next cue.
        is_repeat = line == previous and start <= previous_end
        if named not in ("", speaker):
            paragraphs.append([f"{named}:", line])
        elif not paragraphs or start - previous_end > _PAUSE_SECONDS:
            paragraphs.append([line])
        elif not is_repeat:
            paragraphs[-1].append(line)
        speaker, previous, previous_end = named or speaker, line, end
    return "\n\n".join(map(" ".join, paragraphs)) if paragraphs else text


def _cue_lines(text: str) -> Iterator[tuple[float, float, str, str]]:
    """Yield each line's start and end in seconds, its speaker if it names one, and its words."""
    for start, end, lines in _CUE.findall(text):
        for line in lines.split("\n"):
            speaker = _SPEAKER.search(line)
            if words := " ".join(html.unescape(_CUE_TAG.sub("", line)).split()):
                yield _seconds(start), _seconds(end), speaker[1] if speaker else "", words


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * 60.0**place for place, part in enumerate(parts))
