"""Notice a near miss: evidence that is on the subject, but about another name, year or kind."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from ragkit.answering.evidence import Candidate, Evidence
from ragkit.answering.intent import is_framing_word
from ragkit.answering.question import Word, text_terms
from ragkit.embeddings.embedder import Embedder

# These are cosines by the default embedder.
_MIN_PHRASE_SIMILARITY = 0.8  # "yearly fee" has 0.94 with "annual fee".
_MIN_SYNONYM_SIMILARITY = 0.58  # "vacation" has 0.62 with "holiday".
_MIN_RELATED_SIMILARITY = 0.42  # "baby" has 0.48 with "parent", and "canteen" 0.28 with "building".

_MAX_WORDS_COMPARED = 200
_POSSESSIVES = ("our", "your", "its", "his", "her", "their")
_WORD = re.compile(r"[^\W\d_]+|[.,;:!?|\n]")


def find_absent_words(candidate: Candidate, is_absent: Callable[[str], bool]) -> list[Word]:
    """Return the words of the question's subject that no document has."""
    item = candidate.evidence
    return [word for word in item.question.unexplained(item.terms) if is_absent(word.text)]


def describe_near_miss(
    evidence: Sequence[Evidence], absent: Sequence[Word], embedder: Embedder
) -> str:
    """Say what no document mentions, unless the evidence has it in other words."""
    question = evidence[0].question
    words = _WORD.findall(" . ".join(f"{it.hit.context}\n{it.hit.text}" for it in evidence).lower())

    def similarity(text: str, others: Iterable[str]) -> float:
        vectors = np.asarray(embedder.embed_documents([text, *dict.fromkeys(others)]))
        return float((vectors[1:] @ vectors[0]).max(initial=0))

    # This shows as "carer's leave" in the question, and "parental leave" in the evidence.
    asked = {word.term for word in question.words}
    for qualifier, head in pairwise(question.words):
        phrase = re.search(
            rf"{re.escape(qualifier.text)}(['’]s?)?[ -]{re.escape(head.text)}", question.text
        )
        if (
            qualifier not in absent
            or head in absent
            or head.is_name
            or not head.is_subject
            or not phrase
        ):
            continue
        others = [
            f"{before} {word}"
            for before, word in pairwise(words)
            if head.term in text_terms(word)
            and _is_qualifier(before)
            and text_terms(before).isdisjoint(asked)
        ]
        if others and similarity(phrase[0], others) < _MIN_PHRASE_SIMILARITY:
            meaning = similarity(qualifier.text, filter(_is_qualifier, words[:_MAX_WORDS_COMPARED]))
            if meaning < _MIN_SYNONYM_SIMILARITY:
                return f'No document mentions "{phrase[0]}". The closest is about "{others[0]}".'
    if 2 * len(absent) >= len(question.subject):
        known = [word for word in words[:_MAX_WORDS_COMPARED] if _is_qualifier(word)]
        if all(similarity(word.text, known) < _MIN_RELATED_SIMILARITY for word in absent):
            return f"No document mentions {' or '.join(word.text for word in absent)}."
    return ""


def _is_qualifier(word: str) -> bool:
    return word.isalpha() and not is_framing_word(word) and word not in _POSSESSIVES
