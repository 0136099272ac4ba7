"""The check of a written answer: its quotes, figures and names, and how far they bear it out."""

import re
from collections.abc import Sequence

from ragkit.chains.citations.claims import share_borne_out, unsupported_names
from ragkit.chains.citations.figures import check_figures
from ragkit.chains.citations.parse import format_markers
from ragkit.chains.citations.verify import Quote, check_citations
from ragkit.chains.passages import NumberedPassage
from ragkit.core.drafts import DraftAnswer

_MIN_SUPPORTED_SHARE = 0.75
_QUOTATION_MARKS = re.compile(r"""["“”„«»「」`]|(?<!\w)['‘]|['’](?!\w)""")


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
        quotes: What a schema made it quote, or code chose for it. That proves less than a quote of
            its own accord.
        results: What its tools gave, besides passages.

    Returns:
        A draft whose score is 1 if a checked quote bears the text out, and else 0.
    """
    citations, doubts = check_citations(text, shown, question, results, quotes)
    figures = check_figures(text, citations, shown, question, results)
    is_supported = any(citation.status == "quoted" for citation in citations)
    if quotes:
        is_supported = share_borne_out(text, question, quotes, shown) >= _MIN_SUPPORTED_SHARE
        if names := unsupported_names(text, question, quotes, shown):
            doubts.append(f"The answer names {' and '.join(names)}, which no cited passage does.")
        text += " " + format_markers([quote.number for quote in quotes])
    return DraftAnswer(
        text=text,
        citations=citations,
        score=1.0 if is_supported else 0.0,
        calculation=figures.calculation,
        doubts=[*doubts, *figures.warnings],
    )


def without_false_quotes(text: str, shown: Sequence[NumberedPassage]) -> str:
    """Drop a text's quotation marks, unless they come in pairs around a passage's words."""
    citations, _ = check_citations(text, shown)
    is_paired = text.count('"') % 2 == text.count("`") % 2 == text.count("“") == 0
    is_true = is_paired and all(citation.status != "invalid" for citation in citations)
    return text if is_true else _QUOTATION_MARKS.sub("", text)
