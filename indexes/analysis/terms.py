"""How a text becomes search terms, and what it means for a text to hold a phrase."""

import functools
import re
from collections.abc import Callable, Collection

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from ragkit.core.text import UNSPACED_SCRIPTS, fold
from ragkit.indexes.analysis.languages import ENGLISH, IN_OTHER_SCRIPTS, OTHER, without_stop_words

# Such a run is searched by its characters, and by pairs of neighbours.
_UNSPACED_RUN = re.compile(f"[{UNSPACED_SCRIPTS}]+")
_SPACED_WORD = f"[^\\W{UNSPACED_SCRIPTS}]"
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")
_CAPITALS = re.compile(r"\b(?:[A-Z]{2,}|[B-HJ-Z]|(?<=[a-z] )A)\b")  # WHO, T cells, vitamin A
_STEMMED_AS_ENGLISH = (ENGLISH, OTHER, *IN_OTHER_SCRIPTS)
_QUESTION_WORDS = "what which who whom whose when where why how do does did i my".split()


def terms(text: str, language: str = ENGLISH, most: int | None = None) -> list[str]:
    """The stems of a text's words, or of its first `most`. `FY2018` gives `fy` and `2018` too."""
    spaced, stemmer = _spaced(text), _stemmer(language)
    stems = stemmer.analyze(spaced)[:most]
    mixed = [s for s in stems if not s.isalpha() and not s.isdigit() and any(map(str.isdigit, s))]
    more = stemmer.analyze(" ".join(_LETTERS_OR_DIGITS.findall(" ".join(mixed)))) if mixed else []
    if language not in _STEMMED_AS_ENGLISH and not text.isascii():
        # A stemmer needs the accents, but people type without them.
        unaccented = stemmer.analyze(" ".join(_unaccenter().analyze(spaced)))
        more += [other for stem, other in zip(stems, unaccented, strict=False) if other != stem]
    return stems + more


def query_terms(query: str, languages: Collection[str]) -> list[str]:
    """The terms of a query in each of these languages, with no stop words unless it has no other.

    A query is too short to tell its language by, so it loses the stop words that it has most of.
    """
    spaced = _spaced(query)

    def kept(words: list[str], language: str) -> float:
        """One stop word of another language may well be an English word, like `war` or `son`."""
        return len(set(words)) + 1.5 * (language != ENGLISH)

    choices = [(_stop_filter(language).analyze(spaced), language) for language in languages]
    words, _ = min(choices, key=lambda choice: kept(*choice), default=([], ENGLISH))
    capitals = [] if query.isupper() else _CAPITALS.findall(query)
    telling = " ".join([*words, *capitals]) or query
    return list(dict.fromkeys(term for each in languages for term in terms(telling, each)))


def claim_terms(text: str) -> list[str]:
    """The terms that bear on what a sentence says. A search drops `before`, and this must not."""
    return terms(" ".join(_filler_filter().analyze(_spaced(text))) or text)


def phrase_test(phrase: str) -> Callable[[str], bool]:
    """Whole words in this order, whatever their case, Unicode form and white space."""
    folded = fold(phrase)
    before = f"(?<!{_SPACED_WORD})" if re.match(_SPACED_WORD, folded) else ""
    after = f"(?!{_SPACED_WORD})" if re.match(_SPACED_WORD, folded[-1:]) else ""
    pattern = re.compile(before + re.escape(folded) + after)
    return lambda text: pattern.search(fold(text)) is not None


def _words() -> TextAnalyzerBuilder:
    # Marks belong to their word, or Hindi and Thai would fall to pieces.
    return TextAnalyzerBuilder(Tokenizer.regex(r"[\p{L}\p{M}\p{N}]+")).filter(Filter.lowercase())


@functools.cache
def _stemmer(language: str) -> TextAnalyzer:
    """Latin words in other scripts count as English."""
    builder = _words()
    if language not in (ENGLISH, OTHER):
        builder = builder.filter(Filter.stemmer(language))
    builder = builder.filter(Filter.ascii_fold())
    if language in _STEMMED_AS_ENGLISH:
        builder = builder.filter(Filter.stemmer(ENGLISH))
    return builder.build()


@functools.cache
def _unaccenter() -> TextAnalyzer:
    return _words().filter(Filter.ascii_fold()).build()


@functools.cache
def _stop_filter(language: str) -> TextAnalyzer:
    return without_stop_words(_words(), language).build()


@functools.cache
def _filler_filter() -> TextAnalyzer:
    builder = _words().filter(Filter.stopword(ENGLISH))
    return builder.filter(Filter.custom_stopword(_QUESTION_WORDS)).build()


def _spaced(text: str) -> str:
    if text.isascii():
        return text
    return _UNSPACED_RUN.sub(_characters_and_pairs, fold(text).replace("i\u0307", "i"))  # from İ


def _characters_and_pairs(found: re.Match[str]) -> str:
    run = found[0]
    return f" {' '.join([*run, *(run[at : at + 2] for at in range(len(run) - 1))])} "
