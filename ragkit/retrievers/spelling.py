"""Correct a query's typing errors, and spell out its abbreviations, from the index's own words."""

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence

from ragkit.core.english import english_words
from ragkit.indexes import View

_WORD = re.compile(r"(?<![\w.\-/])[A-Za-z][a-z]{3,19}(?![\w(/-]|\.\w)")
_LETTERS = re.compile(r"[a-z]+")
_ABBREVIATION = re.compile(r"\b[A-Z]{2,6}(?=s?\b)")
_LINKS = r"(?:(?:of|and|for|the|to|on|in|&)\s+)?"
_MAX_WORDS = 30  # Only so many of a long query's words are checked.
_MIN_LENGTH_TO_REPLACE = 5  # In a shorter word, another letter too often makes another name.
_HITS_READ = 30
_MAX_USES = 5  # An abbreviation that more chunks use is found well enough as it is.


def correct_typos(view: View, query: str) -> dict[str, str]:
    """Return the correction of each word that is neither English nor in the documents.

    A correction is one edit away, and is the commonest such word among the chunks that have any.
    """
    corrections = {}
    for word in list(dict.fromkeys(_WORD.findall(query)))[:_MAX_WORDS]:
        if view.by_keywords(word, 1) or word.lower() in english_words():
            continue
        # An unknown word that only begins with a known one, as "capex" does, is a word of its own.
        nearby = set(_one_edit_away(word.lower())) - {word.lower()[:-1]} | {
            re.sub(r"(.)\1$", r"\1", word.lower())
        }
        hits = view.by_keywords(" ".join(sorted(nearby)), _HITS_READ)
        texts = " ".join(f"{hit.source} {hit.context} {hit.text}" for hit in hits).lower()
        counts = Counter(found for found in _LETTERS.findall(texts) if found in nearby)
        for best, _ in counts.most_common(1):
            corrections[word] = best.capitalize() if word[0].isupper() else best
    return corrections


def apply_corrections(query: str, corrections: dict[str, str]) -> str:
    return _WORD.sub(lambda word: corrections.get(word[0], word[0]), query)


def spell_out(view: View, query: str) -> str:
    """Add to each rare abbreviation the words that it stands for, if the documents give them."""
    for short in [] if query.isupper() else dict.fromkeys(_ABBREVIATION.findall(query)):
        uses = [hit.text for hit in view.by_keywords(short, _MAX_USES + 1)]
        if len(uses) > _MAX_USES:
            continue
        initials = rf"[\s-]+{_LINKS}".join(rf"{letter}[a-z]{{2,}}" for letter in short)
        defined = re.compile(rf"\b({initials})\s*\(\W?{short}|{short}\s*\(({initials})\)", re.I)
        found = ["".join(pair) for text in uses for pair in defined.findall(text)]
        if not uses and len(short) > 2:  # The words may stand near the query's other words.
            texts = (f"{hit.context}\n{hit.text}" for hit in view.by_keywords(query, _HITS_READ))
            found = [words for text in texts for words in re.findall(rf"\b{initials}", text, re.I)]
            found = [words for words in found if _is_term(words, found)]
        for words, _ in Counter(" ".join(words.lower().split()) for words in found).most_common(1):
            if words not in query.lower():
                query = re.sub(rf"\b{short}s?\b", rf"\g<0> ({words})", query, count=1)
    return query


def _is_term(words: str, others: Sequence[str]) -> bool:
    """Tell whether words have these initials by more than chance."""
    common = {"the", "and", "for", "are", "was", "with", "that", "this", "from", "has", "not"}
    return words.istitle() or others.count(words) > 1 or common.isdisjoint(words.lower().split())


def _one_edit_away(word: str) -> Iterator[str]:
    for at in range(len(word) + 1):
        before, after = word[:at], word[at:]
        yield before + after[1:2] + after[:1] + after[2:]
        yield from (before + letter + after for letter in string.ascii_lowercase)
        if len(word) >= _MIN_LENGTH_TO_REPLACE:
            yield before + after[1:]
            yield from (before + letter + after[1:] for letter in string.ascii_lowercase)
