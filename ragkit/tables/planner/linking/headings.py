"""Compare a phrase with a column's heading, which may be longer, abbreviated or in other words."""

import re

from ragkit.tables.planner.linking.phrases import Phrase
from ragkit.tables.planner.profile import Profile
from ragkit.tables.planner.vocabulary import Vocabulary, name_words, stem
from ragkit.tables.typed import TableColumn

_PARENTHESES = re.compile(r"\(.*?\)|\[.*?\]")
_MAY_NAME_A_COLUMN = (
    "verbs",
    "nouns",
    "people",
    "rows",
    "list",
    "sort",
    "rank",
    "share",
    "from",
    "to",
)
_MIN_ABBREVIATION = 3
_MIN_WORD_WITHIN = 4
_MAX_WORDS = 8

# What each kind of likeness adds to a mention's cost.
_OTHER_FORM = 0.05
_ABBREVIATION = 0.3
_SYNONYM = 0.4
_WITHIN_A_WORD = 0.6
_PART_OF_A_HEADING = 0.45
_WITHOUT_ITS_NOUN = 0.3  # `sales` is not the `Sales rep`, though `rep` is.
_IMPLIED_WORD = 0.1  # `customer` means `Customer name` before `Customer ID`.


def match_heading(phrase: Phrase, column: TableColumn, profile: Profile) -> float | None:
    """Return the cost of reading a phrase as a column's name, or None if it is not that."""
    vocabulary, words, own = profile.vocabulary, phrase.words.split(), profile.words[column]
    if not (phrase.is_bare and 0 < len(words) <= _MAX_WORDS):
        return None
    if "".join(words).removesuffix("s") == "".join(own).removesuffix("s"):
        return _OTHER_FORM
    if len(own) == 1 and len(words) == 2 and _is_run_together(words, own[0]):
        return _ABBREVIATION
    if not vocabulary.links.isdisjoint((words[0], words[-1])):
        return None
    asked, matched, cost = [it for it in words if it not in vocabulary.links], set[str](), 0.0
    for word in asked:
        costs = {it: c for it in own if (c := _likeness(word, it, vocabulary)) is not None}
        unused = {it: c for it, c in costs.items() if it not in matched or c == _WITHIN_A_WORD}
        if not unused:
            return None
        best = min(unused, key=unused.__getitem__)
        matched.add(best)
        cost += unused[best]
    needed = [
        it for it in name_words(_PARENTHESES.sub("", column.heading)) if it not in vocabulary.links
    ]
    missing = [it for it in needed if it not in matched and stem(it) not in profile.own_name]
    if all(_is_operation(word, vocabulary) for word in asked) and (missing or cost > _OTHER_FORM):
        return None
    if not missing:
        return cost
    if all(profile.says_of(word, "name") for word in missing):
        return cost + _IMPLIED_WORD
    lacks_noun = column.kind != "number" and needed[-1] in missing
    return cost + _PART_OF_A_HEADING + 0.01 * len(missing) + _WITHOUT_ITS_NOUN * lacks_noun


def _is_run_together(words: list[str], own: str) -> bool:
    """Tell whether a heading joins the beginnings of two words, as `poptotal` does."""
    cuts = range(_MIN_ABBREVIATION, len(own) - _MIN_ABBREVIATION + 1)
    orders = (words, words[::-1])
    return any(a.startswith(own[:at]) and b.startswith(own[at:]) for at in cuts for a, b in orders)


def _is_operation(word: str, vocabulary: Vocabulary) -> bool:
    return word in vocabulary.roles and not vocabulary.has_role(word, *_MAY_NAME_A_COLUMN)


def _likeness(word: str, own: str, vocabulary: Vocabulary) -> float | None:
    if word == own:
        return 0.0
    if not (word.isalpha() and own.isalpha()):
        return None
    asked, named, is_common = stem(word), stem(own), word in vocabulary.roles
    spellings = vocabulary.same.get(asked, {asked})
    if named in spellings:
        return _OTHER_FORM
    if not is_common and len(own) >= _MIN_ABBREVIATION and word.startswith(own.removesuffix("s")):
        return _ABBREVIATION
    if len(asked) >= _MIN_WORD_WITHIN and own.startswith(asked) and len(own) - len(asked) <= 3:
        return _ABBREVIATION  # as `supply` and `supplier` are
    if named in vocabulary.near_to(asked):
        return _SYNONYM
    if not is_common and len(word.removesuffix("s")) >= _MIN_WORD_WITHIN:
        parts = {word.removesuffix("s"), *(it for it in spellings if len(it) > 1)}
        if own.startswith(tuple(parts)) or own.endswith(tuple(parts)):
            return _WITHIN_A_WORD
    return None
