"""Notice a near miss: evidence that is on the subject, but about another name, year or kind."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from ragkit.answering.evidence import Candidate
from ragkit.answering.intent import is_framing_word
from ragkit.answering.question import Word, text_terms

Similarity = Callable[[str, str], float]

_MIN_SYNONYM_SIMILARITY = (
    0.8  # "yearly fee" is this close to "annual fee", by the default embedder.
)
_WORD = re.compile(r"[^\W\d_]+|[.,;:!?|\n]")


def find_absent_words(candidate: Candidate, is_absent: Callable[[str], bool]) -> list[Word]:
    """Return the words of the question's subject that no document has."""
    item = candidate.evidence
    return [word for word in item.question.unexplained(item.terms) if is_absent(word.text)]


def describe_near_miss(candidate: Candidate, absent: Sequence[Word], similarity: Similarity) -> str:
    """Say what the evidence is about, if the question asks about another one of the same kind.

    That shows as `carer's leave` in the question and `parental leave` in the evidence.
    """
    item = candidate.evidence
    quoted = " ".join(citation.quote for citation in candidate.citations)
    words = _WORD.findall(
        f"{item.hit.context}\n{item.text(item.hit.start, item.body[0])}\n{quoted}".lower()
    )
    asked = {word.term for word in item.question.words}
    for qualifier, head in pairwise(item.question.words):
        is_next = re.search(
            rf"{re.escape(qualifier.text)}(['’]s?)?[ -]{re.escape(head.text)}", item.question.text
        )
        if qualifier not in absent or head in absent or not head.is_subject or not is_next:
            continue
        others = [
            f"{before} {word}"
            for before, word in pairwise(words)
            if head.term in text_terms(word) and before.isalpha() and not is_framing_word(before)
            if text_terms(before).isdisjoint(asked)
        ]
        if others and all(
            similarity(is_next[0], it) < _MIN_SYNONYM_SIMILARITY for it in set(others)
        ):
            return f'No document mentions "{is_next[0]}". The closest is about "{others[0]}".'
    return ""
