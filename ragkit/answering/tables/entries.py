"""Read a table as entries: each cell, with the labels of its row, its section and its column."""

import functools
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from ragkit.answering.question import label_terms
from ragkit.answering.tables.figures import PERCENT, Figure, Unit, find_unit, read_figure
from ragkit.core.cells import Cell, read_grid
from ragkit.core.documents import Document, Table
from ragkit.loaders.tables.grid import is_amount
from ragkit.retrievers.names import find_years

_MAX_HEADER_ROWS = 5
_SAMPLE_ROWS = 200
_NEARBY_CHARACTERS = 400
_TOTAL = re.compile(r"\W*(grand |sub-?)?totals?\b|\W*(consolidated|sum|overall)\W*$", re.I)
_PER_ITEM = re.compile(
    r"per (\w+ ){0,2}(share|unit)|\beps\b|\bprice\b|(in |\()years\b|\bnumber\b", re.I
)
_IN_PERCENT = re.compile(r"%|\bper ?cent", re.I)
_MARKDOWN_ESCAPE = re.compile(r"\\(?=[^\w\s])")
_PARENTHESES = re.compile(r"\([^()]*\)")


@dataclass(frozen=True)
class Column:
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
    """This is a row of data, under the header and the section's label that hold for it."""

    cells: Sequence[Cell]
    columns: Sequence[Column]
    section: str
    ends_section: bool

    @functools.cached_property
    def labels(self) -> dict[int, str]:
        """These are its cells that are words, by column. A row of sums with none is a total."""
        labels = {
            cell.column: plain_text(cell)
            for cell in self.cells
            if cell.text and (cell.column == 0 or not self.columns[cell.column].holds_figures)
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
    """An entry is one cell of data."""

    row: Row
    index: int

    @property
    def cell(self) -> Cell:
        return self.row.cells[self.index]

    @property
    def column(self) -> Column:
        return self.row.columns[self.index]

    @property
    def figure(self) -> Figure | None:
        return read_figure(self.cell.text)

    @property
    def years(self) -> list[int]:
        return self.column.years or self.row.years

    @property
    def description(self) -> str:
        """This names the entry, as in `Net sales, 2022`."""
        column = str(self.column.years[0]) if len(self.column.years) == 1 else ""
        own = (
            self.column.names[-1]
            if self.column.names and not find_years(self.column.names[-1])
            else ""
        )
        is_unit = not label_terms(_PARENTHESES.sub("", own)) or "000" in own
        return ", ".join(filter(None, [self.row.name, "" if is_unit else own, column]))


class DataTable:
    """This is a table, or `only` some of its rows, ready for questions.

    Attributes:
        rows: Its rows of data, without the header and the labels of sections.
        title: The words around it that say what it is about.
    """

    def __init__(
        self, document: Document, table: Table, only: Container[int] | None = None
    ) -> None:
        grid = read_grid(document.text, table.start, table.end, only)
        top = _count_header_rows(grid, table.header_rows)
        self.rows = list(_read_rows(grid, top))
        corner = " ".join(row[0].text for row in grid[:top])
        before = document.text[max(table.start - _NEARBY_CHARACTERS, 0) : table.start]
        headings = document.headings_at(table.start)[-2:]
        self.title = "\n".join([*headings, table.name, table.caption, corner])
        self.nearby_text = before
        self.span = table.start, table.end
        self._unit_statements = [table.unit, corner, *_PARENTHESES.findall(before)]

    @functools.cached_property
    def years(self) -> list[int]:
        """These are the years of its columns or rows, in the table's order."""
        found = (
            year
            for row in self.rows[:_SAMPLE_ROWS]
            for column in row.columns
            for year in column.years
        )
        return list(dict.fromkeys(found)) or list(
            dict.fromkeys(y for row in self.rows for y in row.years)
        )

    def unit_of(self, entry: Entry) -> Unit:
        figure, labels = entry.figure or Figure(0), f"{entry.row.name} {entry.column.name}"
        if not (figure.unit or figure.currency) and _IN_PERCENT.search(labels):
            return PERCENT
        # A statement has its sign only in the first row of each part.
        above = [
            row
            for row in self.rows[:_SAMPLE_ROWS]
            if row.cells[0].row < entry.cell.row and row.section == entry.row.section
        ]
        first = read_figure(above[0].cells[entry.index].text) if above else None
        if (
            first
            and first.unit == "%"
            and not (figure.unit or figure.currency)
            and abs(figure.value) <= 100
        ):
            return PERCENT
        own = [entry.row.name, entry.column.name, entry.row.section]
        is_per_item = _PER_ITEM.search(f"{labels} {entry.row.section}") and "except" not in labels
        return find_unit(
            figure,
            first.currency if first else "",
            [] if is_per_item else own + self._unit_statements,
        )


def _count_header_rows(grid: Sequence[Sequence[Cell]], marked: int) -> int:
    """Count the header's rows. Markdown marks only one, and people put the others below it."""
    count = marked
    while 0 < count < min(_MAX_HEADER_ROWS, len(grid) - 1) and _names_columns(grid, count):
        count += 1
    return count


def _names_columns(grid: Sequence[Sequence[Cell]], number: int) -> bool:
    """Tell whether a row has words or years over columns of figures, and no figure itself."""
    values = [cell for cell in grid[number][1:] if cell.text]
    if not values or any(
        is_amount(cell.text) or len(cell.text.strip("$ ")) < 2 > len(values) for cell in values
    ):
        return False
    if all(
        read_figure(cell.text) and not find_years(cell.text) and "000" not in cell.text
        for cell in values
    ):
        return False
    below = grid[number + 1 : number + 1 + _MAX_HEADER_ROWS]
    over_figures = [it for it in values if any(is_amount(row[it.column].text) for row in below)]
    return 2 * len(over_figures) > len(values)


def _read_rows(grid: Sequence[Sequence[Cell]], top: int) -> Iterator[Row]:
    header, section = list(grid[:top]), ""
    sample = grid[top : top + _SAMPLE_ROWS]
    columns = _read_columns(header, sample, len(grid[0]))
    for number in range(top, len(grid)):
        cells = grid[number]
        if not any(cell.text for cell in cells[1:]):
            section = plain_text(cells[0])
        elif (
            any(find_years(cell.text) for cell in cells[1:])
            and columns[-1].years
            and _names_columns(grid, number)
        ):
            columns = _read_columns([*header[:-1], cells], sample, len(cells))  # another period
            section = plain_text(cells[0])
        else:
            is_last = number + 1 == len(grid) or not any(it.text for it in grid[number + 1][1:])
            yield (row := Row(cells, columns, section, is_last or not cells[0].text))
            if (
                row.is_total
                and not is_last
                and set(label_terms(section)) & set(label_terms(row.name))
            ):
                section = ""


def _read_columns(
    header: Sequence[Sequence[Cell]], body: Sequence[Sequence[Cell]], width: int
) -> list[Column]:
    levels = [
        _spread([plain_text(cell) for cell in row], number == len(header) - 1)
        for number, row in enumerate(header)
    ]
    columns = []
    for index in range(width):
        filled = [row[index].text for row in body if row[index].text]
        figures = sum(
            bool(read_figure(text)) and (is_amount(text) or not find_years(text)) for text in filled
        )
        names = tuple(dict.fromkeys(filter(None, (level[index] for level in levels))))
        columns.append(Column(names, 2 * figures > len(filled)))
    return columns


def _spread(names: list[str], is_lowest: bool) -> list[str]:
    """Give each column of a group the name that stands over only one of them."""
    filled = [index for index, name in enumerate(names) if index and name]
    width = len(names) - 1
    if not filled or len(filled) == width or (is_lowest and len(filled) > 1):
        return names
    size = width // len(filled)
    if width % len(filled) == 0 and all((at - 1) // size == n for n, at in enumerate(filled)):
        return [names[0], *(names[filled[index // size]] for index in range(width))]
    if len({names[index] for index in filled}) < len(filled):  # The loader has repeated them.
        return names
    before = [max((at for at in filled if at <= index), default=0) for index in range(len(names))]
    return [names[at] if at or not index else "" for index, at in enumerate(before)]


def plain_text(cell: Cell) -> str:
    """Return a cell's text without Markdown's escapes and emphasis."""
    return _MARKDOWN_ESCAPE.sub("", cell.text).replace("**", "")
