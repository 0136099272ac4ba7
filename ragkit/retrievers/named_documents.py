"""Work out which documents a query names, by their file names, titles, parties or years.

The words that say which document is meant stand in its name and on its first page. Its other pages
may say only "we", so those words are taken out of the query once they have chosen the document.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from ragkit.core.answers import Hit
from ragkit.indexes import View
from ragkit.indexes.analysis.terms import claim_terms, file_name_words, terms

_WORD = re.compile(r"[^\W_]+(?:[&.][^\W_]+)*")
_YEAR = re.compile(r"(?<!\d)(?:19|20)(\d\d)(?!\d)|\bFY ?(\d\d)(?!\d)", re.I)
_POSSESSIVE = re.compile(r"[\"”]?['’]s?(?!\w)")
_LINK = re.compile(r"(['’]s?)?,? (and|or|than|versus|vs\.?|with) (the |for |at )?")
_CLAUSE = re.compile(r".+?(?:[;:?]|(?<=[a-z)]{3})\.(?=\s)|\Z)\s*", re.S)
_BEFORE_A_NAME = re.compile(r"\b(?:according to|in|for|at|of|from|under) (?:the )?[\"“]?\Z", re.I)

_SUFFIXES = frozenset(terms("Inc Corp Corporation Company Co Ltd LLC plc GmbH AG Group"))

_CANDIDATE_HITS = 100
_MAX_CANDIDATES = 50
_OPENING_CHARACTERS = 700
# A shorter document is not named by its opening, since a search finds its name and answer at once.
_MIN_LENGTH_TO_NAME = 4000
_MAX_OPENINGS = 3  # A name that more documents begin with is a common term.
_MAX_NAMED = 6  # Words that fit more documents equally well name a subject.
_FILE_NAME_WEIGHT = 2
_MIN_SCORE_SHARE = 0.8  # A document is named if it fits nearly as well as the best.
_MAX_NAME_USE = 0.3  # A name stays in the query if this share of the document's chunks use it.
_YEARS_REPORTED = 2  # A year's report also has the figures of so many years before it.


@dataclass(frozen=True)
class Naming:
    """This is what a query says about which documents are meant.

    Attributes:
        sources: The documents that it names, each with the place of its name among those given.
        names: The terms that name them.
        query: The query to ask of them.
        file_names: Those of the terms that are in their file names.
    """

    sources: Mapping[str, int]
    names: frozenset[str]
    query: str
    file_names: frozenset[str] = frozenset()

    def is_mentioned_in(self, hit: Hit) -> bool:
        return self.names.issubset(terms(f"{file_name_words(hit.source)} {hit.context} {hit.text}"))


@dataclass(frozen=True)
class _Word:
    text: str
    term: str
    start: int
    end: int
    is_name: bool
    is_owner: bool


def find_named_documents(view: View, query: str) -> Naming | None:
    """Return the documents that a query names, or None if it names none."""
    words = _split_words(query)
    runs = _runs((word for word in words if word.is_name and word.term not in _SUFFIXES), query)
    proper = " ".join(query[word.start : word.end] for word in words if word.is_name)
    hits = view.by_keywords(proper, _CANDIDATE_HITS) if proper else []
    for run in _compared_names(runs, query):
        hits += view.by_keywords(
            f"{query[run[0].start : run[-1].end]} {''.join(it.text for it in run)}", 20
        )
    hits += view.by_keywords(query, _CANDIDATE_HITS)
    candidates = {hit.source: hit for hit in hits}
    for source in candidates:
        if (name := PurePosixPath(source).name) in query and "." in name:
            spans = [(start := query.index(name), start + len(name))]
            return Naming({source: 0}, frozenset(terms(name)), _without(query, spans))
    labels = {source: _label_terms(hit) for source, hit in candidates.items()}
    texts = view.openings(list(candidates)[:_MAX_CANDIDATES]) if proper else {}
    openings = {
        s: _opening_terms(f"{candidates[s].metadata.get('title', '')}\n{text}")
        for s, text in texts.items()
    }
    matches = {s: _match(words, runs, labels[s], openings.get(s, set())) for s in candidates}
    long = {hit.source for hit in hits if hit.end > _MIN_LENGTH_TO_NAME}
    scores = {
        s: score
        for s, score in _score(matches, labels).items()
        if s in long or matches[s] & labels[s]
    }
    best = max(scores.values(), default=0)
    named = [source for source, score in scores.items() if score >= _MIN_SCORE_SHARE * best > 0]
    for run in _compared_names(runs, query):
        own = {word.term for word in run}
        if named and not any(own & _single_terms(matches[source]) for source in named):
            named += (it for it in candidates if own & _single_terms(matches[it] & labels[it]))
    series = {_series(source) for source in named} - {None}
    named += (it for it in candidates if it not in named and _series(it) in series)
    if not named or len(named := _of_the_years(named, query)) > _MAX_NAMED:
        return None

    counts = Counter(key for found in matches.values() for key in found)
    own_names = {
        source: {
            term
            for key in matches[source]
            if key in labels[source] or counts[key] <= _MAX_OPENINGS
            for term in key.split()
        }
        for source in named
    }
    names, shared = (
        frozenset[str]().union(*own_names.values()),
        set.intersection(*filter(None, own_names.values()), set().union(*own_names.values())),
    )
    starts = {
        s: min((w.start for w in words if w.term in own - shared), default=0)
        for s, own in own_names.items()
    }
    places = {source: sorted(set(starts.values())).index(start) for source, start in starts.items()}
    label = set[str]().union(*(labels[source] for source in named))
    within = _query_within(view.within(named), query, words, names, label)
    return Naming(places, names, within, names & _single_terms(label))


def _split_words(query: str) -> list[_Word]:
    words = []
    for found in _WORD.finditer(query):
        is_first = (
            not query[: found.start()].strip() or query[: found.start()].rstrip()[-1] in ".;:?"
        )
        is_owner = bool(_POSSESSIVE.match(query, found.end()))
        has_capital = found[0] != found[0].lower() and (not is_first or not found[0].istitle())
        if not _YEAR.search(found[0]) and claim_terms(f"{found[0]} x")[:-1]:
            words.append(
                _Word(found[0], _term(found[0]), *found.span(), has_capital or is_owner, is_owner)
            )
    return [word for word in words if word.term not in ("", "s")]


def _term(word: str) -> str:
    return "".join(terms(word)[:1])


def _label_terms(hit: Hit) -> set[str]:
    """Return the terms and pairs of terms in a document's file name and aliases."""
    aliases = hit.metadata.get("aliases")
    names: list[object] = [file_name_words(PurePosixPath(hit.source).name)]
    names += aliases if isinstance(aliases, list) else [aliases]
    return {key for name in names if isinstance(name, str) for key in _keys(terms(name))}


def _opening_terms(text: str) -> set[str]:
    words = _WORD.findall(text[:_OPENING_CHARACTERS])
    return _keys(terms(" ".join(word if word != word.lower() else "x" for word in words)))


def _single_terms(keys: Iterable[str]) -> set[str]:
    return {term for key in keys for term in key.split()}


def _keys(stems: Sequence[str]) -> set[str]:
    return {*stems, *map(" ".join, pairwise(stems))}


def _match(
    words: Sequence[_Word], runs: Sequence[Sequence[_Word]], label: set[str], opening: set[str]
) -> set[str]:
    """Return the query's terms, and pairs of terms, that name a document.

    A word in lower case is more often a subject, so it counts only as half of a pair. A name of
    several words must match for the most part, or "Google Earth" would name a book on the Earth.
    """
    found = {w.term for w in words if w.is_name and (w.term in label or w.term in opening)}
    for first, second in pairwise(words):
        pair, are_names = f"{first.term} {second.term}", first.is_name and second.is_name
        if _term(first.text + second.text) in label:  # as in BESTBUY_2023.pdf
            label.add(pair)
        if pair in label or (are_names and pair in opening):
            found.add(pair)
    for run in runs:
        own, matched = {word.term for word in run}, _single_terms(found)
        # One capitalised word in a title, such as a gene's name, is more often a subject.
        is_subject = len(run) == 1 and not run[0].is_owner and own.isdisjoint(label)
        if 2 * len(own & matched) <= len(own) or is_subject:
            found = {key for key in found if not own.issuperset(key.split())}
    return found


def _score(matches: Mapping[str, set[str]], labels: Mapping[str, set[str]]) -> dict[str, float]:
    """Score each document by how few others share the terms that name it."""
    anywhere = Counter(key for found in matches.values() for key in found)
    in_labels = Counter(key for source, found in matches.items() for key in found & labels[source])

    def weigh(key: str, source: str) -> float:
        if key in labels[source]:
            return _FILE_NAME_WEIGHT * math.log((len(matches) + 1) / in_labels[key]) ** 2
        is_rare = anywhere[key] <= _MAX_OPENINGS
        return math.log((len(matches) + 1) / anywhere[key]) ** 2 if is_rare else 0

    return {source: sum(weigh(key, source) for key in found) for source, found in matches.items()}


def _compared_names(runs: Sequence[Sequence[_Word]], query: str) -> list[Sequence[_Word]]:
    """Return the names that stand side by side, as in "Boeing's and Lockheed Martin's assets"."""
    linked = (
        pair for pair in pairwise(runs) if _LINK.fullmatch(query, pair[0][-1].end, pair[1][0].start)
    )
    return [run for pair in linked for run in pair]


def _series(source: str) -> str | None:
    """Return what stands before the year in a file's name, which its other years have too."""
    year = _YEAR.search(name := PurePosixPath(source).name)
    return name[: year.start()].lower() if year and year.start() > 1 else None


def _of_the_years(sources: list[str], query: str) -> list[str]:
    """Keep the documents whose names have the query's years, if those cover all that it asks."""
    asked = _years(query)
    dated = {source: _years(source) & asked for source in sources}
    covered = {y - n for years in dated.values() for y in years for n in range(_YEARS_REPORTED + 1)}
    return (
        [source for source in sources if dated[source]] if asked and asked <= covered else sources
    )


def _years(text: str) -> set[int]:
    return {int(full or short) for full, short in _YEAR.findall(text)}


def _query_within(
    view: View, query: str, words: Sequence[_Word], names: frozenset[str], label: set[str]
) -> str:
    """Return the query without what only says which document is meant."""
    naming = [word for word in words if word.term in names]
    first, *others = _CLAUSE.finditer(query)
    # This is an introduction, as in "Take the lease for Mill Lane: how much is the rent?"
    if others and "?" not in first[0] and any(word.end <= first.end() for word in naming):
        return query[first.end() :]
    in_label = _single_terms(label)
    spans = [
        (run[0].start, run[-1].end)
        for run in _runs(naming, query)
        if _POSSESSIVE.match(query, run[-1].end) or all(word.term in in_label for word in run)
    ]
    rest = _without(query, spans)
    if not spans or len(_split_words(rest)) == 0:
        return query
    hits = view.by_keywords(rest, 20)
    uses = sum(names.issubset(terms(hit.text)) for hit in hits)
    return query if uses > _MAX_NAME_USE * len(hits) else rest


def _runs(words: Iterable[_Word], query: str) -> list[list[_Word]]:
    runs: list[list[_Word]] = []
    for word in words:
        if runs and not query[runs[-1][-1].end : word.start].strip(" &-_"):
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


def _without(query: str, spans: Sequence[tuple[int, int]]) -> str:
    """Take names out of a query, and leave a sentence that a reader can still follow."""
    for start, end in reversed(spans):
        before, after = query[:start], query[end:]
        if owner := _POSSESSIVE.match(after):
            before = re.sub(r"(?:\bthe )?[\"“]?\Z", "", before, count=1, flags=re.I)
            query = f"{before}the{after[owner.end() :]}"
        elif after.lstrip()[:1] in "?,.;" and (link := _BEFORE_A_NAME.search(before)):
            query = before[: link.start()].rstrip() + after
        elif re.search(r"\bthe \Z", before, re.I):
            query = before + after.lstrip()
        else:
            query = f"{before}it{after}"
    return query.lstrip(", ")
