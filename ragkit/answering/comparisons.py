"""Split a question that compares two things into a query for each."""

import re

from ragkit.answering.question import Question
from ragkit.retrievers.names import find_names

_COMPARES = re.compile(r"\b(compar\w+|differ(s|ence|ences|ent from)?|versus|vs|than)\b\.?", re.I)
_LINK = re.compile(
    r"\b(and|or|versus|vs|than|(compare[ds]?|differs?|different) (with|to|from))\b", re.I
)


def split_comparison(question: str) -> list[str]:
    """Return a query for each side, or none if the question compares nothing."""
    if not _COMPARES.search(question):
        return []
    names = find_names(question)
    for link in _LINK.finditer(question):
        left, right = question[: link.start()], question[link.end() :]
        first = [name for name in names if name.end <= link.start()][-1:]
        second = [name for name in names if name.start >= link.end()][:1]
        if first and second:  # The other words say what is compared, and are asked of both.
            return [_subject(question.replace(other.text, " ")) for other in (*second, *first)]
        if _subject(left) and _subject(right):
            return [_subject(left), _subject(right)]
    return []


def _subject(text: str) -> str:
    return " ".join(word.text for word in Question(_COMPARES.sub(" ", text)).subject)
