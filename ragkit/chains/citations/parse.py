"""Reads the `"quotation" [n]` in a model's reply."""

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
_WITHIN = re.compile(rf"\s*({_MARKERS})\W?$")
_SUBSCRIPTED = re.compile(r"[\w\])\[]+$")
_LONGEST_RANGE = 200


@dataclass(frozen=True)
class Marker:
    """Numbers, a quotation, or both. `start` and `end` are those of the numbers in the reply."""

    quotation: str
    numbers: Sequence[int]
    start: int
    end: int


def read_markers(reply: str, shown: Sequence[str]) -> Iterator[Marker]:
    """Code is passed over, and so is a subscript such as `x[1]` that a shown text holds."""
    for found in _TOKEN.finditer(reply):
        quotation = (found["quotation"] or "")[1:-1]
        if found["after"]:
            yield Marker(quotation, _numbers(found["after"]), *found.span("after"))
        elif within := _WITHIN.search(quotation):
            start, end = (found.start() + 1 + offset for offset in within.span(1))
            yield Marker(quotation[: within.start()], _numbers(within[1]), start, end)
        elif quotation:
            yield Marker(quotation, (), found.end(), found.end())
        elif found["alone"]:
            name = _SUBSCRIPTED.search(reply[max(found.start() - 40, 0) : found.start()])
            first, start = found[0][: found[0].index("]") + 1], found.start()
            if name and any(name[0] + first in text for text in shown):
                start += len(first)
            if numbers := _numbers(reply[start : found.end()]):
                yield Marker("", numbers, reply.index("[", start), found.end())


def without_markers(reply: str) -> str:
    """For a reply that is shown again where its numbers mean other passages."""
    for marker in reversed(list(read_markers(reply, ()))):
        if marker.numbers and not reply[marker.start - 1 : marker.start].isalnum():
            reply = reply[: marker.start].rstrip(" ") + reply[marker.end :]
    return reply


def _numbers(markers: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:\s*[–-]\s*(\d+))?", markers):
        low, high = int(first), int(last or first)
        numbers += range(low, high + 1) if 0 <= high - low < _LONGEST_RANGE else (low, high)
    return list(dict.fromkeys(numbers))


def written(numbers: Sequence[int]) -> str:
    """`[1][4-6]`, which `read_markers` reads back."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][-1] == number - 1 and len(runs[-1]) < _LONGEST_RANGE:
            runs[-1].append(number)
        else:
            runs.append([number])
    return "".join(f"[{run[0]}-{run[-1]}]" if len(run) > 1 else f"[{run[0]}]" for run in runs)
