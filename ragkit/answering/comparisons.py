"""Split a question that compares two things, or has two parts, into a query for each."""

import re

from ragkit.answering.follow_ups import leans_on_context
from ragkit.answering.question import Question
from ragkit.retrievers.names import find_names

_COMPARES = re.compile(r"\b(compar\w+|differ(s|ence|ences|ent from)?|versus|vs|than)\b\.?", re.I)
_LINK = re.compile(
    r"\b(and|or|versus|vs|than|(compare[ds]?|differs?|different) (with|to|from))\b", re.I
)
_PARTIES = re.compile(r"\bbetween\b", re.I)  # of one contract
_SECOND_PART = re.compile(
    r"(?:,? and |\? (?:and )?)(?=(?:who|what|when|where|which|how|why) )", re.I
)


def split_question(question: str, *, by_names: bool) -> list[str]:
    """Return a query for each side, or none if the question is on one thing.

    Args:
        question: The question.
        by_names: Whether two names with `and` between them are sides, and not one thing.
    """
    first, *rest = _SECOND_PART.split(question, maxsplit=1)
    if rest and Question(first).subject and (second := Question(rest[0])).subject:
        in_context = Question(second.text, Question(first)).in_context
        return [first, in_context if leans_on_context(second) else second.text]
    compares = bool(_COMPARES.search(question))
    return _split_at_link(question, compares) if compares or by_names else []


def _split_at_link(question: str, compares: bool) -> list[str]:
    names = find_names(question)
    for link in _LINK.finditer(question):
        left, right = question[: link.start()], question[link.end() :]
        first = [name for name in names if name.end <= link.start()][-1:]
        second = [name for name in names if name.start >= link.end()][:1]
        # The other words say what is compared, and are asked of both.
        if first and second and (compares or not _PARTIES.search(left)):
            return [_subject(question.replace(other.text, " ")) for other in (*second, *first)]
        if compares and _subject(left) and _subject(right):
            return [_subject(left), _subject(right)]
    return []


def _subject(text: str) -> str:
    return " ".join(word.text for word in Question(_COMPARES.sub(" ", text)).subject)
