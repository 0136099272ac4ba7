"""A typed table: its columns of values, and where each of its rows stands in a document."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ragkit.core.documents import Document, Table
from ragkit.core.text import composed, pluralize
from ragkit.loaders.tables.columns import ColumnKind, ColumnValues, Value, is_missing

Indexes = NDArray[np.int64]

_SAMPLE = 100
_MAX_WORDS_IN_A_FIELD = 7
_YEARS = (1000, 2200)
_NAMES_YEARS = re.compile(r"year|\byr\b|\bfy\b|season|built|opened|founded|born", re.I)


@dataclass(frozen=True, eq=False)
class TableColumn:
    """A column of a table. A text that repeats is held and typed once.

    Attributes:
        name: Its name in SQL.
        heading: Its name in the document.
        texts: The texts of its cells. The first is empty.
        typed: The value of each of those.
        codes: For each row, the index of its text.
        unit_column: The name of the column that gives each row's currency or unit, if they differ.
        guess: What was assumed in reading it, other than its notation.
    """

    name: str
    heading: str
    texts: Sequence[str]
    typed: ColumnValues
    codes: NDArray[np.int32]
    unit_column: str = ""
    guess: str = ""

    @property
    def kind(self) -> ColumnKind:
        return self.typed.kind

    def values(self, rows: slice | Indexes = slice(None)) -> list[Value]:
        return list(map(self.typed.values.__getitem__, self.codes[rows].tolist()))

    def text(self, row: int) -> str:
        return self.texts[int(self.codes[row])]

    def numbers(self) -> NDArray[np.float64]:
        """Return the number of each row, or NaN."""
        return np.array(self.typed.values, np.float64)[self.codes]

    @functools.cached_property
    def distinct(self) -> list[str | float]:
        """The different values, without None."""
        values = map(self.typed.values.__getitem__, self._used_codes())
        return [value for value in dict.fromkeys(values) if value is not None]

    @functools.cached_property
    def filled(self) -> int:
        """How many rows have a value."""
        has_value = np.array([value is not None for value in self.typed.values])
        return int(has_value[self.codes].sum())

    @property
    def has_gaps(self) -> bool:
        return self.filled < len(self.codes)

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) == self.filled

    @functools.cached_property
    def holds_years(self) -> bool:
        if self.kind != "number" or not self.distinct or self.typed.currency or self.typed.unit:
            return False
        is_named = _NAMES_YEARS.search(self.heading) is not None
        return is_named and all(_YEARS[0] <= float(it) <= _YEARS[1] for it in self.distinct)

    @functools.cached_property
    def doubts(self) -> list[str]:
        """Why a result that rests on this column may be wrong."""
        doubts = [self.guess] if self.guess else []
        if self.typed.ambiguity:
            remedy = "dates as 2024-03-05" if self.kind == "date" else "it with no thousands mark"
            doubts.append(
                f"The column {self.heading} can be read in two ways, and "
                f"{self.typed.ambiguity}. If that is wrong, write {remedy}."
            )
        unread = (it for it in self._used_codes() if self.typed.values[it] is None)
        strays = [code for code in unread if not is_missing(self.texts[code])]
        if strays and self.kind != "text":
            count = pluralize(int(np.isin(self.codes, strays).sum()), "cell")
            doubts.append(
                f"The column {self.heading} has {count} with no {self.kind}, such as "
                f"“{self.texts[strays[0]][:40]}”. Such cells count as empty."
            )
        return doubts

    def _used_codes(self) -> list[int]:
        used: list[int] = np.flatnonzero(np.bincount(self.codes)).tolist()
        return used


@dataclass(frozen=True, eq=False)
class RowSpans:
    """Where a table's rows stand in a document: each one's start, end and line in the table."""

    document: Document
    table: Table
    starts: Indexes
    ends: Indexes
    lines: Indexes

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: Indexes) -> "RowSpans":
        return replace(self, starts=self.starts[rows], ends=self.ends[rows], lines=self.lines[rows])


@dataclass(frozen=True, eq=False)
class TypedTable:
    """A table's rows of data, without its header, totals and notes.

    Attributes:
        name: Its name in SQL.
        columns: Its columns.
        parts: Where its rows stand. There are several if it joins files or sheets.
        totals: The labels of the rows that were left out as totals.
        doubts: Why any result from it may be wrong.
        is_unpivoted: Whether each row is one figure of a row in the document.
    """

    name: str
    columns: Sequence[TableColumn]
    parts: Sequence[RowSpans]
    totals: Sequence[str] = ()
    doubts: Sequence[str] = ()
    is_unpivoted: bool = False

    @property
    def row_count(self) -> int:
        return sum(map(len, self.parts))

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(part.document.source for part in self.parts))

    @property
    def all_doubts(self) -> list[str]:
        """Its own doubts, and those of each of its columns."""
        return [*self.doubts, *(doubt for column in self.columns for doubt in column.doubts)]

    @property
    def unit(self) -> str:
        """The words that give the unit of its figures, such as `in thousands`."""
        return self.parts[0].table.unit

    @property
    def title(self) -> str:
        """The words around it that say what it is about."""
        document, table = self.parts[0].document, self.parts[0].table
        headings = document.headings_at(table.start)[-2:] if len(self.parts) == 1 else ()
        return " ".join(filter(None, dict.fromkeys([*headings, table.caption, table.unit])))

    @property
    def has_prose(self) -> bool:
        """Whether a column holds sentences, which are to be read and not only compared."""
        samples = (it.texts[1:_SAMPLE] for it in self.columns if it.kind == "text")
        return any(" ".join(it).count(" ") > _MAX_WORDS_IN_A_FIELD * len(it) for it in samples)

    def column(self, name: str) -> TableColumn:
        return next(column for column in self.columns if column.name == name)


def label_column(
    name: str, heading: str, labels: Sequence[str], codes: NDArray[np.integer]
) -> TableColumn:
    """Make a column of texts that the table itself does not have."""
    typed = ColumnValues("text", [label or None for label in labels])
    return TableColumn(name, heading, labels, typed, codes.astype(np.int32))


def sql_name(text: str) -> str:
    """Return a name in lower case, with underscores for all but its letters and digits."""
    return re.sub(r"\W+", "_", composed(text)).strip("_").lower()
