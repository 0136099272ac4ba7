"""This module prints rows of cells, in aligned columns or as CSV."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import click

from ragkit.cli import terminal
from ragkit.core.spreadsheets import cell_text, format_csv
from ragkit.core.text import printable

_Row = Sequence[object]

_GAP = "  "
_MIN_COLUMN_WIDTH = 8  # text that is wrapped narrower than this is hard to read
_FIGURE = re.compile(r"[-−+(\s]*[$€£¥₹]?[-−+(\s]*\d[\d.,]*\)?\s?%?\)?")


def print_table(
    header: Sequence[_Row], body: Sequence[_Row], *, align_figures: bool = False
) -> None:
    """Print rows in aligned columns, wrapped to fit a terminal. In a pipe, each row is one line.

    With `align_figures`, a column that holds mostly figures is aligned on the right.
    """
    rows = [[_format_cell(cell) for cell in row] for row in (*header, *body)]
    widths = _fit_columns(rows)
    on_right = [
        align_figures and number > 0 and _is_mostly_figures(column[len(header) :])
        for number, column in enumerate(zip(*rows, strict=True))
    ]
    for number, row in enumerate(rows):
        for line in _lay_out_row(row, widths, on_right):
            terminal.echo(line, bold=number < len(header))


def _is_mostly_figures(cells: Sequence[str]) -> bool:
    return 2 * len(list(filter(_FIGURE.fullmatch, cells))) > len(list(filter(None, cells)))


def print_csv(rows: Iterable[Iterable[object]]) -> None:
    """Print rows as CSV in UTF-8, with an apostrophe before text that would run as a formula."""
    click.echo(format_csv(rows).encode(errors="replace"), nl=False)


def _fit_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    """Return the columns' widths. In a terminal, the widest are narrowed until the table fits."""
    import wcwidth

    widths = [max(map(wcwidth.width, column)) for column in zip(*rows, strict=True)]
    room = shutil.get_terminal_size().columns - len(_GAP) * (len(widths) - 1)
    while sys.stdout.isatty() and sum(widths) > room and max(widths) > _MIN_COLUMN_WIDTH:
        widths[widths.index(max(widths))] -= 1
    return widths


def _lay_out_row(
    row: Sequence[str], widths: Sequence[int], on_right: Sequence[bool]
) -> Iterator[str]:
    """Yield the lines of one row, with each cell wrapped and padded to its column's width."""
    import wcwidth

    wrapped = [
        wcwidth.wrap(cell, width) if wcwidth.width(cell) > width else [cell]
        for cell, width in zip(row, widths, strict=True)
    ]
    for parts in zip_longest(*wrapped, fillvalue=""):
        padded = (
            wcwidth.rjust(part, width) if right else wcwidth.ljust(part, width)
            for part, width, right in zip(parts, widths, on_right, strict=True)
        )
        yield _GAP.join(padded).rstrip()


def _format_cell(cell: object) -> str:
    """Return a cell on one line, exactly as it will be printed, so that it can be measured."""
    return printable(" ".join(cell_text(cell).split()))
