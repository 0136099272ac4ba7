"""A question is read into its words, its years and its intent, to be compared with the evidence."""

import functools
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ragkit.answering.intent import Intent, classify, is_framing_word
from ragkit.indexes.analysis.terms import claim_terms, terms
from ragkit.retrievers.names import find_names, find_years, without_years

NEGATION = re.compile(
    r"\b(not|no|never|cannot|neither|nor|none|without|prohibited)\b|n['’]t\b", re.I
)
_WORD = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+|%")
_YEAR_RANGE = re.compile(
    r"((?:19|20)\d\d) ?(?:-|–|to|through) ?(?:fy ?|fiscal )?((?:19|20)\d\d)", re.I
)
_NOTE_MARK = re.compile(r"\^\S+|\(\w\)|(?<=[a-z]{4})\d\b")
_MONTH = re.compile(
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?"
)
_SAME_AS = {
    "%": "percent",
    "percentage": "percent",
    "q1": "first",
    "q2": "second",
    "q3": "third",
    "q4": "fourth",
}
_AFTER_AN_APOSTROPHE = ("s", "t", "m", "d", "ll", "re", "ve")
_MIN_PREFIX = 4  # `supply` and `supplier` have different stems, and one begins the other.


@dataclass(frozen=True)
class Word:
    """This is a word of a question.

    Attributes:
        text: The word as it was typed.
        term: Its stem.
        position: How many words stand before it.
        is_subject: Whether it says what the question is about, and does not only frame it.
        is_name: Whether it has a capital within a sentence, or is a code such as `m5d`.
    """

    text: str
    term: str
    position: int
    is_subject: bool
    is_name: bool


@dataclass(frozen=True)
class Question:
    """This is a question, with the earlier one that it follows up if it does not stand alone."""

    text: str
    earlier: "Question | None" = None
    document_names: frozenset[str] = frozenset()  # These terms have chosen the document already.

    @functools.cached_property
    def intent(self) -> Intent:
        return classify(self.text)

    @functools.cached_property
    def words(self) -> list[Word]:
        """These are its words, without years and stop words."""
        text, words = without_years(self.text, " _ "), []
        names = find_names(text)
        for position, found in enumerate(_WORD.finditer(text)):
            typed = found[0]
            is_code = typed[0].isalpha() and not typed.isalpha()
            is_name = is_code or any(0 <= found.start() - it.start < len(it.text) for it in names)
            is_name &= typed.isupper() or not is_framing_word(typed)  # as in "the Company"
            if term := _term(typed.lower()) or (typed.lower() if is_name else ""):
                words.append(
                    Word(typed, term, position, is_name or not is_framing_word(typed), is_name)
                )
        return [it for it in words if not (it.is_name and it.term in self.document_names)]

    @functools.cached_property
    def subject(self) -> list[Word]:
        return [word for word in self.words if word.is_subject]

    @functools.cached_property
    def years(self) -> list[int]:
        """These are the years that it names, in order, or else those of the earlier question."""
        return find_years(self.text) or (self.earlier.years if self.earlier else [])

    @property
    def year_range(self) -> list[int]:
        """These are its years, with those in between if it says `from 2017 to 2019`."""
        if found := _YEAR_RANGE.search(self.text):
            first, last = sorted(map(int, found.groups()))
            return list(range(first, last + 1))
        return self.years

    @property
    def in_context(self) -> str:
        """This is the question with the subject of the earlier one, for a search or a reranker."""
        if not self.earlier:
            return self.text
        has_names = any(word.is_name for word in self.words)
        kept = (it.text for it in self.earlier.subject if not (has_names and it.is_name))
        return f"{self.text} ({' '.join(kept)})"

    def unexplained(self, known: Collection[str]) -> list[Word]:
        """Return the words of its subject that none of these terms accounts for."""
        return [word for word in self.subject if not has_term(known, word.term)]

    def coverage(self, known: Collection[str]) -> float:
        return 1 - len(self.unexplained(known)) / len(self.subject) if self.subject else 1.0


@functools.lru_cache(20_000)
def label_terms(text: str) -> tuple[str, ...]:
    """Return the terms of a table's label, without its years and the marks of its footnotes."""
    return tuple(_terms(without_years(_NOTE_MARK.sub(" ", text)))) or tuple(
        _terms(without_years(text), all=True)
    )


@functools.lru_cache(1000)
def text_terms(text: str) -> frozenset[str]:
    return frozenset([*_terms(text), *terms(text)])


def has_term(known: Collection[str], term: str) -> bool:
    if term in known:
        return True
    return (
        len(term) >= _MIN_PREFIX
        and term.isalpha()
        and any(
            len(other) >= _MIN_PREFIX
            and abs(len(other) - len(term)) <= 3
            and (other.startswith(term) or term.startswith(other))
            for other in known
        )
    )


def _terms(text: str, *, all: bool = False) -> Iterable[str]:
    words = _WORD.findall(text.lower())
    return words if all else filter(None, map(_term, words))


@functools.lru_cache(50_000)
def _term(word: str) -> str:
    """Return a word's stem, or "" for a stop word."""
    if _MONTH.fullmatch(word):
        return word[:3]
    if word in _SAME_AS or not word.isalpha():
        return _SAME_AS.get(word, word.replace(",", ""))
    return "" if word in _AFTER_AN_APOSTROPHE else "".join(claim_terms(f"{word} x")[:-1][:1])
