"""Tie each claim of a small model's answer to the one passage that bears it out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ragkit.answering.intent import is_framing_word
from ragkit.answering.question import has_term
from ragkit.answering.thoughts import is_list_item
from ragkit.chains.citations.quotations import find_quotation
from ragkit.chains.citations.verify import Quote
from ragkit.chains.passages import NumberedPassage
from ragkit.core.sentences import sentence_spans
from ragkit.indexes.analysis.terms import claim_terms, file_name_words
from ragkit.retrievers.names import WORD, find_names

_IDENTIFIER = re.compile(r"(?<![\w-])--[a-z][\w-]*\w|\b[A-Za-z]\w+(?:\.[a-z]\w+|_\w+)+")
_CLAUSE_END = re.compile(r"; |, with |,? (?:and|but|while|whereas|compared (?:to|with)) ")
_MENTIONS_OF_THE_PROMPT = frozenset(claim_terms("yes no according passages provided stated text"))
_NEW_TERM_WEIGHT = 2  # of a word that the answer adds, beside one that it repeats from the question
_MIN_FURTHER_GAIN = 3  # A second sentence must bring a figure, a name or more than a word.


@dataclass(frozen=True)
class Claim:
    """A clause of an answer, as terms.

    Attributes:
        terms: All its terms.
        new: Those that are not the question's, and do not only frame it.
        exact: Those of its names and figures.
    """

    terms: frozenset[str]
    new: frozenset[str]
    exact: frozenset[str]

    def weigh(self, known: frozenset[str]) -> int:
        shared = (term for term in self.terms if has_term(known, term))
        return sum(_NEW_TERM_WEIGHT if term in self.new else 1 for term in shared)


def choose_quotes(text: str, question: str, passages: Sequence[NumberedPassage]) -> list[Quote]:
    """Return, for each claim of an answer, the sentences of one passage that have most of it.

    A claim gets one or two, and any number of a list's items.
    """
    claims, quotes = _split_claims(text, question), list[Quote]()
    offered = {quote: _terms(quote.text) for quote in _sentences_of(passages)}
    labels = {it.number: _terms(_label_of(it)) for it in passages}
    # A bare yes adds nothing, and rests on the question's words.
    for claim in [it for it in claims if it.new] or _split_claims(question, question):
        known, candidates = frozenset[str](), list(offered)
        for taken in range(len(offered)):
            weights = {
                it: claim.weigh(known | offered[it] | labels[it.number]) for it in candidates
            }
            best = max(weights, key=lambda it: (weights[it], it in quotes))
            gain = weights[best] - claim.weigh(known)
            brought = claim.new & offered[best] - known
            is_an_item = brought and is_list_item(best.text)
            adds_enough = gain >= _MIN_FURTHER_GAIN or brought & claim.exact
            if not (gain and (not taken or is_an_item or (taken == 1 and adds_enough))):
                break
            quotes.append(best)
            known |= offered[best] | labels[best.number]
            candidates = [it for it in candidates if it.number == best.number]
    return list(dict.fromkeys(quotes))


def share_borne_out(
    text: str, question: str, quotes: Sequence[Quote], shown: Sequence[NumberedPassage]
) -> float:
    """Return how much of what an answer adds to the question is in its quotes or their headings.

    It is 0 if the answer adds nothing, or gives one passage's figure for another's name.
    """
    cited = {it.number: it for it in _cited(quotes, shown)}
    whole = {number: _terms(f"{_label_of(it)} {it.text}") for number, it in cited.items()}
    quoted = {
        number: _terms(" ".join([_label_of(it), *(q.text for q in quotes if q.number == number)]))
        for number, it in cited.items()
    }
    anywhere = _terms(" ".join(f"{_label_of(it)} {it.text}" for it in shown))
    claims = [claim for claim in _split_claims(text, question) if claim.new]
    supported = 0
    for claim in claims:
        own = [number for number in cited if claim.exact & anywhere <= whole[number]]
        if not own:
            return 0
        supported += max(sum(has_term(quoted[number], it) for it in claim.new) for number in own)
    return supported / sum(len(claim.new) for claim in claims) if claims else 0


def made_up_names(text: str, question: str, shown: Sequence[NumberedPassage]) -> list[str]:
    """Return the names in an answer that are neither in the question nor in a passage.

    The name of a file, an option or a variable must be copied letter for letter.
    """
    known = _terms(" ".join([question, *(f"{_label_of(it)} {it.text}" for it in shown)]))
    names = (name.text for name in find_names(text))
    unknown = [it for it in names if not all(has_term(known, t) for t in _content_terms(it))]
    read = " ".join([question, *(f"{it.hit.source} {it.text}" for it in shown)]).casefold()
    return unknown + [it for it in _IDENTIFIER.findall(text) if it.casefold() not in read]


def _split_claims(text: str, question: str) -> list[Claim]:
    clauses = (it for a, b in sentence_spans(text) for it in _CLAUSE_END.split(text[a:b]))
    names = _terms(" ".join(name.text for name in [*find_names(text), *find_names(question)]))
    return [
        Claim(
            terms := _terms(clause),
            _content_terms(clause) - _terms(question),
            frozenset(it for it in terms if it in names or it[0].isdigit()),
        )
        for clause in clauses
    ]


def _terms(text: str) -> frozenset[str]:
    return frozenset(claim_terms(text))


def _content_terms(text: str) -> frozenset[str]:
    framing = " ".join(filter(is_framing_word, WORD.findall(text)))
    return _terms(text) - _terms(framing) - _MENTIONS_OF_THE_PROMPT


def _cited(quotes: Sequence[Quote], shown: Sequence[NumberedPassage]) -> list[NumberedPassage]:
    return [it for it in shown if any(quote.number == it.number for quote in quotes)]


def _label_of(passage: NumberedPassage) -> str:
    return f"{passage.names} {file_name_words(passage.hit.source)} {passage.hit.context}"


def _sentences_of(passages: Sequence[NumberedPassage]) -> Iterator[Quote]:
    for passage in passages:
        for start, end in sentence_spans(passage.text):
            if find_quotation(passage.text[start:end], passage.text):
                yield Quote(passage.text[start:end], passage.number)
