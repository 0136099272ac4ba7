"""Split a question that compares two things, or has two parts, into a query for each."""

import re

from ragkit.answering.follow_ups import leans_on_context
from ragkit.answering.question import Question
from ragkit.retrievers.names import Name, find_names

_COMPARES = re.compile(r"\b(compar\w+|differ(s|ence|ences|ent from)?|versus|vs|than)\b\.?", re.I)
_LIMIT = re.compile(r"\b(more|less|fewer) than (\d|one\b|once\b)", re.I)  # It has no second side.
_LINK = re.compile(
    r"\b(and|or|versus|vs|than|(compare[ds]?|differs?|different) (with|to|from))\b", re.I
)
_PARTIES = re.compile(r"\bbetween\b", re.I)
_MAX_WORDS_BETWEEN = 3  # as in "for Acme and for the Birch lease"
_SECOND_PART = re.compile(
    r"(?:,? and |\? (?:and )?)(?=(?:who|what|when|where|which|how|why) )", re.I
)


def split_question(question: str) -> list[str]:
    """Return a query for each side, or none if the question has one part and compares nothing."""
    first, *rest = _SECOND_PART.split(question)
    if len(rest) == 1 and Question(first).subject and (second := Question(rest[0])).subject:
        in_context = Question(second.text, Question(first)).in_context
        return [first, in_context if leans_on_context(second) else second.text]
    compares = _COMPARES.search(_LIMIT.sub("", question))
    return _split_at_link(question, compares=True) if compares else []


def split_names(question: str) -> list[str]:
    """Return a query for each of two names, as in `the rents of Acme and Birch`, or none."""
    return _split_at_link(question, compares=False)


def _split_at_link(question: str, *, compares: bool) -> list[str]:
    names = find_names(question)
    for link in _LINK.finditer(question):
        left, right = question[: link.start()], question[link.end() :]
        first = [name for name in names if name.end <= link.start()][-1:]
        second = [name for name in names if name.start >= link.end()][:1]
        # The other words say what is compared, and are asked of both.
        if first and second and (compares or _are_a_pair(question, *first, *second)):
            return [_subject(question.replace(other.text, " ")) for other in (*second, *first)]
        if compares and _subject(left) and _subject(right):
            return [_subject(left), _subject(right)]
    return []


def _are_a_pair(question: str, first: Name, second: Name) -> bool:
    """Tell whether two names stand together, and not as the parties to one contract."""
    words_between = len(question[first.end : second.start].split())
    return words_between <= _MAX_WORDS_BETWEEN and not _PARTIES.search(question, 0, first.start)


def _subject(text: str) -> str:
    return " ".join(word.text for word in Question(_COMPARES.sub(" ", text)).subject)
