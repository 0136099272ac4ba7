"""Writes an answer for chat front ends, which render Markdown and load any image that it names."""

import re
from collections.abc import Iterable

from ragkit.core.answers import Answer, Citation, Hit
from ragkit.core.text import printable

_NEAREST = 3
_HEADINGS = ("Sources", "Nearest passages", "Notes")
_APPENDIX = re.compile(rf"\n\n\*\*(?:{'|'.join(_HEADINGS)})\*\*\n\n- .*", re.S)
_INSIDE_AN_OPENING = re.compile(r"(?<=!)(?=\[)|(?<=<)(?=[A-Za-z!?/])")
_MARKUP = re.compile(r"[\\`*\[\]<~$&]|(?<![^\W_])_|_(?![^\W_])")
_STATUS_NOTES = {
    "referenced": " (cited, with no quotation)",
    "inferred": " (not cited by the model: found by its words)",
}


class Defuser:
    """Puts a space into each `![` and each `<tag`, also where they span two pieces of a stream.

    It spares no code block, as front ends differ on where one ends. A backslash would not do: one
    before it undoes it.
    """

    def __init__(self) -> None:
        self._last = " "

    def feed(self, piece: str) -> str:
        text = self._last + printable(piece.replace("\r", ""))
        self._last = text[-1]
        return _INSIDE_AN_OPENING.sub(" ", text)[1:]


def appendix(answer: Answer) -> str:
    """What follows an answer's text."""
    nearest = answer.hits[:_NEAREST] if answer.abstained else []
    lists = (map(_cited, answer.citations), map(_place, nearest), map(_plain, answer.warnings))
    return "".join(map(_section, _HEADINGS, lists))


def without_appendix(reply: str) -> str:
    """For a reply that comes back as history."""
    return _APPENDIX.sub("", reply)


def _section(heading: str, lines: Iterable[str]) -> str:
    listed = "\n".join(f"- {line}" for line in dict.fromkeys(lines))
    return listed and f"\n\n**{heading}**\n\n{listed}"


def _cited(citation: Citation) -> str:
    numbered = citation.number is not None and citation.status != "inferred"
    number, quote = f"[{citation.number}] " * numbered, f"“{_plain(citation.quote)}”"
    if citation.status == "invalid":
        why = f"{quote} is not in {_place(citation) or 'the passages'}"
        return f"{number}Invalid: {why if citation.quote else 'no such passage'}"
    shown = f": {quote}" * (citation.status != "referenced")
    return f"{number}{_place(citation)}{shown}{_STATUS_NOTES.get(citation.status, '')}"


def _place(found: Hit | Citation) -> str:
    return _plain(", ".join(filter(None, [found.source, found.location])))


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
