"""Document routing: work out which documents a query is about, by its names and years.

Among files that look alike, the words that tell which is meant stand in its name and on its first
page. Its other pages may say only "we", so a search of passages alone would miss them.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePosixPath

from ragkit.core.answers import Hit
from ragkit.indexes import View
from ragkit.indexes.analysis.terms import claim_terms, file_name_words, terms
from ragkit.retrievers.names import WORD, Name, find_names, find_years

_CANDIDATE_HITS = 100
_HITS_FOR_A_NAME = 20
_MAX_NAMES = 6
_OPENING_CHARACTERS = 700
_LONG_CHARACTERS = 4000
_MIN_JACCARD = 0.35  # of two openings' terms, for their documents to be of one kind
_MAX_NAMED = 6  # Words that fit more documents equally well name a subject.
_OPENING_WEIGHT = 0.5  # beside 1 for a word of the file's name
_TEXT_WEIGHT = 0.25
_YEAR_WEIGHT = 0.4  # as a share of the score that the names give
_MIN_SHARE_OF_BEST = 0.8
_MIN_SHARE_FOR_ANOTHER_NAME = 0.2
_INTRODUCTION = re.compile(r"[^?;:]+[;:]\s+(?=\S+ \S)")
_MAX_WORDS_OF_INTRODUCTION = 4  # besides its names. A longer one says what the question is about.


@dataclass(frozen=True)
class Route:
    """The documents that a query names.

    Attributes:
        sources: The documents, each with the weight of each term of the query that names it.
        names: The names by which they were found, in the query's order.
        question: The query without an introduction such as `Take the lease for Mill Lane:`.
        subject: That question without the names, to search for within those documents.
        is_filter: Whether a file's name was written as one, which alone shuts other files out.
    """

    sources: Mapping[str, Mapping[str, float]] = field(hash=False)
    names: tuple[Name, ...]
    question: str
    subject: str
    is_filter: bool = False

    @property
    def terms(self) -> frozenset[str]:
        return frozenset[str]().union(*map(self.identity, self.sources))

    @property
    def file_name_terms(self) -> frozenset[str]:
        return frozenset(term for own in self.sources.values() for term in own if own[term] == 1)

    @property
    def strength(self) -> float:
        """How surely the names mean these documents, from 0 to 1."""
        return max(weight for own in self.sources.values() for weight in own.values())

    @property
    def is_explicit(self) -> bool:
        """Whether the query says whose document it means, and does not only mention a name."""
        is_told = any(it.is_owner or it.text not in self.question for it in self.names)
        return is_told and self.strength > _TEXT_WEIGHT

    def identity(self, source: str) -> frozenset[str]:
        """Return the terms that a document has in its name or opening, and not only further on."""
        own = self.sources.get(source, {})
        return frozenset(term for term in own if own[term] > _TEXT_WEIGHT)

    def label(self, source: str) -> str:
        """Return the names of a document, which a model is told, since a passage may lack them."""
        own = self.identity(source)
        names = (it.text for it in self.names if own & {*it.terms} and it.text in self.question)
        return ", ".join(dict.fromkeys(names))

    def reaches(self, hit: Hit) -> bool:
        """Tell whether a hit is in one of the documents, or has the names itself."""
        if hit.source in self.sources:
            return True
        own = set(terms(f"{file_name_words(hit.source)} {hit.context} {hit.text}"))
        return any(own.issuperset(names) for names in self.sources.values())


def find_route(view: View, query: str) -> Route | None:
    """Return the documents that a query names, or None if it names none."""
    hits = view.by_keywords(query, _CANDIDATE_HITS)
    for name in find_names(query)[:_MAX_NAMES]:  # The joined form finds BESTBUY_2023.pdf.
        forms = [*name.terms, name.text, "".join(name.text.split()), name.initials]
        hits += view.by_keywords(" ".join(forms), _HITS_FOR_A_NAME)
    if route := _route_to_files(query, {hit.source for hit in hits}):
        return route

    by_source: dict[str, list[Hit]] = defaultdict(list)
    for hit in hits:
        by_source[hit.source].append(hit)
    labels = {source: _label_terms(own[0]) for source, own in by_source.items()}
    texts = {source: " ".join(hit.text for hit in own) for source, own in by_source.items()}
    names = find_names(query, _uncapitalized_names(query, labels, texts))[:_MAX_NAMES]
    if not names:
        return None
    openings = {source: _top(text) for source, text in view.openings(list(labels)).items()}
    asked = set(find_years(query))
    years = {s: asked.intersection(find_years(s) or find_years(openings[s])) for s in labels}
    matches = {s: _match(names, labels[s], openings[s], texts[s]) for s in labels}
    scores = _score(matches, texts, years)
    chosen, floor = _best(scores), _MIN_SHARE_FOR_ANOTHER_NAME * max(scores.values(), default=0)
    for name in names if chosen else ():  # Two companies that are compared each have documents.
        if not any(name.text.lower() in f"{s} {texts[s]}".lower() for s in chosen):
            by_label = (s for s in scores if all(matches[s].get(t) == 1 for t in name.terms))
            chosen += _best({s: scores[s] for s in by_label if scores[s] >= floor})
    tops = {source: set(terms(text)) for source, text in openings.items()}
    if not any(_has_identity(by_source[source], matches[source], tops) for source in chosen):
        return None
    sources = {s: matches[s] | dict.fromkeys(map(str, years[s]), _TEXT_WEIGHT) for s in chosen}
    found = [name for name in names if any(own.keys() & name.terms for own in sources.values())]
    return _make_route(query, sources, found)


def _route_to_files(query: str, sources: Collection[str]) -> Route | None:
    """Return the files whose names, with their extensions, stand in the query."""
    written: dict[str, Name] = {}
    for path in map(PurePosixPath, sources):
        if path.suffix and path.name.lower() in query.lower():
            pattern = rf"(?<![\w/.-])(?:{re.escape(str(path))}|{re.escape(path.name)})(?!\w)"
            if found := re.search(pattern, query, re.I):
                written[str(path)] = Name(found[0], *found.span(), tuple(terms(found[0])), False)
    named = {source: dict.fromkeys(name.terms, 1.0) for source, name in sorted(written.items())}
    names = sorted(set(written.values()), key=lambda name: name.start)
    return _make_route(query, named, names, is_filter=True) if named else None


def _top(opening: str) -> str:
    """Return where a document says whose it is, which is not in a note's body or a table's rows."""
    return opening[: min(_OPENING_CHARACTERS, len(opening) // 3)].partition(" | ")[0]


def _label_terms(hit: Hit) -> set[str]:
    """Return the terms of a document's path and aliases."""
    aliases = hit.metadata.get("aliases")
    names = [file_name_words(hit.source), *(aliases if isinstance(aliases, list) else [aliases])]
    return set(terms(" ".join(name for name in names if isinstance(name, str))))


def _uncapitalized_names(
    query: str, labels: Mapping[str, set[str]], texts: Mapping[str, str]
) -> frozenset[str]:
    """Return the query's words that name a file, and that no text has in lower case."""
    in_labels = set(terms(query)) & set[str]().union(*labels.values())
    return frozenset(
        term
        for term in filter(str.isalpha, in_labels)
        if not any(re.search(rf" {term.rstrip('i')}[a-z]*[ ,]", it) for it in texts.values())
    )


def _match(names: Sequence[Name], label: set[str], opening: str, text: str) -> dict[str, float]:
    """Return the weight of each term that names a document, by where the document has it.

    A name must match for the most part, or "Google Earth" would name a book on the Earth.
    """
    words = WORD.findall(opening)
    in_opening = set(terms(" ".join(word for word in words if word != word.lower())))
    found: dict[str, float] = {}
    for name in names:
        has_name = name.text in text or name.text.upper() in text
        weights = dict.fromkeys(name.terms if has_name else (), _TEXT_WEIGHT)
        weights |= dict.fromkeys(in_opening.intersection(name.terms), _OPENING_WEIGHT)
        weights |= dict.fromkeys(label.intersection(name.terms), 1)
        for pair in pairwise(WORD.findall(name.text)):
            if label.intersection(terms("".join(pair))[:1]):
                weights |= dict.fromkeys(terms(" ".join(pair)), 1)
        if len(name.initials) > 2 and name.initials.lower() in label:
            weights |= dict.fromkeys(name.terms, 1)
        if 2 * len(weights) > len(set(name.terms)):
            found |= weights
    return found


def _has_identity(
    hits: Sequence[Hit], match: Mapping[str, float], openings: Mapping[str, set[str]]
) -> bool:
    """Tell whether a name in a document says whose it is, and not only what it is about.

    In a short text unlike the others, such as an abstract on a gene, the name is the subject.
    """
    is_long = any(hit.end > _LONG_CHARACTERS for hit in hits)
    if max(match.values()) >= (_OPENING_WEIGHT if is_long else 1):
        return True
    own = openings[hits[0].source]
    others = (other for other in openings.values() if other is not own)
    return any(len(own & other) > _MIN_JACCARD * len(own | other) for other in others)


def _score(
    matches: Mapping[str, Mapping[str, float]],
    texts: Mapping[str, str],
    years: Mapping[str, set[int]],
) -> dict[str, float]:
    """Score the documents by how few others have the terms that name them, and by their years."""
    lowered = {source: text.lower() for source, text in texts.items()}
    rarity = {}
    for term in {term for found in matches.values() for term in found}:
        count = sum(term in matches[it] or _has_term(lowered[it], term) for it in matches)
        is_rare = count <= max(_MAX_NAMED, len(matches) / 2)
        rarity[term] = math.log((len(matches) + 1) / count) ** 2 if is_rare else 0
    scores = {}
    for source, found in matches.items():
        bonus = _YEAR_WEIGHT if years[source] else 0
        if score := sum(rarity[term] * found[term] for term in found):
            scores[source] = (1 + bonus) * score
    return scores


def _has_term(text: str, term: str) -> bool:
    """Tell whether a text has a term, and stem only the words that begin like it."""
    words = set(re.findall(rf"{re.escape(term.rstrip('i') or term)}\w*", text))
    return term in terms(" ".join(words))


def _best(scores: Mapping[str, float]) -> list[str]:
    floor = _MIN_SHARE_OF_BEST * max(scores.values(), default=0)
    best = [source for source, score in scores.items() if score >= floor]
    return best if len(best) <= _MAX_NAMED else []


def _make_route(
    query: str,
    sources: Mapping[str, Mapping[str, float]],
    names: Sequence[Name],
    *,
    is_filter: bool = False,
) -> Route:
    start = 0
    if (first := _INTRODUCTION.match(query)) and names[0].end <= first.end():
        named = {term for name in (*names, *find_names(first[0])) for term in name.terms}
        if len(set(claim_terms(first[0])) - named - {"s"}) <= _MAX_WORDS_OF_INTRODUCTION:
            start = first.end()
    rest = [] if start else names
    edges = [start, *(edge for name in rest for edge in (name.start, name.end)), len(query)]
    subject = " ".join(query[a:b].strip() for a, b in zip(edges[::2], edges[1::2], strict=True))
    subject = subject.replace('""', "").strip(" ,")
    return Route(
        sources, tuple(names), query[start:], subject if WORD.search(subject) else query, is_filter
    )
