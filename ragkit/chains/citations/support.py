"""The check of a written answer: its quotes, its figures, and how far they bear it out."""

from collections.abc import Sequence

from ragkit.chains.citations.figures import check_figures
from ragkit.chains.citations.parse import format_markers
from ragkit.chains.citations.verify import Quote, check_citations
from ragkit.chains.passages import NumberedPassage
from ragkit.core.drafts import DraftAnswer
from ragkit.indexes.analysis.terms import claim_terms

_MIN_SUPPORTED_SHARE = 0.75


def check_answer(
    text: str,
    shown: Sequence[NumberedPassage],
    question: str,
    *,
    quotes: Sequence[Quote] = (),
    results: str = "",
) -> DraftAnswer:
    """Turn a model's text into a draft, with its citations and any doubts.

    Args:
        text: What the model wrote.
        shown: The passages that it may cite.
        question: What it was asked.
        quotes: What a schema made it quote. That proves less than a quote of its own accord.
        results: What its tools gave, besides passages.

    Returns:
        A draft whose score is 1 if a checked quote bears the text out, and else 0.
    """
    citations, doubts = check_citations(text, shown, question, results, quotes)
    figures = check_figures(text, citations, shown, question, results)
    checked = [citation.quote for citation in citations if citation.status == "quoted"]
    is_supported = bool(checked)
    if quotes:
        is_supported = _is_borne_out(text, question, checked)
        text += " " + format_markers([quote.number for quote in quotes])
    return DraftAnswer(
        text=text,
        citations=citations,
        score=1.0 if is_supported else 0.0,
        calculation=figures.calculation,
        doubts=[*doubts, *figures.warnings],
    )


def _is_borne_out(text: str, question: str, quotes: Sequence[str]) -> bool:
    """Tell whether the quotes have most of what the answer adds to the question.

    An answer that adds nothing, as a bare yes does, cannot be checked in this way.
    """
    new = set(claim_terms(text)) - set(claim_terms(question)) - {"yes", "no"}
    supported = new.intersection(claim_terms(" ".join(quotes)))
    return bool(new) and len(supported) >= _MIN_SUPPORTED_SHARE * len(new)
