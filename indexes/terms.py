"""How a text becomes search terms, and what it means for a text to hold a phrase."""

import functools
import re
from collections.abc import Callable

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from ragkit.core.text import UNSPACED, fold

# Such a run is searched by pairs of neighbouring characters.
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_SPACED_WORD = f"[^\\W{UNSPACED}]"
_QUESTION_WORDS = "what which who whom whose when where why how do does did i my".split()


@functools.cache
def analyzer(*, drop_common: bool = False) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
    if drop_common:
        builder = builder.filter(Filter.stopword("english"))
        builder = builder.filter(Filter.custom_stopword(_QUESTION_WORDS))
    return builder.filter(Filter.ascii_fold()).filter(Filter.stemmer("english")).build()


def indexed_text(text: str) -> str:
    """A text as the analyzer should get it. An unspaced character can be a word by itself."""
    if text.isascii():
        return text
    return _UNSPACED_RUN.sub(lambda run: f"{_pairs(run)}{' '.join(run[0])} ", fold(text))


def all_terms(text: str) -> list[str]:
    """Terms that every text with these words has."""
    return analyzer().analyze(_UNSPACED_RUN.sub(_pairs, fold(text)))


def query_terms(query: str) -> list[str]:
    """The telling words of a query, or all of them if none is."""
    telling = analyzer(drop_common=True).analyze(_UNSPACED_RUN.sub(_pairs, fold(query)))
    return telling or all_terms(query)


def phrase_test(phrase: str) -> Callable[[str], bool]:
    """Whole words in this order, whatever their case, Unicode form and white space."""
    folded = fold(phrase)
    before = f"(?<!{_SPACED_WORD})" if re.match(_SPACED_WORD, folded) else ""
    after = f"(?!{_SPACED_WORD})" if re.match(_SPACED_WORD, folded[-1:]) else ""
    pattern = re.compile(before + re.escape(folded) + after)
    return lambda text: pattern.search(fold(text)) is not None


def _pairs(found: re.Match[str]) -> str:
    run = found[0]
    return f" {' '.join(run[at : at + 2] for at in range(max(len(run) - 1, 1)))} "
