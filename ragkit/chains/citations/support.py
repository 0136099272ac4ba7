"""The check of a written answer: its quotes, figures and names, and how far they bear it out."""

import re
from collections.abc import Iterator, Sequence

from ragkit.answering.intent import is_framing_word
from ragkit.answering.question import has_term
from ragkit.chains.citations.figures import check_figures
from ragkit.chains.citations.parse import format_markers
from ragkit.chains.citations.quotations import find_quotation
from ragkit.chains.citations.verify import Quote, check_citations
from ragkit.chains.passages import NumberedPassage
from ragkit.core.drafts import DraftAnswer
from ragkit.core.sentences import sentence_spans
from ragkit.indexes.analysis.terms import claim_terms, file_name_words
from ragkit.retrievers.names import WORD, find_names

_MIN_SUPPORTED_SHARE = 0.75
_MAX_QUOTES = 3
_NEW_TERM_WEIGHT = 2  # of a word that the answer adds, beside one that it repeats from the question
_MIN_FURTHER_GAIN = 4  # A second sentence must bring more than one stray word.
_MENTIONS_OF_THE_PROMPT = frozenset(claim_terms("yes no according passages provided stated per"))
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
        if names := _unsupported_names(text, question, _cited(quotes, shown)):
            doubts.append(f"The answer names {' and '.join(names)}, which no cited passage does.")
        text += " " + format_markers([quote.number for quote in quotes])
    return DraftAnswer(
        text=text,
        citations=citations,
        score=1.0 if is_supported else 0.0,
        calculation=figures.calculation,
        doubts=[*doubts, *figures.warnings],
    )


def choose_quotes(text: str, question: str, passages: Sequence[NumberedPassage]) -> list[Quote]:
    """Return the few sentences that together have most of an answer's words."""
    new = _new_terms(text, question)
    weights = {term: _NEW_TERM_WEIGHT if term in new else 1 for term in claim_terms(text)}
    if not new:  # A bare yes rests on the question's words.
        weights |= dict.fromkeys(claim_terms(question), 1)
    offered = {it: set(claim_terms(it.text)) for it in _sentences_of(passages)}
    labels = {it.number: set(claim_terms(_label_of(it))) for it in passages}

    def gain(quote: Quote) -> float:
        own, label = offered[quote], labels[quote.number] - offered[quote]
        return sum(weights.get(it, 0) for it in own) + sum(it in weights for it in label) / 2

    quotes: list[Quote] = []
    while offered and len(quotes) < _MAX_QUOTES:
        best = max(offered, key=gain)
        if gain(best) < (_MIN_FURTHER_GAIN if quotes else 1):
            break
        quotes.append(best)
        covered = offered.pop(best) | labels[best.number]
        weights = {term: weight for term, weight in weights.items() if term not in covered}
    return quotes


def share_borne_out(
    text: str, question: str, quotes: Sequence[Quote], shown: Sequence[NumberedPassage]
) -> float:
    """Return how much of what an answer adds to the question is in its quotes or their headings.

    An answer that adds nothing, as a bare yes does, cannot be checked in this way, and has 0.
    """
    new, labels = _new_terms(text, question), map(_label_of, _cited(quotes, shown))
    known = set(claim_terms(" ".join([*(quote.text for quote in quotes), *labels])))
    return sum(has_term(known, term) for term in new) / len(new) if new else 0


def without_false_quotes(text: str, shown: Sequence[NumberedPassage]) -> str:
    """Drop a text's quotation marks, unless they come in pairs around a passage's words."""
    citations, _ = check_citations(text, shown)
    is_paired = text.count('"') % 2 == text.count("`") % 2 == text.count("“") == 0
    is_true = is_paired and all(citation.status != "invalid" for citation in citations)
    return text if is_true else _QUOTATION_MARKS.sub("", text)


def _new_terms(text: str, question: str) -> set[str]:
    words = " ".join(word for word in WORD.findall(text) if not is_framing_word(word))
    return set(claim_terms(words)) - set(claim_terms(question)) - _MENTIONS_OF_THE_PROMPT


def _unsupported_names(text: str, question: str, cited: Sequence[NumberedPassage]) -> list[str]:
    known = set(claim_terms(" ".join([question, *(f"{_label_of(p)} {p.text}" for p in cited)])))
    names = (name.text for name in find_names(text))
    return [it for it in names if not all(has_term(known, t) for t in _new_terms(it, ""))]


def _cited(quotes: Sequence[Quote], shown: Sequence[NumberedPassage]) -> list[NumberedPassage]:
    return [it for it in shown if any(quote.number == it.number for quote in quotes)]


def _label_of(passage: NumberedPassage) -> str:
    return f"{file_name_words(passage.hit.source)} {passage.hit.context}"


def _sentences_of(passages: Sequence[NumberedPassage]) -> Iterator[Quote]:
    for passage in passages:
        for start, end in sentence_spans(passage.text):
            if find_quotation(passage.text[start:end], passage.text):
                yield Quote(passage.text[start:end], passage.number)
