"""Find evidence that disagrees: it says nearly the same, but for a figure, a name or a "not"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ragkit.answering.evidence import Evidence
from ragkit.answering.question import NEGATION, text_terms
from ragkit.answering.versions import are_apart, corrects, is_mail, prevails
from ragkit.core.numbers import NUMBER_WORDS
from ragkit.retrievers.names import find_names, find_years

_MAX_COMPARED = 12
_MAX_RELEVANCE_GAP = 4.0  # in log-odds. A far less relevant window is on another subject.
_MIN_SIMILARITY = 0.4  # for sentences with other figures
_MIN_SIMILARITY_OTHERWISE = 0.7  # for those with another name, or a "not"
_LIST_NUMBER = re.compile(r"^\W*\d[\d.]*[.)]\s|^\d+(\.\d+)+\s|\[\d+\]")
_UNIT = re.compile(r"([$€£]) ?\d|\d(?:st|nd|rd|th)? ?([a-z]{2,}|%)")
_FIGURE = re.compile(rf"\d+(?:[.,:/-]\d+)*|\b(?:{'|'.join(NUMBER_WORDS)})\b")


def find_conflicts(anchor: Evidence, others: Sequence[Evidence]) -> list[Evidence]:
    """Return the sentences that answer as well as a piece of evidence does, and otherwise."""
    question, conflicts = anchor.question, list[Evidence]()
    for other in others[:_MAX_COMPARED]:
        # A passage on York does not contradict one on Leeds, if the question says Leeds.
        fits_as_well = question.coverage(other.terms) >= question.coverage(anchor.terms)
        is_near = other.relevance >= anchor.relevance - _MAX_RELEVANCE_GAP
        if (
            is_near
            and (fits_as_well or prevails(other, anchor, "") is not None)
            and are_apart(anchor, other)
        ):
            pairs = (
                (ours, theirs)
                for ours in anchor.key_sentences()
                for theirs in other.key_sentences()
            )
            conflicts += [theirs for ours, theirs in pairs if _contradict(ours, theirs)][:1]
    return [it for it in conflicts if not _is_of_another_party(it, anchor)]


def open_conflicts(anchor: Evidence, others: Sequence[Evidence], asked: str) -> list[Evidence]:
    """Return the conflicts in which a piece of evidence is not known to hold.

    Two tables with like rows are no such conflict. The table code tells which one is meant.
    """
    conflicts = find_conflicts(anchor, others)
    unsettled = [it for it in conflicts if not (it.table or prevails(anchor, it, asked))]
    return unsettled or _find_corrections(anchor, others, asked)


def _find_corrections(anchor: Evidence, others: Sequence[Evidence], asked: str) -> list[Evidence]:
    """Return the sentences of a later mail or an amendment that may put a figure right.

    They seldom repeat the old words, so what they correct is not certain.
    """
    claim, question = anchor.key_sentences()[0], anchor.question
    corrections = []
    for other in others[:_MAX_COMPARED]:
        if not (corrects(other) and prevails(other, anchor, asked) and figures_in(claim.text)):
            continue
        for sentence in other.sentences():
            is_of_its_kind = is_mail(other) and _units(sentence.text) & _units(claim.text)
            is_on_subject = question.coverage(text_terms(sentence.text)) >= 0.5
            if (is_of_its_kind or is_on_subject) and figures_in(sentence.text) - figures_in(
                claim.text
            ):
                corrections.append(sentence)
    return corrections[:2]


def _units(text: str) -> set[str]:
    """Return what a text's figures count: a currency, or the word that follows."""
    return {
        sign or "".join(text_terms(word)) or word for sign, word in _UNIT.findall(text.lower())
    } - {""}


def set_aside_superseded(
    evidence: Sequence[Evidence], asked: str
) -> tuple[list[Evidence], list[Evidence]]:
    """Split ranked evidence into what holds, and what a version that conflicts with it replaces.

    The version that holds takes the best place, even if the older one fits the question better.
    """
    if not evidence:
        return [], []
    conflicts = find_conflicts(evidence[0], evidence)
    rivals = [evidence[0], *(it for it in evidence[1:] if any(map(it.overlaps, conflicts)))]
    superseded = [it for it in rivals if any(prevails(other, it, asked) for other in rivals)]
    if not superseded or len(superseded) == len(rivals):
        return list(evidence), []
    current = next(it for it in rivals if it not in superseded)
    rest = [it for it in evidence if it is not current and not any(it is old for old in superseded)]
    rest = [it for it in rest if not prevails(current, it, asked)]
    return [replace(current, score=evidence[0].score, rank=evidence[0].rank), *rest], superseded


def similarity(first: str, second: str) -> float:
    """Return the share of two texts' terms that both have, apart from figures (Dice)."""
    ours, theirs = (text_terms(_FIGURE.sub(" ", it.lower())) for it in (first, second))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def figures_in(text: str) -> set[str]:
    """Return a text's figures, each in one spelling. `Five` is `5`."""
    found = _FIGURE.findall(_LIST_NUMBER.sub(" ", text).lower())
    return {re.sub(r",(?=\d{3})|[.:]00$", "", str(NUMBER_WORDS.get(it, it))) for it in found}


def _contradict(ours: Evidence, theirs: Evidence) -> bool:
    likeness, asked = similarity(ours.text, theirs.text), ours.question.in_context

    def differ(first: set[str], second: set[str]) -> bool:
        return bool(first - second and second - first)

    figures = [figures_in(it.text) - set(map(str, find_years(asked))) for it in (ours, theirs)]
    if differ(*figures) or (
        figures[0] != figures[1] and all(figures) and prevails(theirs, ours, "") is not None
    ):
        return likeness >= _MIN_SIMILARITY
    names = [{t for name in find_names(it.text) for t in name.terms} for it in (ours, theirs)]
    is_negated = [bool(NEGATION.search(it.text)) for it in (ours, theirs)]
    return likeness >= _MIN_SIMILARITY_OTHERWISE and (
        is_negated[0] != is_negated[1] or (differ(*names) and not any(figures))
    )


def _is_of_another_party(other: Evidence, anchor: Evidence) -> bool:
    route = anchor.route
    is_named = route is not None and route.reaches(anchor.hit) and not route.reaches(other.hit)
    return is_named and prevails(other, anchor, "") is None
