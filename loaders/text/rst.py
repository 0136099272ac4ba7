"""reStructuredText is read as written, with its headings."""

import re
from dataclasses import dataclass

from ragkit.core.documents import Document, Heading
from ragkit.core.text import trim
from ragkit.loaders.text.decoding import decode

_MARK = r"[!-/:-@\[-`{-~]"
_TITLE = re.compile(
    rf"^(?:(?P<over>(?P<above>{_MARK})(?P=above)*+)[ \t]*+\n[ \t]*+)?(?P<title>\S.*+)\n"
    rf"(?P<under>(?P<mark>{_MARK})(?P=mark)*+)[ \t]*+$",
    re.M,
)
_INLINE = re.compile(r"(?::[\w:-]{1,40}:)?`+([^`<]*+)(?:<[^`]*+)?`+_{0,2}|\*+([^*]++)\*+")
_MIN_LOOSE_RULE = 4  # docutils takes a rule this long even if the title is longer


@dataclass(frozen=True)
class RstLoader:
    """This loads reStructuredText. No directive is run, so an `include` reads no other file."""

    def __call__(self, data: bytes, source: str) -> Document:
        decoded = decode(data, source)
        metadata = {"format": "rst", **decoded.metadata}
        headings = _headings(decoded.text)
        return Document(
            decoded.text, source, metadata, headings=headings, warnings=decoded.warnings
        )


def _headings(text: str) -> list[Heading]:
    """Find the headings. Their levels go by the order in which the styles of rule appear."""
    headings: list[Heading] = []
    levels: dict[tuple[str, bool], int] = {}
    for found in _TITLE.finditer(text):
        title, rule = found["title"].strip(), found["under"]
        before, _ = trim(text, headings[-1].end if headings else 0, found.start())
        line_above = text[text.rfind("\n", 0, max(found.start() - 1, 0)) + 1 : found.start()]
        opens_block = before == found.start() or not line_above[:1].strip()
        if (
            (opens_block or line_above.startswith(".. "))
            and len(rule) >= min(len(title), _MIN_LOOSE_RULE)
            and found["above"] in (None, found["mark"])
            and re.search(r"\w", title)
        ):
            level = levels.setdefault((found["mark"], bool(found["over"])), len(levels) + 1)
            plain = _INLINE.sub(lambda span: (span[1] or span[2] or "").strip(), title)
            headings.append(Heading(plain or title, level, found.start(), found.end("under")))
    return headings
