"""List the ways to read a whole question, the likeliest first."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ragkit.tables.planner.linking.guesses import LoadEmbedder, guess_meanings
from ragkit.tables.planner.linking.meanings import FILLERS, link, placed
from ragkit.tables.planner.linking.phrases import list_phrases
from ragkit.tables.planner.mentions import Mention, Reading, mention
from ragkit.tables.planner.profile import Profile
from ragkit.tables.planner.rules.aggregates import FUNCTIONS
from ragkit.tables.planner.vocabulary import is_plural

_MAX_READINGS = 60
_MAX_GUESSED_WORDS = 4
_UNKNOWN = 10.0
_TIE_BREAK = 0.05  # so small that the other meaning stays a rival

_Path = tuple[float, tuple[Mention, ...]]


def list_readings(
    question: str, profile: Profile, load_embedder: LoadEmbedder | None = None
) -> Iterator[Reading]:
    """Yield readings, each without its fillers. A word with no meaning is tagged `unknown`."""
    phrases = list(list_phrases(question))
    mentions = _weigh_homonyms([found for phrase in phrases for found in link(phrase, profile)])
    tokens = [phrase for phrase in phrases if phrase.end == phrase.start + 1]
    clear = {at for it in mentions if not it.doubt for at in range(it.start, it.end)}
    unclear = [token for token in tokens if token.start not in clear]
    is_on_subject = any(it.column or it.has("subject", "count", "extreme") for it in mentions)
    if is_on_subject and len(unclear) <= _MAX_GUESSED_WORDS:
        mentions += (it for word in unclear for it in guess_meanings(word, profile, load_embedder))
    alone = {it.start for it in mentions if it.end == it.start + 1}
    mentions += (placed(mention("unknown", _UNKNOWN), it) for it in tokens if it.start not in alone)
    for cost, path in _cheapest_paths(mentions, len(tokens)):
        kept = list(_without_fillers(path))
        yield Reading(profile, kept, cost, [it.doubt for it in kept if it.doubt])


def _weigh_homonyms(mentions: Sequence[Mention]) -> list[Mention]:
    """Keep both meanings of `max` likely, if it is a cell too. Before a measure it is `highest`."""
    operations = {(it.start, it.end): it.cost for it in mentions if it.has("extreme", *FUNCTIONS)}
    measures = {it.start for it in mentions if it.has("measure")}

    def weigh(found: Mention) -> Mention:
        cost = operations.get((found.start, found.end))
        if cost is None or found.tags != {"cell"} or found.cost <= cost + _TIE_BREAK:
            return found
        return replace(found, cost=cost + (_TIE_BREAK if found.end in measures else -_TIE_BREAK))

    return list(map(weigh, mentions))


def _cheapest_paths(mentions: Sequence[Mention], length: int) -> list[_Path]:
    """Return the cheapest sequences of mentions that cover all tokens, by a beam search."""
    ending_at = defaultdict(list)
    for each in mentions:
        ending_at[each.end].append(each)
    paths: list[list[_Path]] = [[(0.0, ())]]
    for end in range(1, length + 1):
        longer = (
            (cost + last.cost, (*path, last))
            for last in ending_at[end]
            for cost, path in paths[last.start]
        )
        # Paths that differ only in their fillers would crowd the others out.
        distinct: dict[tuple[Mention, ...], _Path] = {}
        for cost, path in sorted(longer, key=lambda it: it[0]):
            distinct.setdefault(tuple(it for it in path if not it.has(*FILLERS)), (cost, path))
        paths.append(heapq.nsmallest(_MAX_READINGS, distinct.values(), key=lambda it: it[0]))
    return paths[length]


def _without_fillers(path: Sequence[Mention]) -> Iterator[Mention]:
    clause, is_attached = 0, True
    for last, each in pairwise([mention("plain"), *path]):
        if (
            each.has("verbs", "nouns")
            and last.has("count")
            and is_plural(each.text)
            and len(each.text) > 4
        ):
            yield replace(each.becomes("unplaced"), clause=clause)  # as in `How many reports`
        elif each.has(*FILLERS):
            clause += each.has("verbs")
            is_attached &= each.has("plain", "nouns")
        else:
            yield replace(each, clause=clause, is_attached=is_attached)
            is_attached = True
