"""Find the cells that a phrase names: whole or in part, in another form, or negated."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ragkit.core.text import fold
from ragkit.tables.planner.linking.phrases import Phrase
from ragkit.tables.planner.mentions import Mention, mention
from ragkit.tables.planner.profile import Profile
from ragkit.tables.planner.vocabulary import Vocabulary, normalize, phrases, stem
from ragkit.tables.typed import TableColumn

_MAX_CELLS = 200
_MAX_WORDS_OF_A_KIND = 3  # as in `small brass hinge`
_SEGMENT_BREAK = re.compile(r" ?[,;/] ?")

# What each kind of likeness adds to a mention's cost.
_OTHER_FORM = 0.15
_CLEAR_PART = 0.75
_UNCLEAR_PART = 1.3
_COMMON_WORD = 1.5  # a cell such as `A` or `No`, where nothing shows that it is meant


def cell_mention(column: TableColumn, cells: Sequence[str | float], cost: float) -> Mention:
    return mention("cell", cost, column=column, cells=tuple(cells))


def find_cells(phrase: Phrase, profile: Profile) -> Iterator[Mention]:
    if not phrase.words:
        return
    roles = set(profile.vocabulary.roles.get(phrase.key, ())) - {"verbs", "nouns", "rows", "people"}
    is_common = bool(roles) and not phrase.is_marked
    for column, index in profile.cells.items():
        equal = index.equal_to(phrase.words)
        verbatim = [cell for cell in equal if fold(cell) == fold(phrase.text)]
        if verbatim or (equal and phrase.is_bare):
            is_unlikely = is_common and (len(phrase.key) < 4 or roles & {"first", "last", "count"})
            is_other_form = not verbatim or phrase.words.isdigit()
            cost = _COMMON_WORD if is_unlikely else _OTHER_FORM * is_other_form
            yield cell_mention(column, verbatim or equal, cost)
        elif phrase.is_bare and not is_common:
            found = (
                _in_another_form(phrase, column, profile)
                or _in_part(phrase, column, profile)
                or _negated(phrase, column, profile)
            )
            yield from filter(None, [found])


def _in_another_form(phrase: Phrase, column: TableColumn, profile: Profile) -> Mention | None:
    """Find `Chair` for `chairs`, `F` for `women`, and `Lee, Ann` for `Ann Lee`."""
    stems, vocabulary = stem(phrase.words), profile.vocabulary
    codes = (it for word, it in vocabulary.codes.items() if profile.is_named(column, word))
    others = {other for index in (vocabulary.labels, *codes) for other in index.get(stems, ())}
    for spelling in (stems, *sorted(others)):
        wanted = sorted(spelling.split())
        found = profile.cells[column].with_stems(wanted)
        if cells := [cell for cell, own in found if sorted(own) == wanted]:
            is_initial = len(spelling) == 1 and len(column.distinct) > 3  # `M` may be a size.
            return None if is_initial else cell_mention(column, cells, _OTHER_FORM)
    return None


def _in_part(phrase: Phrase, column: TableColumn, profile: Profile) -> Mention | None:
    """Find `Birch & Sons` for `Birch`, and every kind of hinge for `hinges`."""
    words = phrase.words.split()
    stems = list(map(stem, words))
    if not phrase.is_marked and any(
        _is_weak(it, profile.vocabulary) for it in (words[0], words[-1])
    ):
        return None
    found = profile.cells[column].with_stems(stems)
    if not 0 < len(found) <= _MAX_CELLS:
        return None
    cells = [cell for cell, _ in found]
    is_head = all(own[-1] == stems[-1] and len(own) <= _MAX_WORDS_OF_A_KIND for _, own in found)
    is_as_typed = all(f" {phrase.words} " in f" {normalize(cell)} " for cell in cells)
    is_at_an_end = all(stems[0] in (own[0], own[-1]) for _, own in found)
    is_clear = (
        (len(cells) == 1 and ((phrase.is_marked and is_at_an_end) or len(words) > 1))
        or (is_head and len(cells) > 1 and not phrase.is_marked)
        or all(fold(phrase.text) in _SEGMENT_BREAK.split(fold(cell)) for cell in cells)
    ) and not phrase.words.isdigit()
    doubt = f"“{phrase.text}” was taken to mean each {column.heading} that has it in its text."
    cost = (
        _CLEAR_PART
        if is_clear
        else _UNCLEAR_PART + (not (is_as_typed or is_head) and len(cells) == 1)
    )
    return cell_mention(column, cells, cost).becomes(
        "cell partial", doubt="" if is_clear else doubt
    )


def _negated(phrase: Phrase, column: TableColumn, profile: Profile) -> Mention | None:
    """Read `unpaid` as the rows that are not `Paid`."""
    for prefix in phrases(profile.vocabulary.numbers["negating_prefixes"]):
        rest = phrase.words.removeprefix(prefix)
        if (
            rest != phrase.words
            and len(rest) > 3
            and (cells := profile.cells[column].equal_to(rest))
        ):
            found = cell_mention(column, cells, _CLEAR_PART).becomes("cell negated")
            doubt = f"“{phrase.text}” was taken to mean any {column.heading} but {cells[0]}."
            return replace(found, doubt=doubt if len(column.distinct) > 2 else "")
    return None


def _is_weak(word: str, vocabulary: Vocabulary) -> bool:
    return word in vocabulary.roles or len(word) < 2
