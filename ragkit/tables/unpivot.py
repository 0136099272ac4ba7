"""Turn a table with a column for each period into one with a row for each figure."""

from dataclasses import replace

import numpy as np

from ragkit.core.text import unique_name
from ragkit.loaders.tables.columns import type_column
from ragkit.tables.planner.periods import read_period
from ragkit.tables.planner.vocabulary import english
from ragkit.tables.typed import TableColumn, TypedTable, label_column
from ragkit.tables.unions import stack_columns

_UNITS = {1: "Month", 3: "Quarter", 12: "Year"}
_MAX_FIGURES = 1_000_000


def unpivot(table: TypedTable) -> TypedTable | None:
    """Return a table's labels with a period and an amount, if its figures stand under periods."""
    lengths = {it: months for it in table.columns if (months := _months_under(it))}
    months = min(lengths.values(), default=0)  # A year beside months is their total.
    periods = [column for column in lengths if lengths[column] == months]
    labels = [column for column in table.columns if column.kind != "number"]
    is_alike = len({(it.typed.currency, it.typed.unit, it.unit_column) for it in periods}) == 1
    if (
        len(periods) < 2
        or months not in _UNITS
        or not (labels and is_alike and len(table.parts) == 1)
    ):
        return None
    if len(periods) * table.row_count > _MAX_FIGURES:
        return None
    rows = np.tile(np.arange(table.row_count), len(periods))
    taken, unit, headings = (
        {it.name for it in labels},
        _UNITS[months],
        [it.heading for it in periods],
    )
    period = label_column(
        unique_name(unit.lower(), taken),
        unit,
        headings,
        np.repeat(np.arange(len(periods)), table.row_count),
    )
    if all(map(str.isdigit, headings)):
        period = replace(period, typed=type_column(headings))
    amount = replace(stack_columns(periods), name=unique_name("amount", taken), heading="Amount")
    return replace(
        table,
        name=f"{table.name}_by_{unit.lower()}",
        columns=[*(replace(it, codes=it.codes[rows]) for it in labels), period, amount],
        parts=[table.parts[0].take(rows)],
        is_unpivoted=True,
    )


def _months_under(column: TableColumn) -> int:
    """Return the length of the period that is the whole heading of a column of figures, or 0."""
    period = read_period(column.heading, english()) if column.kind == "number" else None
    if period is None or period.doubt or not period.is_whole_months:
        return 0
    return 12 * (period.last.year - period.first.year) + period.last.month - period.first.month + 1
