"""A written answer is checked as a whole: its quotes, its figures, and how far they bear it out."""

from collections.abc import Sequence
from dataclasses import replace

from ragkit.chains.citations.figures import check_figures, states_figure
from ragkit.chains.citations.parse import split_evidence
from ragkit.chains.citations.verify import check_citations
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import Answer
from ragkit.indexes.analysis.terms import claim_terms

_MIN_SUPPORTED_SHARE = 0.75


def check_answer(
    text: str,
    shown: Sequence[NumberedPassage],
    question: str,
    *,
    results: str = "",
    computed: Answer | None = None,
    had_to_quote: bool = False,
) -> Answer:
    """Return a model's text as an answer, with its citations, warnings and confidence.

    Args:
        text: What the model wrote.
        shown: The passages that it may cite.
        question: What it was asked.
        results: What its tools gave, besides passages.
        computed: What code computed from a table, and told the model.
        had_to_quote: Whether a schema forced its quote, which then proves less.
    """
    words, markers = split_evidence(text) if had_to_quote else (text, "")
    if computed and not _states_result(words, computed):
        computed = None
    if computed:
        results += f" {computed.text} {computed.calculation}"
    citations, warnings = check_citations(text, shown, question, results)
    figures = check_figures(words, citations, shown, question, results)
    answer = Answer(
        text=words + markers,
        citations=citations,
        warnings=[*(warnings if citations or not computed else ()), *figures.warnings],
        calculation=figures.calculation,
    )
    if computed:
        answer = replace(
            answer, citations=[*citations, *computed.citations], calculation=computed.calculation
        )
        return replace(answer, confident=computed.confident and not answer.warnings)
    quotes = [citation.quote for citation in citations if citation.status == "quoted"]
    is_borne_out = not had_to_quote or _is_borne_out(words, question, quotes)
    return replace(answer, confident=bool(quotes) and is_borne_out and not answer.warnings)


def _states_result(text: str, computed: Answer) -> bool:
    """Tell whether a text has a result's figure, or the name that an extreme begins with."""
    if computed.text[:1].isalpha():
        return computed.text.partition(",")[0] in text
    return states_figure(text, computed.text)


def _is_borne_out(text: str, question: str, quotes: Sequence[str]) -> bool:
    """Tell whether the quotes have most of what the answer adds to the question.

    An answer that adds nothing, as a bare yes does, cannot be checked in this way.
    """
    new = set(claim_terms(text)) - set(claim_terms(question)) - {"yes", "no"}
    supported = new.intersection(claim_terms(" ".join(quotes)))
    return bool(new) and len(supported) >= _MIN_SUPPORTED_SHARE * len(new)
