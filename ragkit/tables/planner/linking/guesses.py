"""Guess at a word that has no clear meaning. Each guess is told to the user, as a doubt."""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ragkit.embeddings.embedder import Embedder, unit_vectors
from ragkit.tables.planner.linking.cells import cell_mention
from ragkit.tables.planner.linking.meanings import column_mention, link, placed
from ragkit.tables.planner.linking.phrases import Phrase
from ragkit.tables.planner.mentions import Mention, NotUnderstoodError, Reading, mention
from ragkit.tables.planner.profile import Profile
from ragkit.tables.planner.vocabulary import is_participle, is_plural, stem

LoadEmbedder = Callable[[], Embedder]

_MIN_TYPO_LENGTH = 5
_MIN_TYPO_LIKENESS = 0.82
_MAX_WORDS_COMPARED = 2000
_MAX_LABELS_COMPARED = 60
# On words of real sheets, the default embedder's synonyms were above this, and other words below.
_MIN_SIMILARITY = 0.6
_ASKING = ("which", "count", "list", "extreme", "each", "per", "limit", "share", "any", "common")
_BEFORE_A_MEASURE = ("extreme", "above", "below", "at_least", "at_most")

# What each kind of guess adds to a mention's cost.
_TYPO = 1.2
_MEANING = 1.6
_BY_PLACE = 2.0


def guess_meanings(
    phrase: Phrase, profile: Profile, load_embedder: LoadEmbedder | None
) -> Iterator[Mention]:
    if not phrase.text.isalpha():
        return
    yield from _misspelt(phrase, profile)
    if load_embedder:
        yield from (placed(it, phrase) for it in _near_in_meaning(phrase, profile, load_embedder()))
    if not phrase.is_marked:
        yield placed(mention("unplaced", _BY_PLACE), phrase)


def place_unknown_words(reading: Reading) -> None:
    """Give an unknown word the role that its place shows, if there it cannot be a condition.

    It may be the noun for the rows, the last word of a column's name, a unit, or a measure's verb.
    """
    nouns = set()
    for word in reading.all("unplaced"):
        last, following = next(reversed(reading.before(word)), None), reading.after(word)[:4]
        is_verb = is_participle(word.text) or word.text.endswith("ing")
        if _is_verb_of_a_measure(last, following):
            reading.guess(f"“{word.text}” was taken to set no condition.")
            reading.remove(word)
        elif _is_unit(word, reading):
            reading.guess(f"“{word.text}” was taken for the unit of the column before it.")
            reading.remove(word)
        elif last and last.has("column") and last.end == word.start and not is_verb:
            reading.guess(f"“{last.text} {word.text}” was taken to mean {last.value.words}.")
            reading.remove(word)
        elif not is_verb and _is_noun_for_rows(word, reading):
            reading.guess(f"“{word.text}” was taken to mean any row of the table.")
            reading.swap(word, word.becomes("subject guessed"))
            nouns.add(word.text.lower().removesuffix("s"))
    if len(nouns) > 1:
        raise NotUnderstoodError(*reading.all("guessed"))


def _is_verb_of_a_measure(last: Mention | None, following: list[Mention]) -> bool:
    """Tell whether a word stands as `scored` does in `Who scored the most points?`"""
    has_object = any(it.has("measure", "subject", "label", "unplaced") for it in following[1:])
    is_after_its_noun = last is not None and last.has("who", "label", "subject")
    return is_after_its_noun and has_object and following[0].has(*_BEFORE_A_MEASURE)


def _is_unit(word: Mention, reading: Reading) -> bool:
    """Tell whether a word stands as `degrees` does in `a temperature above 30 degrees`."""
    before = reading.before(word)[-4:]
    follows_a_number = any(it.has("number") and it.end == word.start for it in before)
    return follows_a_number and is_plural(word.text) and any(it.has("measure") for it in before)


def _is_noun_for_rows(word: Mention, reading: Reading) -> bool:
    before, after = reading.before(word), reading.after(word)
    nouns = ("subject", "label", "unplaced") + (
        () if reading.follows(word, "which") else ("measure",)
    )
    if any(it.has(*nouns) and it.start == word.end for it in after):
        return False  # It is an adjective, as in `urgent orders`.
    while before and before[-1].has("cell", "period"):
        before.pop()
    if before and before[-1].has("subject"):
        return False
    is_asked = any(it.has("who") or (it.has(*_ASKING) and word.is_attached) for it in before[-1:])
    return is_plural(word.text) or is_asked


def _misspelt(phrase: Phrase, profile: Profile) -> Iterator[Mention]:
    if len(phrase.words) < _MIN_TYPO_LENGTH:
        return
    known = {own for words in profile.words.values() for own in words} | {*profile.vocabulary.roles}
    known.update(it for index in profile.cells.values() for it in index.words(_MAX_WORDS_COMPARED))
    for meant in difflib.get_close_matches(phrase.words, sorted(known), 1, _MIN_TYPO_LIKENESS):
        if stem(meant) == stem(phrase.words):
            return  # It is another word, as `returns` is to `return`.
        for found in link(replace(phrase, key=meant, words=meant), profile):
            doubt = f"“{phrase.text}” was read as “{meant}”."
            yield replace(found, cost=found.cost + _TYPO, doubt=doubt)


def _near_in_meaning(phrase: Phrase, profile: Profile, embedder: Embedder) -> Iterator[Mention]:
    """Yield the columns nearest to a word in meaning, or a label of which it is a form.

    Any label is near to its kind and its opposite, so it must also begin as the word does.
    """
    meanings = [
        (label, cell_mention(column, [label], 0))
        for column in profile.cells
        for label in map(str, column.distinct[:_MAX_LABELS_COMPARED])
        if label[:2].lower() == phrase.words[:2] and len(label.split()) == 1
    ]
    if not phrase.is_marked:
        meanings += ((" ".join(it), column_mention(c, profile)) for c, it in profile.words.items())
    if not meanings:
        return
    texts = [phrase.text, *(text for text, _ in meanings)]
    vectors = unit_vectors(embedder.embed_documents(texts), len(texts), embedder.name)
    similarities = vectors[1:] @ vectors[0]
    for index in np.argsort(-similarities)[:2]:
        text, found = meanings[index]
        if similarities[index] >= _MIN_SIMILARITY:
            doubt = f"“{phrase.text}” was taken to mean “{text}”."
            yield replace(found, cost=_MEANING - float(similarities[index]) / 2, doubt=doubt)
