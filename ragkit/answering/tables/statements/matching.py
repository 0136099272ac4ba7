"""Match a question's words to the labels of a table's rows and columns."""

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ragkit.answering.question import Question, has_term, label_terms
from ragkit.answering.tables.statements.entries import Entry, Row, Statement

Weights = Mapping[str, float]  # how much each term of a question counts

_FRAMING_WEIGHT = 0.4  # A word such as `total` or `change` may be part of a label.
_EARLIER_WEIGHT = 0.3  # for the words of the question that this one follows up
_SECTION_WEIGHT = 0.7
_PAIR_BONUS = 0.25  # for two words that are neighbours in both the question and the label
_EXTRA_WORD_PENALTY = 0.1
_DERIVED_COLUMN_PENALTY = 0.6
_DERIVED = ("percent", "chang", "varianc", "increas", "decreas", "growth", "note")
_MAX_ROWS = 60  # Only the cells of so many of the best rows are compared.


@dataclass(frozen=True)
class Match:
    """An entry, with how well its labels fit a question.

    Attributes:
        by_row: The question's terms that the row and its section account for.
        by_column: Those that the column accounts for.
        precision: The share of the row's label that the question has.
    """

    entry: Entry
    score: float
    by_row: frozenset[str]
    by_column: frozenset[str]
    precision: float

    @property
    def explained(self) -> frozenset[str]:
        return self.by_row | self.by_column


@dataclass(frozen=True)
class RowMatch:
    row: Row
    score: float
    explained: frozenset[str]
    precision: float
    used: frozenset[int]  # the columns whose labels the question has in full


class Matcher:
    """The finder of the entries of one statement that a question means."""

    def __init__(self, table: Statement, question: Question) -> None:
        self.table = table
        earlier = question.earlier.subject if question.earlier else []
        self.weights = {word.term: _EARLIER_WEIGHT for word in earlier} | {
            word.term: 1 if word.is_subject else _FRAMING_WEIGHT for word in question.words
        }
        self._pairs = set(pairwise(word.term for word in question.words))

    def rank(self, year: int | None = None, weights: Weights | None = None) -> list[Match]:
        """Return the entries of a year, or of any year, best first."""
        rows = self.rows if weights is None else self._rank_rows(weights)
        if year is not None:
            rows = [
                it
                for it in rows
                if year in it.row.years or any(year in c.years for c in it.row.columns)
            ]
        matches = [
            self._match_entry(entry, row, weights or self.weights)
            for row in rows[:_MAX_ROWS]
            for entry in (Entry(row.row, index) for index in range(len(row.row.cells)))
            if entry.index and entry.index not in row.used and (year is None or year in entry.years)
        ]
        return sorted(matches, key=lambda match: -match.score)

    def in_year(self, match: Match, year: int) -> Match | None:
        """Return the entry with the same labels for another year."""

        def likeness(other: Match) -> tuple[int, float]:
            ours, theirs = match.entry, other.entry
            texts = (
                (ours.row.name, theirs.row.name),
                (ours.row.section, theirs.row.section),
                (
                    ours.column.names[-1:] and ours.column.names[-1],
                    theirs.column.names[-1:] and theirs.column.names[-1],
                ),
            )
            same = sum(label_terms(a or "") == label_terms(b or "") for a, b in texts)
            return same + (ours.row is theirs.row), other.score

        weights = dict.fromkeys(label_terms(match.entry.row.name), 1.0) | dict(self.weights)
        others = [
            it for it in self.rank(year, weights) if it.entry.figure or not match.entry.figure
        ]
        if match.entry.column.years:
            name = label_terms(match.entry.row.name)
            others = [it for it in others if label_terms(it.entry.row.name) == name]
        return max(others, key=likeness, default=None)

    def another(
        self, taken: Sequence[Match], rest: Collection[str], year: int | None
    ) -> Match | None:
        """Return an entry that accounts for terms that those taken leave unexplained."""
        weights = {t: 1.5 * w if t in rest else w / 3 for t, w in self.weights.items()}
        first = taken[0].entry

        def score(match: Match) -> float:
            return match.score + 0.3 * (
                match.entry.index == first.index or match.entry.row is first.row
            )

        others = (
            match
            for match in self.rank(year, weights)
            if match.entry.figure
            and match.explained & set(rest)
            and all(match.entry != it.entry for it in taken)
        )
        return max(others, key=score, default=None)

    @functools.cached_property
    def rows(self) -> list[RowMatch]:
        """The rows, best first."""
        return self._rank_rows(self.weights)

    def _rank_rows(self, weights: Weights) -> list[RowMatch]:
        compare = functools.cache(lambda label: self._compare(label, weights))
        matches = []
        for row in self.table.rows:
            explained, used, score, precision = frozenset[str](), set(), 0.0, 0.0
            for index, label in row.labels.items():
                found, share, pairs = compare(label)
                if new := found - explained:
                    score += _weigh(new, weights) * (0.4 + 0.6 * share) + _PAIR_BONUS * pairs
                    explained, precision = explained | new, max(precision, share)
                    if share == 1:
                        used.add(index)
                        # "The Workshop team" names both a cell and its column.
                        own_column = compare(row.columns[index].name)[0] - explained
                        score += _weigh(own_column, weights)
                        explained |= own_column
            found, share, _ = compare(row.section)
            score += _SECTION_WEIGHT * _weigh(found - explained, weights) * (0.6 + 0.4 * share)
            # If the question names only a section, or no row at all, it means the total.
            if row.is_total:
                score += 0.2
                precision = precision or share
            matches.append(RowMatch(row, score, explained | found, precision, frozenset(used)))
        return sorted(matches, key=lambda match: -match.score)

    def _compare(self, label: str, weights: Weights) -> tuple[frozenset[str], float, int]:
        """Return the terms that a label accounts for, their share of it, and the shared pairs."""
        own = label_terms(label)
        found = frozenset(term for term in weights if has_term(own, term))
        if not found:
            return found, 0, 0
        share = sum(has_term(found, term) for term in own) / len(own)
        pairs = sum(
            pair in self._pairs and min(weights.get(t, 0) for t in pair) > 0.35
            for pair in pairwise(own)
        )
        return found, share, pairs

    def _match_entry(self, entry: Entry, row: RowMatch, weights: Weights) -> Match:
        own = label_terms(entry.column.name)
        found, share, pairs = self._compare(entry.column.name, weights)
        score = row.score + _weigh(found - row.explained, weights) * (0.7 + 0.3 * share)
        score += _PAIR_BONUS * pairs / 2 + 0.1 * _weigh(found, weights)
        score -= _EXTRA_WORD_PENALTY * (1 - share) * bool(own)
        is_derived = len(entry.column.years) > 1 or any(term in _DERIVED for term in own)
        if is_derived and not any(weights[term] >= 1 for term in found - row.explained):
            score -= _DERIVED_COLUMN_PENALTY
        if "total" in own:
            score += 0.2
        # Of entries that fit equally, the latest is meant, and of those the first.
        score += 1e-3 * (max(entry.years, default=2000) - 2000) - 1e-5 * entry.index
        return Match(entry, score, row.explained, found, row.precision)


def _weigh(found: Iterable[str], weights: Weights) -> float:
    return sum(weights[term] for term in found)
