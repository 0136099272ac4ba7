"""An answer for chat front ends, which render Markdown and fetch what it names."""

import re
from collections.abc import Iterable

from ragkit.core.answers import NOT_SURE, SAYS_OTHERWISE, Answer, Citation, Hit
from ragkit.core.text import is_aligned, printable

_NEAREST_HITS = 3  # listed when there is no answer
_MAX_ROW_CITATIONS = 3
_HEADINGS = ("Sources", SAYS_OTHERWISE, "Nearest passages", "Notes")
_APPENDIX = re.compile(rf"\n\n\*\*(?:{'|'.join(_HEADINGS)})\*\*\n\n- .*", re.S)
_INSIDE_IMAGE_OR_TAG_OPENER = re.compile(r"(?<=!)(?=\[)|(?<=<)(?=[A-Za-z!?/])")
_LINE_START = r"^[\s>*+\d.):-]*"  # with the marks of any quotations and lists
_INSIDE_DIRECTIVE = re.compile(r"^[\s>]*::+(?=[A-Za-z])")
# Backticks with more of them on their line begin no block, but code within the line.
_FENCE = re.compile(rf"(?P<fence>{_LINE_START}~{{3,}}+|`{{3,}}+(?![^`]*`))\s*(?=(?P<label>\S+))")
_FROM_POSSIBLE_FENCE = re.compile(r"```.*|~~~.*")
# Front ends only colour these. They may draw or run others, such as mermaid, vega, html and js.
_PLAIN_LANGUAGES = re.compile(
    r"text|txt|plain(text)?|(ba|z)?sh|shell|console|powershell|py(thon)?|r|sql|json|ya?ml|toml|ini"
    r"|diff|c|cpp|csharp|java|kotlin|go|rust|ruby|php|swift|dockerfile|makefile",
    re.I,
)
_MARKUP = re.compile(r"[\\`*\[\]<~$&]|(?<![^\W_])_|_(?![^\W_])")
_STATUS_NOTES = {
    "referenced": " (cited, with no quotation)",
    "inferred": " (not cited by the model: found by its words)",
}


class MarkdownSanitizer:
    """A filter of a stream of Markdown, which keeps a document from making a front end fetch a URL.

    It puts a space into each `![`, `<tag` and `:::directive`, and labels a code block as `text`
    unless its language is one that is only coloured. Code blocks are not spared, as front ends
    differ on where one ends. A backslash would not do, since another before it undoes it.
    """

    def __init__(self) -> None:
        self._line = ""
        self._sent = 0  # characters of that line, once it is sanitized

    def feed(self, piece: str) -> str:
        """Return what can be sent so far. A line waits, from a fence on, until it is whole."""
        *lines, self._line = (self._line + printable(piece.replace("\r", ""))).split("\n")
        settled = _FROM_POSSIBLE_FENCE.sub("", self._line).rstrip("`~")
        safe = [_sanitize_line(line) for line in (*lines, settled)]
        sent, self._sent = self._sent, len(safe[-1])
        return "\n".join(safe)[sent:]

    def finish(self) -> str:
        """Return the rest of the last line."""
        return self.feed("\n")[:-1]


def _sanitize_line(line: str) -> str:
    def relabel(found: re.Match[str]) -> str:
        ends_span = found["fence"].startswith("`") and line.count("```", 0, found.start()) % 2
        if ends_span or _PLAIN_LANGUAGES.fullmatch(found["label"]):
            return found[0]
        return f"{found['fence']}text "

    line = _INSIDE_DIRECTIVE.sub(r"\g<0> ", _INSIDE_IMAGE_OR_TAG_OPENER.sub(" ", line))
    return _FENCE.sub(relabel, line)


def keep_columns(text: str) -> str:
    """Put rows in aligned columns into a code block, where they stay aligned."""
    return f"```text\n{text}\n```" if is_aligned(text) else text


def format_appendix(answer: Answer) -> str:
    """Format what follows an answer's text: its sources, the nearest passages and its warnings."""
    nearest = answer.hits[:_NEAREST_HITS] if answer.abstained else []
    sections = (
        map(_format_citation, answer.citations[: _MAX_ROW_CITATIONS if answer.query else None]),
        map(_format_citation, answer.conflicts),
        map(_format_location, nearest),
        map(_escape, [*_remarks(answer), *answer.warnings]),
    )
    return "".join(map(_format_section, _HEADINGS, sections))


def _remarks(answer: Answer) -> list[str]:
    remarks = [f"Calculation: {answer.calculation}"] if answer.calculation else []
    remarks += [f"Query: {answer.query}"] if answer.query else []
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
