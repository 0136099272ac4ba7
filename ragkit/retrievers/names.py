"""The names and years in a query, which tell what it is about."""

import re
from dataclasses import dataclass

from ragkit.indexes.analysis.terms import claim_terms, terms

WORD = re.compile(r"[^\W_]+(?:[&.][^\W_]+)*")
_YEAR = re.compile(
    r"(?<![\d.,$])((?:19|20)\d\d)(?![\d%]|[.,]\d)(?:/(\d\d)\b)?|\bFY? ?['’]?([0-3]\d)\b", re.I
)
_POSSESSIVE = re.compile(r"[\"”]?(?:['’]s|(?<=s)['’])(?!\w)")
_VERSION = re.compile(r"v?\d\d?(\.\d+)*")
_LEGAL_FORMS = frozenset(terms("Inc Corp Corporation Company Co Ltd LLC plc GmbH AG Group"))


@dataclass(frozen=True)
class Name:
    """A run of words in a query that names someone or something, such as `Lockheed Martin's`."""

    text: str
    start: int
    end: int  # after its possessive, if it has one
    terms: tuple[str, ...]  # without a legal form such as `Ltd`
    is_owner: bool

    @property
    def initials(self) -> str:
        return "".join(word[0] for word in self.text.split()) if " " in self.text else ""


def find_names(query: str, also: frozenset[str] = frozenset()) -> list[Name]:
    """Find the runs of words that have a capital within a sentence, or a possessive's capital.

    `also` has terms that are known to be names, however they are typed.
    """
    tells_case = any(word.islower() for word in query.split()) or len(query.split()) <= 3
    spans: list[tuple[int, int]] = []
    for word in WORD.finditer(query):
        before, text = query[: word.start()].rstrip(' "“('), word[0]
        opens = (not before or before[-1] in ".;:?!\n") and text.istitle()
        has_capital = text != text.lower() and (not opens or _POSSESSIVE.match(query, word.end()))
        if not (stems := _stems(text)) or _YEAR.search(text):
            continue
        joins = spans and not query[spans[-1][1] : word.start()].strip(" &-_")
        is_version = joins and _VERSION.fullmatch(text)
        if (has_capital and tells_case) or stems[0] in also or is_version:
            spans.append((spans.pop()[0] if joins else word.start(), word.end()))
    names = []
    for start, end in spans:
        words, owner = WORD.findall(query, start, end), _POSSESSIVE.match(query, end)
        if own := tuple(it for word in words for it in _stems(word) if it not in _LEGAL_FORMS):
            last = owner.end() if owner else end
            names.append(Name(query[start:end], start, last, own, bool(owner)))
    return names


def find_years(text: str) -> list[int]:
    """Return the years in a text. `FY19` and `2018/19` are both 2019."""
    years = (
        int(full) if full and not end else 2000 + int(end or short)
        for full, end, short in _YEAR.findall(text)
    )
    return list(dict.fromkeys(years))


def without_years(text: str, filler: str = " ") -> str:
    return _YEAR.sub(filler, text)


def split_version(word: str) -> list[str]:
    """Split a name from the version that is written onto it, so that `GPLv3` is `GPL` and `3`."""
    return re.sub(r"(?:\b|(?<=[A-Z]))v(?=\d)", " ", word).split()


def _stems(word: str) -> list[str]:
    """Return a word's terms, or none for a stop word. `IT` and `WHO` are no stop words."""
    is_content = (word.isupper() and len(word) > 1) or claim_terms(f"{word} x")[:-1]
    parts = split_version(word) if is_content and word not in ("s", "OK") else []
    return [term for part in parts for term in terms(part)[:1]]
