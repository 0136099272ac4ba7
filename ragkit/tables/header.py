"""Find the rows that name a table's columns, and each column's names in them."""

import re
from collections.abc import Sequence

from ragkit.loaders.tables.columns import is_missing
from ragkit.loaders.tables.grid import Rows, is_amount
from ragkit.loaders.tables.numbers import read_figure

MAX_HEADER_ROWS = 5

_YEAR = re.compile(r"(?<![\d.,$])(?:19|20)\d\d(?![\d%]|[.,]\d)")


def extend_header(rows: Rows, marked: int) -> int:
    """Count the header's rows. Markdown marks only one, and people put the others below it."""
    count = marked
    while 0 < count < min(MAX_HEADER_ROWS, len(rows) - 1) and names_columns(rows, count):
        names = rows[count - 1]
        if rows[count][0] and all(names) and len(set(names)) == len(names):
            break  # Every column has its name, so this is data, such as `Rent | 2000`.
        count += 1
    return count


def names_columns(rows: Rows, number: int) -> bool:
    """Tell whether a row has words or years over columns of figures, and no figure itself."""
    values = {column: text for column, text in enumerate(rows[number]) if column and text}
    texts = values.values()
    if all(map(is_missing, texts)) or any(map(is_amount, texts)):
        return False
    if all(read_figure(it) and not _YEAR.search(it) and "000" not in it for it in texts):
        return False
    below = rows[number + 1 : number + 1 + MAX_HEADER_ROWS]
    over_figures = [column for column in values if any(is_amount(row[column]) for row in below)]
    return 2 * len(over_figures) > len(values)


def column_names(header: Rows, width: int) -> list[tuple[str, ...]]:
    """Return each column's names, from the top of the header down."""
    levels = [_spread(row, number == len(header) - 1) for number, row in enumerate(header)]
    return [
        tuple(dict.fromkeys(filter(None, (level[index] for level in levels))))
        for index in range(width)
    ]


def _spread(names: Sequence[str], is_lowest: bool) -> Sequence[str]:
    """Give each column of a group the name that stands over only one of them."""
    filled = [index for index, name in enumerate(names) if index and name]
    width = len(names) - 1
    if not filled or len(filled) == width or (is_lowest and (len(filled) > 1 or names[0])):
        return names
    size = width // len(filled)
    if width % len(filled) == 0 and all((at - 1) // size == n for n, at in enumerate(filled)):
        return [names[0], *(names[filled[index // size]] for index in range(width))]
    if len({names[index] for index in filled}) < len(filled):  # The loader has repeated them.
        return names
    before = [max((at for at in filled if at <= index), default=0) for index in range(len(names))]
    return [names[at] if at or not index else "" for index, at in enumerate(before)]
