"""This module writes an answer for chat front ends, which render Markdown and load its images."""

import re
from collections.abc import Iterable

from ragkit.core.answers import NOT_SURE, Answer, Citation, Hit
from ragkit.core.text import printable

_NEAREST_HITS = 3  # listed when there is no answer
_HEADINGS = ("Sources", "Nearest passages", "Notes")
_APPENDIX = re.compile(rf"\n\n\*\*(?:{'|'.join(_HEADINGS)})\*\*\n\n- .*", re.S)
_INSIDE_IMAGE_OR_TAG_OPENER = re.compile(r"(?<=!)(?=\[)|(?<=<)(?=[A-Za-z!?/])")
_MARKUP = re.compile(r"[\\`*\[\]<~$&]|(?<![^\W_])_|_(?![^\W_])")
_STATUS_NOTES = {
    "referenced": " (cited, with no quotation)",
    "inferred": " (not cited by the model: found by its words)",
}


class MarkdownSanitizer:
    """The sanitizer puts a space into each `![` and `<tag`, even across two pieces of a stream.

    That keeps a document from making a front end fetch a URL. Code blocks are not spared, as front
    ends differ on where one ends. A backslash would not do, since another before it undoes it.
    """

    def __init__(self) -> None:
        self._last_character = " "

    def feed(self, piece: str) -> str:
        """Return the next piece of the stream, made safe."""
        text = self._last_character + printable(piece.replace("\r", ""))
        self._last_character = text[-1]
        return _INSIDE_IMAGE_OR_TAG_OPENER.sub(" ", text)[1:]


def format_appendix(answer: Answer) -> str:
    """Format what follows an answer's text: its sources, the nearest passages and its warnings."""
    nearest = answer.hits[:_NEAREST_HITS] if answer.abstained else []
    sections = (
        map(_format_citation, answer.citations),
        map(_format_location, nearest),
        map(_escape, [*_remarks(answer), *answer.warnings]),
    )
    return "".join(map(_format_section, _HEADINGS, sections))


def _remarks(answer: Answer) -> list[str]:
    remarks = [f"Calculation: {answer.calculation}"] if answer.calculation else []
    return [*remarks, NOT_SURE] if answer.citations and not answer.confident else remarks


def strip_appendix(reply: str) -> str:
    """Remove the appendix from a reply that a client sends back, as plain text, in the history."""
    return _APPENDIX.sub("", reply)


def _format_section(heading: str, lines: Iterable[str]) -> str:
    """Format the distinct lines as a list under a heading. With no lines there is no section."""
    items = "\n".join(f"- {line}" for line in dict.fromkeys(lines))
    return f"\n\n**{heading}**\n\n{items}" if items else ""


def _format_citation(citation: Citation) -> str:
    """Format a citation as its number, its location and its quote, as far as it has them."""
    is_numbered = citation.number is not None and citation.status != "inferred"
    number = f"[{citation.number}] " if is_numbered else ""
    location = _format_location(citation)
    quote = f"“{_escape(citation.quote)}”"
    if citation.status == "invalid":
        if not citation.quote:
            return f"{number}Invalid: no such passage"
        return f"{number}Invalid: {quote} is not in {location or 'the passages'}"
    evidence = location if citation.status == "referenced" else f"{location}: {quote}"
    return f"{number}{evidence}{_STATUS_NOTES.get(citation.status, '')}"


def _format_location(passage: Hit | Citation) -> str:
    return _escape(", ".join(filter(None, [passage.source, passage.location])))


def _escape(text: str) -> str:
    """Put a text on one line, and escape whatever Markdown would take for markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
