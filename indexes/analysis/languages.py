"""A text's language is detected as far as stemming it and choosing its models need.

The detectors on offer either lack wheels for common platforms or take longer to load than a search
does. This one goes by script, and within the Latin script by tantivy's stop words.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from ragkit.core.text import UNSPACED_SCRIPTS
from ragkit.inference import defaults

ENGLISH = "english"
OTHER = "other"  # not English, and with no stemmer

# Snowball's list. The engine's own English one is too short to tell English by.
_ENGLISH_STOP_WORDS = """
a about above after again against all am an and any are as at be because been before being below
between both but by could did do does doing down during each few for from further had has have
having he her here hers herself him himself his how i if in into is it its itself me more most my
myself no nor not of off on once only or other ought our ours ourselves out over own s same she
should so some such t than that the their theirs them themselves then there these they this those
through to too under until up very was we were what when where which while who whom whose why will
with would you your yours yourself yourselves
""".split()
_LATIN = """
english danish dutch finnish french german hungarian italian norwegian portuguese spanish swedish
""".split()
_BY_SCRIPT = {
    "russian": re.compile("[\u0400-\u04ff]"),
    "arabic": re.compile("[\u0600-\u06ff]"),
    "greek": re.compile("[\u0370-\u03ff]"),
    "tamil": re.compile("[\u0b80-\u0bff]"),
}
_BY_LETTERS = {"turkish": re.compile("[ğı]"), "romanian": re.compile("[ășț]")}
IN_OTHER_SCRIPTS = tuple(_BY_SCRIPT)

_LATIN_LETTER = re.compile("[A-Za-z\xc0-\u024f\u1e00-\u1eff]")
_OTHER_LETTER = re.compile(r"[^\W\d_\0-\u036f\u1e00-\u2bff\U0001d400-\U0001d7ff]")
_UNSPACED_LETTER = re.compile(f"[{UNSPACED_SCRIPTS}]")
# Armenian, Georgian, Ethiopic, and the scripts of South and Southeast Asia but for Devanagari,
# Bengali and Telugu. In those measured, Granite's embedder takes 1.3 to 2.8 times XLM-R's tokens.
_COSTLY_LETTER = re.compile("[\u0530-\u058f\u0a00-\u0bff\u0c80-\u10ff\u1200-\u18af]")
_LETTER = re.compile(r"[^\W\d_]")
# Five words in a row. Code, tables and lists of names tell nothing about a language.
_PROSE = re.compile(r"(?<!\S)(?:[^\W\d_]+(?:['’][^\W\d_]+)?[,.]? ){4,}[^\W\d_]+")
# In lower case with an accent, or common in Indonesian, Tagalog or Swahili, which use none.
_FOREIGN_WORD = re.compile(
    r"\b(?:[a-z]*[\xdf-\u024f\u1e00-\u1eff]\w*|yang|dan|tidak|untuk|dengan|ang|mga|ng|kwa|katika|ya)\b"
)
_SAMPLES, _SAMPLE_SIZE = 5, 1200


def language_of(text: str) -> str:
    """Return a stemmer's name, or OTHER. The answer is English unless the evidence is clear."""
    sample = _sample(text)
    if not sample.isascii():
        # An unspaced character says as much as three letters do.
        other = _count(_OTHER_LETTER, sample) + 2 * _count(_UNSPACED_LETTER, sample)
        if 2 * other > max(_count(_LATIN_LETTER, sample), 5):
            scripts = (name for name, it in _BY_SCRIPT.items() if 2 * _count(it, sample) > other)
            return next(scripts, OTHER)
    return _detect_latin_language(" ".join(_PROSE.findall(sample)))


def all_english(query: str, passages: Sequence[str]) -> bool:
    """Tell whether an English model suits a query and the first of its passages."""
    asks_in_english = language_of(query) == ENGLISH or _count_stop_words(ENGLISH, query)
    return bool(asks_in_english) and language_of("\n".join([query, *passages[:1]])) == ENGLISH


def choose_multilingual_embedder(texts: Iterable[str]) -> str:
    """Return the default embedder for texts that are not English, by their main script."""
    letters = "".join(_LETTER.findall("".join(map(_sample, texts))))
    is_costly = 2 * _count(_COSTLY_LETTER, letters) > len(letters)
    return defaults.OTHER_SCRIPTS_EMBEDDER if is_costly else defaults.MULTILINGUAL_EMBEDDER


def without_stop_words(builder: TextAnalyzerBuilder, language: str) -> TextAnalyzerBuilder:
    """Add a language's stop-word filter to an analyzer that has already lowered the case."""
    if language in (ENGLISH, OTHER):
        return builder.filter(Filter.custom_stopword(_ENGLISH_STOP_WORDS))
    has_list = language in _LATIN or language == "russian"
    return builder.filter(Filter.stopword(language)) if has_list else builder


def _detect_latin_language(prose: str) -> str:
    words = _tokenizer(None).analyze(prose)
    english = _count_stop_words(ENGLISH, prose).total()
    if 4 * english >= len(words):  # English prose has about 40%, and no other language has 20%
        return ENGLISH
    for name, letters in _BY_LETTERS.items():
        if _count(letters, prose) > max(len(words) / 12, english, 1):
            return name
    stop_words = {language: _count_stop_words(language, prose) for language in _LATIN}
    best = max(stop_words, key=lambda language: stop_words[language].total())
    found = stop_words[best]
    if len(found) >= 3 and found.total() >= max(len(words) / 5, 2 * english):
        return best
    # Terse English, as in a log, lacks stop words too. It does not have these.
    return OTHER if _count(_FOREIGN_WORD, prose) > max(len(words) / 12, english, 1) else ENGLISH


def _count_stop_words(language: str, text: str) -> Counter[str]:
    return Counter(_tokenizer(None).analyze(text)) - Counter(_tokenizer(language).analyze(text))


@functools.cache
def _tokenizer(without: str | None) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
    return (without_stop_words(builder, without) if without else builder).build()


def _sample(text: str) -> str:
    if len(text) <= _SAMPLES * _SAMPLE_SIZE:
        return text
    step = len(text) // _SAMPLES
    starts = (step * part + (step - _SAMPLE_SIZE) // 2 for part in range(_SAMPLES))
    return "\n".join(text[start : start + _SAMPLE_SIZE] for start in starts)


def _count(letters: re.Pattern[str], text: str) -> int:
    return len(letters.findall(text))
