"""This module turns texts and queries into search terms, and matches phrases."""

import functools
import re
from collections.abc import Callable, Collection
from pathlib import PurePosixPath
from typing import NamedTuple

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from ragkit.core.text import UNSPACED_SCRIPTS, fold
from ragkit.indexes.analysis.languages import ENGLISH, IN_OTHER_SCRIPTS, OTHER, without_stop_words
from ragkit.indexes.analysis.literals import literal_terms, without_days_and_months

# Such a run is searched by its characters, and by pairs of neighbours.
_UNSPACED_RUN = re.compile(f"[{UNSPACED_SCRIPTS}]+")
_SPACED_WORD = f"[^\\W{UNSPACED_SCRIPTS}]"
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")
_CAPITALS = re.compile(r"\b(?:[A-Z]{2,}|[B-HJ-Z]|(?<=[a-z] )A)\b")  # WHO, T cells, vitamin A
_STEMMED_AS_ENGLISH = (ENGLISH, OTHER, *IN_OTHER_SCRIPTS)
_QUESTION_WORDS = "what which who whom whose when where why how do does did i my".split()
_WORD_WITHIN_A_NAME = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
TERMS_VERSION = 4  # raise it when the terms change, and old indexes rebuild their keywords
HEADING_WEIGHT = 0.6


def terms(text: str, language: str = ENGLISH, limit: int | None = None) -> list[str]:
    """Return the stems of a text's words, up to `limit`. `FY2018` also gives `fy` and `2018`."""
    spaced, stemmer = _segment_unspaced(text), _stemmer(language)
    stems = stemmer.analyze(spaced)[:limit]
    mixed = [s for s in stems if not s.isalpha() and not s.isdigit() and any(map(str.isdigit, s))]
    more = stemmer.analyze(" ".join(_LETTERS_OR_DIGITS.findall(" ".join(mixed)))) if mixed else []
    if language not in _STEMMED_AS_ENGLISH and not text.isascii():
        # A stemmer needs the accents, but people type without them.
        unaccented = stemmer.analyze(" ".join(_accent_folder().analyze(spaced)))
        more += [other for stem, other in zip(stems, unaccented, strict=False) if other != stem]
    return stems + more


def query_terms(query: str, languages: Collection[str]) -> list[str]:
    """Return a query's terms in each language, without stop words unless it has no others.

    A query is too short for language detection, so the language that has the most of its stop words
    decides which are dropped.
    """
    spaced = _segment_unspaced(without_days_and_months(query))

    def cost(words: list[str], language: str) -> float:
        """Count the words that are left, with a penalty because `war` and `son` are English too."""
        return len(set(words)) + (0 if language == ENGLISH else 1.5)

    choices = [(_stop_filter(language).analyze(spaced), language) for language in languages]
    words, _ = min(choices, key=lambda choice: cost(*choice), default=([], ENGLISH))
    capitals = [] if query.isupper() else _CAPITALS.findall(query)
    content_words = " ".join([*words, *capitals]) or query
    stems = (term for each in languages for term in terms(content_words, each))
    return list(dict.fromkeys([*stems, *literal_terms(query)]))


def file_name_words(source: str) -> str:
    """Return a file's path without its extension. `StaffList` is also given as `Staff List`."""
    name = source.removesuffix(PurePosixPath(source).suffix)
    joined = (word for word in re.findall(r"[^\W_]+", name) if _WORD_WITHIN_A_NAME.search(word))
    return " ".join([name, *(_WORD_WITHIN_A_NAME.sub(" ", word) for word in joined)])


def claim_terms(text: str) -> list[str]:
    """Return the terms that bear on what a sentence says, keeping words such as `before`."""
    return terms(" ".join(_claim_stop_filter().analyze(_segment_unspaced(text))) or text)


def phrase_test(phrase: str) -> Callable[[str], bool]:
    """Return a test for these whole words in order, ignoring case, Unicode form and spacing."""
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
    """Return a language's stemmer. Latin words among other scripts are stemmed as English."""
    builder = _words()
    if language not in (ENGLISH, OTHER):
        builder = builder.filter(Filter.stemmer(language))
    builder = builder.filter(Filter.ascii_fold())
    if language in _STEMMED_AS_ENGLISH:
        builder = builder.filter(Filter.stemmer(ENGLISH))
    return builder.build()


@functools.cache
def _accent_folder() -> TextAnalyzer:
    return _words().filter(Filter.ascii_fold()).build()


@functools.cache
def _stop_filter(language: str) -> TextAnalyzer:
    return without_stop_words(_words(), language).build()


@functools.cache
def _claim_stop_filter() -> TextAnalyzer:
    builder = _words().filter(Filter.stopword(ENGLISH))
    return builder.filter(Filter.custom_stopword(_QUESTION_WORDS)).build()


def _segment_unspaced(text: str) -> str:
    if text.isascii():
        return text
    return _UNSPACED_RUN.sub(_characters_and_pairs, fold(text).replace("i\u0307", "i"))  # from İ


def _characters_and_pairs(found: re.Match[str]) -> str:
    run = found[0]
    return f" {' '.join([*run, *(run[at : at + 2] for at in range(len(run) - 1))])} "


class ChunkText(NamedTuple):
    """This is the text by which a chunk is found, in either kind of store."""

    id: int
    source: str
    language: str
    context: str
    text: str

    def words(self) -> list[str]:
        """Return the terms of the file's name, the context and the text."""
        text = f"{file_name_words(self.source)}\n{self.context}\n{self.text}"
        return terms(text, self.language) + literal_terms(text)

    def heading(self) -> list[str]:
        """Return the terms of the nearest heading."""
        return terms(self.context.rpartition(" > ")[2], self.language)
