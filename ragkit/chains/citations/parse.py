"""Citation markers: the `"quotation" [n]` in a model's text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_MARKER = r"\[\s*(?:[Pp]assages?\s+)?\d{1,6}(?:\s*[,;–-]\s*\d{1,6})*\s*\]"
_MARKERS = rf"{_MARKER}(?:[ ,]*{_MARKER})*"
_QUOTATIONS = (  # the first two may hold one more of their own kind
    r'(?<![A-Za-z0-9])"(?=\S)(?:[^"]|(?<=[\s(])"\w[^"]*+(?<=\S)")+?(?:(?<=[^\s(])"|"(?!\w))',
    r"“(?:[^“”]|“[^“”]*+”)+”",
    r"„[^„“”]+[“”]|«[^«»]+»|「[^「」]+」",
    r"(?<![\w'’])['‘](?=\w)(?:[^'‘’\n\[]|(?<=\w)['’](?=\w))+(?<=\S)['’](?!\w)",
)
_QUOTATION = "|".join(_QUOTATIONS)
_TOKEN = re.compile(
    rf"```.*?```|`[^`\n]+`"
    rf"|(?P<quotation>{_QUOTATION})(?:[\s.,;:*_(。]{{0,6}}(?P<after>{_MARKERS}))?"
    rf"|(?P<alone>{_MARKERS})",
    re.S,
)
_MARKERS_INSIDE_QUOTATION = re.compile(rf"\s*({_MARKERS})\W?$")
_SUBSCRIPTED_NAME = re.compile(r"[\w\])\[]+$")
_MAX_NAME_CHARS = 40
_MAX_RANGE = 200  # a longer range, such as [1-9999], stands only for its two ends


@dataclass(frozen=True)
class Marker:
    """Passage numbers, a quotation, or both.

    `start` and `end` are the offsets of the numbers in the reply.
    """

    quotation: str
    numbers: Sequence[int]
    start: int
    end: int


def parse_markers(reply: str, passage_texts: Sequence[str]) -> Iterator[Marker]:
    """Yield the markers of a reply, in order.

    Code is skipped, and so is a subscript such as `x[1]` that one of the passages holds.
    """
    for token in _TOKEN.finditer(reply):
        quotation = (token["quotation"] or "")[1:-1]
        if token["after"]:
            yield Marker(quotation, _parse_numbers(token["after"]), *token.span("after"))
        elif inside := _MARKERS_INSIDE_QUOTATION.search(quotation):
            start, end = (token.start() + 1 + offset for offset in inside.span(1))
            yield Marker(quotation[: inside.start()], _parse_numbers(inside[1]), start, end)
        elif quotation:
            yield Marker(quotation, (), token.end(), token.end())
        elif token["alone"]:
            start = token.start()
            name = _SUBSCRIPTED_NAME.search(reply[max(start - _MAX_NAME_CHARS, 0) : start])
            first_brackets = token[0][: token[0].index("]") + 1]
            if name and any(name[0] + first_brackets in text for text in passage_texts):
                start += len(first_brackets)
            if numbers := _parse_numbers(reply[start : token.end()]):
                yield Marker("", numbers, reply.index("[", start), token.end())


def without_markers(reply: str) -> str:
    """Remove a reply's passage numbers, so that it can be shown beside other passages."""
    for marker in reversed(list(parse_markers(reply, ()))):
        if marker.numbers and not reply[marker.start - 1 : marker.start].isalnum():
            reply = reply[: marker.start].rstrip(" ") + reply[marker.end :]
    return reply


def format_markers(numbers: Sequence[int]) -> str:
    """Write passage numbers as `[1][4-6]`, which `parse_markers` reads back."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][-1] == number - 1 and len(runs[-1]) < _MAX_RANGE:
            runs[-1].append(number)
        else:
            runs.append([number])
    return "".join(f"[{run[0]}-{run[-1]}]" if len(run) > 1 else f"[{run[0]}]" for run in runs)


def _parse_numbers(markers: str) -> list[int]:
    """Return the numbers in markers such as `[1, 4-6][9]`, each once."""
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:\s*[–-]\s*(\d+))?", markers):
        low, high = int(first), int(last or first)
        if 0 <= high - low < _MAX_RANGE:
            numbers += range(low, high + 1)
        else:
            numbers += (low, high)
    return list(dict.fromkeys(numbers))
