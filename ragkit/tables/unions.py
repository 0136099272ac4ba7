"""Join files or sheets that have the same columns into one table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, combinations

import numpy as np

from ragkit.core.text import unique_name
from ragkit.loaders.tables.columns import ColumnValues
from ragkit.loaders.tables.dates import month_number
from ragkit.tables.typed import RowSpans, TableColumn, TypedTable, label_column

UNION_PREFIX = "all_"

_NUMBERED_TIME = re.compile(r"(?:19|20)\d\d\d*|0\d|1[0-2]|(?:q|h|w|wk|week ?|fy)\d+")
_ROWS_COMPARED = 10
_MAX_PARTS_COMPARED = 12


def stack(parts: Sequence[TypedTable]) -> TypedTable:
    """Put tables below one another, with a last column that tells where each row is from."""
    taken = {column.name for column in parts[0].columns}
    origins = np.repeat(np.arange(len(parts)), [part.row_count for part in parts])
    columns, added = [], []
    for name in (column.name for column in parts[0].columns):
        own = [part.column(name) for part in parts]
        column, units = stack_columns(own), [it.typed.currency + it.typed.unit for it in own]
        if len(set(units) - {""}) > 1:
            unit_name = unique_name(f"{name}_unit", taken)
            added.append(label_column(unit_name, f"{column.heading} unit", units, origins))
            typed = replace(column.typed, currency="", unit="")
            column = replace(column, typed=typed, unit_column=unit_name)
        columns.append(column)
    is_one_file = len({part.sources[0] for part in parts}) == 1
    heading, labels = "Sheet" if is_one_file else "File", [_label(it, is_one_file) for it in parts]
    added.append(label_column(unique_name(heading.lower(), taken), heading, labels, origins))
    words = [part.name.split("_") for part in parts]
    shared = [word for word in words[0] if all(word in others for others in words)]
    return TypedTable(
        UNION_PREFIX + ("_".join(shared) if any(map(str.isalpha, shared)) else parts[0].name),
        columns + added,
        [part.parts[0] for part in parts],
        [label for part in parts for label in part.totals],
        [doubt for part in parts for doubt in part.doubts],
    )


def is_a_series(union: TypedTable) -> bool:
    """Tell whether the names of a union's parts differ only by a time, as monthly files do."""

    def timeless(label: str) -> tuple[str, ...]:
        words = re.findall(
            r"[^\W\d_]+|\d+", re.sub(r"(?<![a-z])(q|h|wk?|week ?|fy)\d+", "", label.lower())
        )
        return tuple(it for it in words if not (_NUMBERED_TIME.fullmatch(it) or month_number(it)))

    return len(set(map(timeless, union.columns[-1].texts))) == 1


def has_overlapping_parts(union: TypedTable) -> bool:
    """Tell whether one part has most of another's rows, as a later version of a file does."""

    def is_within(part: RowSpans, other: RowSpans) -> bool:
        spans = zip(part.starts[:_ROWS_COMPARED], part.ends[:_ROWS_COMPARED], strict=True)
        lines = [part.document.text[start:end] for start, end in spans]
        text, end = other.document.text, other.table.end
        return 2 * sum(text.find(f"\n{it}", other.table.start, end) >= 0 for it in lines) > len(
            lines
        )

    pairs = combinations(union.parts[:_MAX_PARTS_COMPARED], 2)
    return not is_a_series(union) and any(is_within(*pair) for pair in pairs)


def stack_columns(columns: Sequence[TableColumn]) -> TableColumn:
    """Put columns below one another. If their kinds differ, they are texts."""
    filled = [column for column in columns if column.filled] or columns
    first, texts = filled[0].typed, [text for column in columns for text in column.texts]
    offsets = accumulate((len(column.texts) for column in columns), initial=0)
    codes = np.concatenate([it.codes + at for it, at in zip(columns, offsets, strict=False)])
    if any(column.kind != first.kind for column in filled):
        typed = ColumnValues("text", [text or None for text in texts])
    else:
        typed = replace(
            first,
            values=[value for column in columns for value in column.typed.values],
            places=max(column.typed.places for column in columns),
            ambiguity=max(column.typed.ambiguity for column in columns),
        )
    guess = max(column.guess for column in columns)
    return replace(filled[0], texts=texts, typed=typed, codes=codes, guess=guess)


def _label(table: TypedTable, is_one_file: bool) -> str:
    document, span = table.parts[0].document, table.parts[0].table
    if is_one_file:
        has_own_sheet = [it.name for it in document.tables].count(span.name) == 1
        return span.name if has_own_sheet and span.name else span.caption or table.name
    return f"{document.source}, {span.name}" if len(document.tables) > 1 else document.source
