"""Notice a near miss: evidence that is on the subject, but about another name, year or kind."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from ragkit.answering.conflicts import similarity
from ragkit.answering.evidence import Evidence
from ragkit.answering.findings import Findings
from ragkit.answering.intent import is_framing_word
from ragkit.answering.question import Word, text_terms
from ragkit.answering.versions import prevails
from ragkit.core.text import fold
from ragkit.embeddings.embedder import Embedder
from ragkit.indexes.analysis.terms import file_name_words, terms
from ragkit.loaders.tables.dates import MONTHS
from ragkit.retrievers.names import WORD, Name, find_names, find_years, split_version
from ragkit.tables.expressions import WEEKDAYS

# These are cosines by the default embedder.
_MIN_PHRASE_SIMILARITY = 0.8  # "yearly fee" has 0.94 with "annual fee".
_MIN_SYNONYM_SIMILARITY = 0.5  # "vacation" has 0.62 with "holiday", and "carer" 0.36 with "parent".

_MIN_SIMILARITY_OF_A_KIND = 0.4  # Passages this alike in two documents are one clause of each.
_OPENING_CHARACTERS = 2000
_CHARACTERS_PER_MENTION = 20_000  # A document that has a name this often is about it.
_MAX_WORDS_COMPARED = 200
_MAX_SUBJECT_WORDS = 4  # Among more, one unknown word is more often the asker's own.
_WORD_OR_MARK = re.compile(r"[^\W\d_]+|[.,;:!?|\n]")
_COPULA = re.compile(r" (is|are|was|were) ")  # "The canteen is open" answers "Is the canteen open?"
_CALENDAR = {*MONTHS, *map(str.lower, WEEKDAYS)}  # These have a capital, and name nobody.
_POSSESSIVES = ("our", "your", "its", "his", "her", "their")


def unmatched_names(findings: Findings, cited: Sequence[Evidence]) -> list[str]:
    """Return the question's names and years that none of the cited documents is about."""
    names = [it.text for it in _names(findings) if not any(_is_about(e, it) for e in cited)]
    # The search corrects a name that no document has, but it may be another party's and no error.
    asked = fold(findings.asked)
    names += (it.text for it in find_names(findings.typed) if fold(it.text) not in asked)
    for year in find_years(findings.asked):
        if not any(year in find_years(f"{it.hit.source} {_whole_text(it)}") for it in cited):
            names.append(str(year))
    return names


def describe_other_party(findings: Findings, best: Evidence) -> str:
    """Say which name the best document lacks, if the answer depends on whose document it is."""
    route = findings.route
    is_one_of_a_kind = any(
        it.hit.source != best.hit.source
        and similarity(it.text, best.text) >= _MIN_SIMILARITY_OF_A_KIND
        and prevails(it, best, "") is None
        for it in findings.evidence
    )
    is_named = route is not None and bool(route.identity(best.hit.source))
    for name in _names(findings):
        is_a_party = not _CALENDAR.issuperset(fold(name.text).split())
        turns_on_it = is_a_party and (name.is_owner or (is_one_of_a_kind and not is_named))
        text = fold(f"{best.hit.source} {_whole_text(best)}") if turns_on_it else ""
        if turns_on_it and not all(_count(it, text) for it in _own_words(name, best)):
            return (
                f"The closest passage is in {best.hit.source}, which does not mention {name.text}."
            )
    return ""


def describe_other_kind(
    evidence: Sequence[Evidence], absent: Sequence[Word], embedder: Callable[[], Embedder]
) -> str:
    """Say so if the question is on "carer's leave", and the evidence on "parental leave"."""
    question = evidence[0].question
    text = " . ".join(f"{it.hit.context}\n{it.text}" for it in evidence).lower()
    words, asked = _WORD_OR_MARK.findall(_COPULA.sub(" ", text)), {it.term for it in question.words}

    def closeness(text: str, others: Iterable[str]) -> float:
        vectors = np.asarray(embedder().embed_documents([text, *dict.fromkeys(others)]))
        return float((vectors[1:] @ vectors[0]).max(initial=0))

    for qualifier, head in pairwise(question.words):
        pattern = rf"{re.escape(qualifier.text)}(['’]s?)?[ -]{re.escape(head.text)}"
        phrase = re.search(pattern, question.text)
        turns_on_it = (
            qualifier in absent
            and qualifier.text.isalpha()
            and len(question.subject) <= _MAX_SUBJECT_WORDS
        )
        if not (phrase and turns_on_it and head.is_subject) or head.is_name:
            continue
        others = [
            f"{before} {word}"
            for before, word in pairwise(words)
            if head.term in text_terms(word) and _is_qualifier(before)
            if text_terms(before).isdisjoint(asked)
        ]
        if others and closeness(phrase[0], others) < _MIN_PHRASE_SIMILARITY:
            meaning = closeness(qualifier.text, filter(_is_qualifier, words[:_MAX_WORDS_COMPARED]))
            if meaning < _MIN_SYNONYM_SIMILARITY:
                return f'No document mentions "{phrase[0]}". The closest is about "{others[0]}".'
    return ""


def _names(findings: Findings) -> list[Name]:
    names = find_names(findings.asked, findings.route.terms if findings.route else frozenset())
    return [name for name in names if name.text.isupper() or not is_framing_word(name.text)]


def _is_about(item: Evidence, name: Name) -> bool:
    """Tell whether a name stands in a span's hit, in its document's name or opening, or often."""
    text = _whole_text(item)
    hit, opening = item.hit, text[:_OPENING_CHARACTERS]
    near = fold(f"{file_name_words(hit.source)} {hit.context} {hit.text} {opening}")
    often = 2 + len(text) // _CHARACTERS_PER_MENTION
    return all(
        _count(it, near) or _count(it, text.lower()) >= often for it in _own_words(name, item)
    )


def _own_words(name: Name, item: Evidence) -> list[str]:
    """Return the words of a name, but for those by which the router chose this document."""
    known = item.route.identity(item.hit.source) if item.route else frozenset()
    wanted = set(name.terms) - known
    return [
        it
        for word in WORD.findall(name.text)
        for it in split_version(word)
        if wanted & {*terms(it)}
    ]


def _count(word: str, text: str) -> int:
    """Count a word in a folded text, whatever its ending. An abbreviation must stand whole."""
    parts = re.split(r"(?<=[a-z])(?=[A-Z])", word.removesuffix("s") or word)
    end = "" if word.istitle() else r"s?(?![^\W\d_])"
    pattern = " ?".join(re.escape(fold(part)) for part in parts)
    return len(re.findall(rf"(?<![^\W\d_]){pattern}{end}", text))


def _whole_text(item: Evidence) -> str:
    return item.document.text if item.document else item.hit.text


def _is_qualifier(word: str) -> bool:
    return word.isalpha() and not is_framing_word(word) and word not in _POSSESSIVES
