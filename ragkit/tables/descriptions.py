"""Describe a table: to a person by its size and ranges, and to a model by its definition."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ragkit.core.text import pluralize, shorten
from ragkit.tables.display import format_value
from ragkit.tables.engine import define_table, quote_value
from ragkit.tables.expressions import field
from ragkit.tables.provenance import describe_source
from ragkit.tables.typed import TableColumn, TypedTable

_MAX_COLUMNS = 60
_MAX_LABELS = 6
_MAX_EXAMPLES = 2
_MAX_LABEL_LENGTH = 40


def describe_size(table: TypedTable) -> str:
    rows, columns = pluralize(table.row_count, "row"), pluralize(len(table.columns), "column")
    return f"{describe_source(table)} has {rows} and {columns}"


def summarize_table(table: TypedTable) -> str:
    """Return a table's size, and a line for each column with the range of its values."""
    lines = [f"- {it.heading}: {describe_values(it)}" for it in table.columns[:_MAX_COLUMNS]]
    more = len(table.columns) - len(lines)
    unit = f" ({table.unit})" if table.unit else ""
    return "\n".join(
        [f"{describe_size(table)}{unit}.", *lines, *[f"… and {more} more"] * (more > 0)]
    )


def describe_values(column: TableColumn) -> str:
    """Return a column's lowest and highest values, or its most common texts."""
    values, empty = column.distinct, len(column.codes) - column.filled
    if not values:
        return "empty"
    if column.kind == "text":
        text = _describe_labels(column)
    else:
        ends = [format_value(end(values), field(column)) for end in (min, max)]
        text = " to ".join(dict.fromkeys(ends))
        text += ", in several units or currencies" if column.unit_column else ""
    return f"{text}; {empty:,} empty" if empty else text


def define_for_a_model(
    table: TypedTable, named: Mapping[TableColumn, Sequence[str | float]] | None = None
) -> str:
    """Return a table's CREATE statement, with remarks on how its values are written.

    `named` has the cells that a question names, and then no others are shown, since a small
    model makes conditions of them.
    """

    def remark(column: TableColumn) -> str:
        is_renamed = column.name.replace("_", " ") != column.heading.lower().replace("_", " ")
        notes = [column.heading] if is_renamed else []
        if unit := column.typed.currency + column.typed.unit:
            notes.append(f"in {unit}")
        if column.unit_column:
            notes.append(f"add up only within one {column.unit_column}")
        if named and (cells := named.get(column)):
            notes.append(f"has {', '.join(map(quote_value, cells[:_MAX_LABELS]))}")
        elif column.kind == "date" or (column.kind == "text" and column.distinct and named is None):
            notes.append(_examples(column))
        return _comment(", ".join(notes))

    totals = "The rows of totals are left out." if table.totals else ""
    return define_table(table, remark) + _comment(" ".join(filter(None, [table.title, totals])))


def _describe_labels(column: TableColumn) -> str:
    count = len(column.distinct)
    if column.is_unique and count > _MAX_LABELS:
        return f"a different text in each row, such as {_label(column.distinct[0])}"
    common = Counter(filter(None, column.values())).most_common(_MAX_LABELS)
    listed = ", ".join(f"{_label(label)} ({times:,})" for label, times in common)
    return f"{listed} and {count - _MAX_LABELS:,} more" if count > _MAX_LABELS else listed


def _examples(column: TableColumn) -> str:
    is_whole = len(column.distinct) <= _MAX_LABELS and not column.is_unique
    first = column.distinct[: _MAX_LABELS if is_whole else _MAX_EXAMPLES]
    return ("" if is_whole else "such as ") + ", ".join(quote_value(_label(it)) for it in first)


def _comment(text: str) -> str:
    return f" /* {text.replace('*/', '* /')} */" if text else ""


def _label(label: object) -> str:
    return shorten(str(label), _MAX_LABEL_LENGTH)
