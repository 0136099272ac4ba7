"""Read a statement as entries: each cell, with the labels of its row, section and column."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ragkit.answering.question import label_terms
from ragkit.core.cells import Cell, iter_texts, read_grid
from ragkit.core.documents import Document, Table
from ragkit.loaders.tables.columns import is_missing
from ragkit.loaders.tables.grid import Rows, is_amount
from ragkit.loaders.tables.numbers import Figure
from ragkit.retrievers.names import find_years
from ragkit.tables.display import with_stated_scale
from ragkit.tables.header import column_names, extend_header, names_columns
from ragkit.tables.reading import read_figures

_NEARBY_CHARACTERS = 400
_TOTAL = re.compile(r"\W*(grand |sub-?)?totals?\b|\W*(consolidated|sum|overall)\W*$", re.I)
_PER_ITEM = re.compile(
    r"per (\w+ ){0,2}(share|unit)|\beps\b|\bprice\b|(in |\()years\b|\bnumber\b", re.I
)
_IN_PERCENT = re.compile(r"%|\bper ?cent", re.I)
_PARENTHESES = re.compile(r"\([^()]*\)")


@dataclass(frozen=True)
class StatementColumn:
    names: tuple[str, ...]  # from the top of the header down
    holds_figures: bool

    @functools.cached_property
    def name(self) -> str:
        return " ".join(self.names)

    @functools.cached_property
    def years(self) -> list[int]:
        return next(filter(None, map(find_years, reversed(self.names))), [])


@dataclass(frozen=True, eq=False)
class Row:
    """A row of data, under the header and the section's label that hold for it."""

    cells: Sequence[Cell]
    texts: Sequence[str]
    figures: Sequence[Figure | None]
    columns: Sequence[StatementColumn]
    section: str
    ends_section: bool

    @functools.cached_property
    def labels(self) -> dict[int, str]:
        """Its cells that are words, by column. A row of sums with none is a total."""
        labels = {
            index: text
            for index, text in enumerate(self.texts)
            if text and (index == 0 or not self.columns[index].holds_figures)
        }
        return labels or ({0: "Total"} if self.ends_section else {})

    @property
    def name(self) -> str:
        return next(iter(self.labels.values()), "")

    @functools.cached_property
    def is_total(self) -> bool:
        return bool(_TOTAL.match(self.name))

    @functools.cached_property
    def years(self) -> list[int]:
        return find_years(" ".join(self.labels.values())) or find_years(self.section)


@dataclass(frozen=True)
class Entry:
    """One cell of data."""

    row: Row
    index: int

    @property
    def cell(self) -> Cell:
        return self.row.cells[self.index]

    @property
    def text(self) -> str:
        return self.row.texts[self.index]

    @property
    def column(self) -> StatementColumn:
        return self.row.columns[self.index]

    @property
    def is_dash(self) -> bool:
        return is_missing(self.text) and not set(self.text).isdisjoint("-–—−")

    @property
    def figure(self) -> Figure | None:
        """Its figure. In a statement a dash is nil."""
        return Figure(0) if self.is_dash else self.row.figures[self.index]

    @property
    def years(self) -> list[int]:
        return self.column.years or self.row.years

    @property
    def description(self) -> str:
        """Its name, as in `Net sales, 2022`."""
        names, years = self.column.names, self.column.years
        own = names[-1] if names and not find_years(names[-1]) else ""
        is_unit = not label_terms(_PARENTHESES.sub("", own)) or "000" in own
        year = str(years[0]) if len(years) == 1 else ""
        return ", ".join(filter(None, [self.row.name, "" if is_unit else own, year]))


class Statement:
    """A table whose cells are picked by their labels.

    Attributes:
        rows: Its rows of data, without the header and the labels of sections.
        title: The words around it that say what it is about.
        doubts: Why its figures may have been misread.
    """

    def __init__(self, document: Document, table: Table) -> None:
        grid = read_grid(document.text, table.start, table.end)
        lines = iter_texts(document.text, table.start, table.end)
        texts = [[*row, *[""] * (len(grid[0]) - len(row))] for _, _, row in lines]
        top = extend_header(texts, table.header_rows)
        figures, self.doubts = read_figures(texts, table)
        self.rows = list(_read_rows(grid, texts, figures, top))
        corner = " ".join(row[0] for row in texts[:top])
        earlier = max((it.end for it in document.tables if it.end <= table.start), default=0)
        before = document.text[max(table.start - _NEARBY_CHARACTERS, earlier) : table.start]
        headings = document.headings_at(table.start)[-2:]
        self.title = "\n".join([*headings, table.name, table.caption, corner])
        self.nearby_text = before
        self.span = table.start, table.end
        self._unit_statements = [table.unit, corner, *_PARENTHESES.findall(before)]

    @functools.cached_property
    def years(self) -> list[int]:
        """The years of its columns or rows, in the table's order."""
        of_columns = [year for row in self.rows for it in row.columns for year in it.years]
        return list(dict.fromkeys(of_columns or (year for it in self.rows for year in it.years)))

    def with_unit(self, entry: Entry) -> Figure:
        """Return an entry's figure, with the currency and the scale that the table gives it."""
        figure, labels = entry.figure or Figure(0), f"{entry.row.name} {entry.column.name}"
        # A statement has its sign only in the first row of each part.
        top = next(row for row in self.rows if row.section == entry.row.section)
        first = top.figures[entry.index] or Figure(0)
        if not (figure.unit or figure.currency):
            if _IN_PERCENT.search(labels) or (first.unit == "%" and abs(figure.value) <= 100):
                return figure._replace(unit="%")
            figure = figure._replace(currency=first.currency)
        is_per_item = _PER_ITEM.search(f"{labels} {entry.row.section}") and "except" not in labels
        if is_per_item or any(map(str.isalpha, entry.text.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ"))):
            return figure  # A cell such as `$2m` has its own scale.
        own = [entry.row.name, entry.column.name, entry.row.section]
        return with_stated_scale(figure, own + self._unit_statements)


def _read_rows(
    grid: Sequence[Sequence[Cell]],
    texts: Rows,
    figures: Sequence[Sequence[Figure | None]],
    top: int,
) -> Iterator[Row]:
    def holds_figures(index: int) -> bool:
        filled = [
            (t[index], f[index])
            for t, f in zip(texts[top:], figures[top:], strict=True)
            if t[index]
        ]
        amounts = [
            it
            for it, figure in filled
            if is_missing(it) or (figure and (is_amount(it) or not find_years(it)))
        ]
        return 2 * len(amounts) > len(filled)

    def read_columns(header: Rows) -> list[StatementColumn]:
        names = column_names(header, len(grid[0]))
        return [StatementColumn(it, holds_figures(index)) for index, it in enumerate(names)]

    columns, section = read_columns(texts[:top]), ""
    for number, line in enumerate(texts[top:], top):
        if not any(line[1:]):
            section = line[0]
        elif any(map(find_years, line[1:])) and columns[-1].years and names_columns(texts, number):
            columns, section = read_columns([*texts[: top - 1], line]), line[0]  # another period
        elif not line[0] and sum(it.isalpha() for it in line) > 1 and names_columns(texts, number):
            columns, section = read_columns([line]), ""  # Another table runs on below this one.
        else:
            is_last = number + 1 == len(texts) or not any(texts[number + 1][1:])
            row = Row(grid[number], line, figures[number], columns, section, is_last or not line[0])
            yield row
            is_own = set(label_terms(section)) & set(label_terms(row.name))
            if row.is_total and is_own and not is_last:
                section = ""
