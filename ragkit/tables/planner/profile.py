"""What a table's columns are for, and an index of its words. Both are made once for a table."""

import functools
import re
import weakref
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from pathlib import PurePosixPath

from ragkit.loaders.tables.numbers import CURRENCY, SCALES, Figure, conversion_factor
from ragkit.tables.planner.periods import months_in
from ragkit.tables.planner.vocabulary import (
    Vocabulary,
    english,
    name_words,
    normalize,
    phrases,
    stem,
)
from ragkit.tables.typed import TableColumn, TypedTable

_MAX_VALUES_INDEXED = 30_000  # The words of a longer column are looked up only as whole cells.
_MAX_WORDS_IN_A_LABEL = 12
_MIN_ABBREVIATION = 3
_YEARS_AROUND = 100
_MAX_MONTHS = 120
_UNIT_IN_A_HEADING = re.compile(f"%|{CURRENCY}")

_profiles: "weakref.WeakKeyDictionary[TypedTable, Profile]" = weakref.WeakKeyDictionary()


class CellIndex:
    """The values of a column of texts, to be found by their words."""

    def __init__(self, values: Sequence[str]) -> None:
        self._values = values
        self._lines = f"\n{normalize(chr(10).join(values))}\n"
        self._by_stem: dict[str, set[int]] = defaultdict(set)
        self.stems: list[list[str]] = []
        if len(values) <= _MAX_VALUES_INDEXED:
            self.stems = [list(map(stem, line.split())) for line in self._lines.split("\n")[1:-1]]
        for index, stems in enumerate(self.stems):
            for each in stems if len(stems) <= _MAX_WORDS_IN_A_LABEL else ():
                self._by_stem[each].add(index)

    def equal_to(self, words: str) -> list[str]:
        """Return the values that are these normalized words."""
        if self.stems and not self.with_stems(stem(words).split()) and len(words.split()) < 10:
            return []
        found: list[str] = []
        at = self._lines.find(f"\n{words}\n")
        while at >= 0 and len(found) < 50:
            found.append(self._values[self._lines.count("\n", 0, at)])
            at = self._lines.find(f"\n{words}\n", at + 1)
        return found

    def with_stems(self, stems: Sequence[str]) -> list[tuple[str, list[str]]]:
        """Return the values that have all these stems, each with all of its own."""
        sets = [self._by_stem.get(each, set()) for each in stems]
        found = sorted(set.intersection(*sets)) if sets else []
        return [(self._values[index], self.stems[index]) for index in found]

    def words(self, most: int) -> list[str]:
        """Return the first words of the values."""
        return self._lines[: 10 * most].split()[:most]


class Profile:
    """The roles of a table's columns, as their headings and values show them."""

    def __init__(self, table: TypedTable, vocabulary: Vocabulary) -> None:
        self.name, self.columns, self.vocabulary = table.name, table.columns, vocabulary
        self.unit = table.unit
        self.words = {column: name_words(column.heading) for column in table.columns}
        self.cells = {
            column: CellIndex(list(map(str, column.distinct)))
            for column in table.columns
            if column.kind == "text"
        }
        paths = [PurePosixPath(part.document.source) for part in table.parts]
        sheets = [part.table.name for part in table.parts]
        names = [{normalize(path.name), normalize(str(path))} for path in paths]
        self.file_names = set.intersection(*names)
        own = [
            set(map(stem, name_words(f"{p.stem} {s}"))) for p, s in zip(paths, sheets, strict=True)
        ]
        self.own_name = set.intersection(*own)
        self.title = set(map(stem, name_words(f"{table.title} {paths[0].parent}")))

    def says(self, column: TableColumn, kind: str) -> bool:
        """Tell whether a column's heading has a word of one of the vocabulary's kinds."""
        return any(self.is_named(column, word) for word in self.vocabulary.headings[kind])

    def is_named(self, column: TableColumn, word: str) -> bool:
        """Tell whether a heading has this stem, perhaps in another spelling or cut short."""
        spellings = self.vocabulary.same.get(word, {word})
        return any(
            stem(own) in spellings or (len(own) > _MIN_ABBREVIATION and word.startswith(own))
            for own in self.words[column]
        )

    def is_identifier(self, column: TableColumn) -> bool:
        """Tell whether a column numbers things, as `Order ID` does, and measures nothing."""
        words = self.words[column]
        is_named = not words or words[-1] in self.vocabulary.identifiers
        is_whole = all(isinstance(it, str) or it.is_integer() for it in column.distinct[:99])
        return column.kind != "date" and is_named and is_whole and not column.typed.currency

    def says_of(self, words: str, kind: str) -> bool:
        """Tell whether any of these words is of one of the vocabulary's kinds."""
        return not self.vocabulary.headings[kind].isdisjoint(stem(words).split())

    def cost_of_disagreeing(self, column: TableColumn, wants_highest: bool) -> float:
        """Have `the highest temperature` prefer `Max temperature` to `Min temperature`."""
        opposite = "lowest" if wants_highest else "highest"
        return 0.5 * any(self.vocabulary.has_role(it, opposite) for it in self.words[column])

    def is_additive(self, column: TableColumn) -> bool:
        return not self.is_intensive(column) and (
            self.says(column, "additive") or bool(column.typed.currency)
        )

    def is_intensive(self, column: TableColumn) -> bool:
        """Tell whether a sum of the column means little, as for prices and temperatures."""
        return self.says(column, "not_additive") or column.typed.unit == "%"

    @functools.cached_property
    def measures(self) -> list[TableColumn]:
        numbers = (it for it in self.columns if it.kind == "number")
        return [it for it in numbers if not (it.holds_years or self.is_identifier(it))]

    @functools.cached_property
    def times(self) -> list[TableColumn]:
        """The columns of dates, and then those of years."""
        dates = [column for column in self.columns if column.kind == "date"]
        return dates + [column for column in self.columns if column.holds_years]

    @functools.cached_property
    def months(self) -> list[TableColumn]:
        """The columns of texts that each name a month, as `Feb` and `sales-feb.csv` do."""
        few = (it for it in self.cells if 1 < len(it.distinct) <= _MAX_MONTHS)
        return [it for it in few if all(len(months_in(str(v))) == 1 for v in it.distinct)]

    @functools.cached_property
    def names(self) -> list[TableColumn]:
        """The columns that best tell one row from another."""
        texts = [it for it in self.columns if it.kind == "text" and it.distinct]
        named = [it for it in texts if self.says(it, "name") and _tells_rows_apart(it)]
        if named:
            return named[:2] if "first" in self.words[named[0]] else named[:1]
        keys = [it for it in self.columns if it in texts or self.is_identifier(it)]
        keys = [it for it in keys if _tells_rows_apart(it)]
        return sorted(keys, key=lambda it: it.kind != "text")[:1]

    @functools.cached_property
    def keys(self) -> list[TableColumn]:
        """The names and identifiers of which each row has its own."""
        columns = (it for it in self.columns if it in self.names or self.is_identifier(it))
        return [column for column in columns if column.is_unique]

    @functools.cached_property
    def amounts(self) -> list[TableColumn]:
        """The measures that a question may mean if it names none, as in `the largest order`."""
        money = [it for it in self.measures if it.typed.currency or self.says(it, "money")]
        only = self.measures if len(self.measures) == 1 else []
        return [it for it in money if self.is_additive(it)] or money or only

    @functools.cached_property
    def days(self) -> list[date]:
        """The first and the last day of each column of dates or years."""
        ends = [end(it.distinct) for it in self.times if it.distinct for end in (min, max)]
        return [
            date.fromisoformat(it[:10]) if isinstance(it, str) else date(int(it), 12, 31)
            for it in ends
        ]

    @property
    def last_day(self) -> date | None:
        return max(self.days, default=None)

    def is_near_its_years(self, number: float) -> bool:
        years = [day.year for day in self.days]
        return bool(years) and min(years) - _YEARS_AROUND <= number <= max(years) + _YEARS_AROUND

    def main_measure(self) -> TableColumn | None:
        return next(iter(self.amounts), None)

    def factor(self, figure: Figure, column: TableColumn) -> float | None:
        """Return what converts a figure to the unit of a column's cells or heading, if anything."""
        asked = figure.currency + figure.unit
        own = [column.typed.currency + column.typed.unit]
        own = (
            own
            if own[0]
            else [*_UNIT_IN_A_HEADING.findall(column.heading), *self.words[column][-1:]]
        )
        factors = (conversion_factor(asked, unit) for unit in own if asked)
        return next((float(factor) for factor in factors if factor), None)

    def scale_of(self, column: TableColumn) -> int:
        """Return 1000 for a column that is in thousands, by its heading or its table's unit."""
        words = [*self.words[column], *name_words(self.unit)]
        powers = (SCALES.get(word.removesuffix("s")) for word in words)
        return int(10 ** next(filter(None, powers), 0))

    def of_kind(self, kind: str) -> list[TableColumn]:
        return [it for it in self.columns if it.kind == "text" and self.says(it, kind)]

    @functools.cached_property
    def flags(self) -> dict[TableColumn, str | float]:
        """The columns of yes and no, each with its value for yes."""
        yes, no = (phrases(self.vocabulary.numbers[kind]) for kind in ("yes", "no"))
        flags: dict[TableColumn, str | float] = {}
        for column in (it for it in self.columns if len(it.distinct) <= 2):
            spelt = {str(it).lower().removesuffix(".0"): it for it in column.distinct}
            if spelt.keys() <= {*yes, *no} and (words := spelt.keys() & yes):
                flags[column] = spelt[min(words)]
        return flags


def profile_of(table: TypedTable) -> Profile:
    if table not in _profiles:
        _profiles[table] = Profile(table, english())
    return _profiles[table]


def _tells_rows_apart(column: TableColumn) -> bool:
    return len(column.distinct) >= 0.7 * len(column.codes)
