"""Undoes what typesetting did to a PDF's text, and finds its bookmarks' titles in it."""

import re
import unicodedata
from collections.abc import Sequence

from ragkit.core.documents import Heading, Page
from ragkit.loaders.pdf.engines import Bookmark
from ragkit.loaders.pdf.layout import GAP, SPLIT

_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f]")
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")  # and the shapes of Arabic letters
_DOT_LEADER = re.compile(r"\.(?: ?\.){5,} ?")  # a token for each dot, in every table of contents
_WRAPPED_NAME = re.compile(r"_(?<=.{58}[^\W_]_)\n(?=\w)")  # R_LIBS_USER, broken to fill a line
_LAST_WORD = re.compile(r"[\w-]*\Z")
_FIRST_WORD = re.compile(r"[\w-]*")
_LINE = re.compile(r".+")
_NUMBER = re.compile(r"(?:[A-Z][a-z]+ )?(?:\d+|[A-Z]|[IVX]+)(?:\.\d+)*[.:)]? ")  # 2.1, Appendix B


def mend(pages: Sequence[str]) -> list[str]:
    """Each page's text, with words whole and without dot leaders."""
    lines = " ".join(line for page in pages for line in page.split("\n") if "-" in line)
    compounds = {word.strip(".,;:()") for word in lines.lower().split() if "-" in word}
    return [_mend_page(page, compounds) for page in pages]


def _mend_page(text: str, compounds: set[str]) -> str:
    text = text.replace(GAP, " ").replace("\xad\n", "").replace("\xad", "-")
    text = _WRAPPED_NAME.sub("_", "\n".join(map(_mend_line, text.split("\n"))))
    text, *rest = _DOT_LEADER.sub("… ", text).split(SPLIT)
    for piece in rest:
        text += ("-" if _keeps_hyphen(text[-40:], piece, compounds) else "") + piece
    return text.strip()


def _mend_line(line: str) -> str:
    if not line.isprintable():
        line = "\n".join(part.rstrip() for part in _CONTROL.sub(" ", line).splitlines())
    if not line.isascii():
        line = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), line)
    return line.rstrip()


def _keeps_hyphen(before: str, after: str, compounds: set[str]) -> bool:
    """`Ex-cel` loses it. `cut-and-paste` and `non-ASCII` keep it, as does what has it elsewhere."""
    left, right = _LAST_WORD.findall(before)[0], _FIRST_WORD.findall(after)[0]
    if "-" in left + right or f"{left}-{right}".lower() in compounds:
        return True
    return not (left[-1:].isalpha() and (right[:1].islower() or (left + right).isupper()))


def find_headings(text: str, pages: Sequence[Page], outline: Sequence[Bookmark]) -> list[Heading]:
    """A heading for each bookmark: the line that spells its title, or else the top of its page."""
    headings: list[Heading] = []
    position = 0
    for mark in sorted(outline, key=lambda mark: mark.page):
        title = " ".join(mark.title.split())
        if not title or not 0 <= mark.page < len(pages):
            continue
        page = pages[mark.page]
        start = max(position, page.start)
        span = _title_line(text, start, page.end, title) or (start, start)
        headings.append(Heading(title, mark.level, *span))
        position = span[1]
    return headings


def _title_line(text: str, start: int, end: int, title: str) -> tuple[int, int] | None:
    wanted = _letters(title)
    lines = list(_LINE.finditer(text, start, end))
    for index, first in enumerate(lines):
        number = _NUMBER.match(first[0])
        for last in lines[index : index + 3]:  # a long title wraps
            written = text[first.start() : last.end()]
            if len(written) > len(title) + 30:
                break
            if wanted in (_letters(written), _letters(written[number.end() if number else 0 :])):
                return first.start(), last.end()
    return None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
