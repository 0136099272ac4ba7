"""The check of a written answer: its quotes, figures and names, and how far they bear it out."""

import re
from collections.abc import Sequence

import numpy as np

from ragkit.answering.evidence import log_odds
from ragkit.chains.citations.claims import made_up_names, share_borne_out
from ragkit.chains.citations.figures import check_figures
from ragkit.chains.citations.parse import format_markers
from ragkit.chains.citations.verify import Quote, check_citations
from ragkit.chains.passages import NumberedPassage
from ragkit.core.drafts import DraftAnswer

# How much of an answer its quotes must bear out, at some log-odds that their passage is relevant.
# A logistic regression on 106 graded answers gave about this line, for a chance of 0.8.
_LOG_ODDS, _SHARES_NEEDED = (-6.0, 6.0), (0.95, 0.6)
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
        share = share_borne_out(text, question, quotes, shown)
        is_supported = share >= _share_needed(quotes, shown)
        if names := made_up_names(text, question, shown):
            doubts.append(f"The answer names {' and '.join(names)}, which no passage does.")
        text += " " + format_markers([quote.number for quote in quotes])
    return DraftAnswer(
        text=text,
        citations=citations,
        score=1.0 if is_supported else 0.0,
        calculation=figures.calculation,
        doubts=[*doubts, *figures.warnings],
    )


def _share_needed(quotes: Sequence[Quote], shown: Sequence[NumberedPassage]) -> float:
    """Ask for more where the source is less relevant, as a model answers from a near miss too."""
    cited = {quote.number for quote in quotes}
    relevances = (it.hit.relevance for it in shown if it.number in cited)
    best = max((log_odds(it) for it in relevances if it is not None), default=0)
    return float(np.interp(best, _LOG_ODDS, _SHARES_NEEDED))


def without_false_quotes(text: str, shown: Sequence[NumberedPassage]) -> str:
    """Drop a text's quotation marks, unless they come in pairs around a passage's words."""
    citations, _ = check_citations(text, shown)
    is_paired = text.count('"') % 2 == text.count("`") % 2 == text.count("“") == 0
    is_true = is_paired and all(citation.status != "invalid" for citation in citations)
    return text if is_true else _QUOTATION_MARKS.sub("", text)
