"""Find the clause that a title such as `8. Governing Law` stands over, in any format or in none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ragkit.core.sentences import sentence_breaks
from ragkit.core.text import fold, trim

_NUMBER = (
    r"(?:(?:Article|Section|Clause|§) ?)?\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-zA-Z](?=[.)])|[IVX]{1,5})"
)
_TITLE = re.compile(
    rf"^[ \t]*+(?P<mark>#++ )?\**+(?P<number>{_NUMBER}[.):]?(?: ?[-–—])?\s++)?\**+"
    r"(?P<title>[A-Z][^\W\d]*+(?:[ ,;&/'’-]{1,3}[^\W\d]++){0,7})"
    r"(?:\**+(?P<stop>[.:])\**+\s++|\**+[ \t]*+\n\s*+)",
    re.M,
)
_CLAUSE_NUMBER = re.compile(r"[ \t]*\d{1,2}(?:\.\d{1,2})*\.?(?= [A-Z][a-z])")
_ENDS_A_BLOCK = re.compile(r"(?:\A|[.:;!?)\]\"”’*][ \t]*\n|\n[ \t]*\n)\s*\Z")
_SENTENCE = re.compile(r" [a-z]+ [^.]*\.")  # It has a word in lower case, and a full stop.
_CONJUNCTION = re.compile(r" ?[,;&/] ?| and ")
_MAX_CHARACTERS = 1000


@dataclass(frozen=True)
class Clause:
    """The span of a clause's text, without its title."""

    start: int
    end: int


def find_clauses(text: str, topic: str) -> list[Clause]:
    """Return the clauses whose titles are a topic, or begin with it as `Term and Renewal` does."""
    topic = fold(topic)
    if topic not in fold(text):
        return []
    titles, clauses = list(_titles(text)), list[Clause]()
    for index, title in enumerate(titles):
        words = fold(title["title"])
        if topic not in (words, _CONJUNCTION.split(words)[0]):
            continue
        start = title.end()
        # The title of its first part may follow at once.
        end = next((it.start() for it in titles[index:] if it.start() > start), len(text))
        if clause := _cut_to_length(text, start, end):
            clauses = [*(it for it in clauses if it.end <= clause.start), clause]
    return clauses


def is_in_a_title(text: str, start: int, end: int) -> bool:
    """Tell whether a span is only a clause's number, or words of its numbered title."""
    line = text.rfind("\n", 0, start) + 1
    title, number = _TITLE.match(text, line), _CLAUSE_NUMBER.match(text, line)
    is_numbered = title and title["number"] and title["number"].strip()[-1:] in ".)"
    return bool((number and end <= number.end()) or (title and is_numbered and end <= title.end()))


def _titles(text: str) -> Iterator[re.Match[str]]:
    """Yield the titles. One with no number must follow a block's end, or it is a wrapped line."""
    for found in _TITLE.finditer(text):
        before = text[max(found.start() - 10, 0) : found.start()]
        is_set_off = found["mark"] or found["number"] or _ENDS_A_BLOCK.search(before)
        is_a_sentence = found["stop"] == "." and len(found["title"].split()) > 4
        goes_on = text[found.end() : found.end() + 1].islower() and not re.match(
            r"[a-z][.)]\s", text[found.end() : found.end() + 3]
        )
        if is_set_off and not (goes_on or (is_a_sentence and not found["title"].isupper())):
            yield found


def _cut_to_length(text: str, start: int, end: int) -> Clause | None:
    """Return a clause's first sentences, or None if it has none, as in a table of contents."""
    if end - start > _MAX_CHARACTERS:
        ends = [at for at, _ in sentence_breaks(text, start, min(end, start + 2 * _MAX_CHARACTERS))]
        end = max([it for it in ends if it - start <= _MAX_CHARACTERS] or ends[:1] or [end])
        end = min(end, start + 2 * _MAX_CHARACTERS)
    start, end = trim(text, start, end)
    return Clause(start, end) if _SENTENCE.search(text, start, end) else None
