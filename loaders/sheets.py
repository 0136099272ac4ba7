"""What CSV files and workbooks share: numbered rows, the search for a header, and their layout."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ragkit.loaders.builder import Builder, row_text

_SAMPLE_ROWS = 50
_MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class Sheet:
    """The rows that hold something, and the number by which a spreadsheet shows each."""

    name: str
    rows: Sequence[Sequence[str]]
    numbers: Sequence[int]
    warnings: Sequence[str] = ()


def make_sheet(
    name: str, rows: Iterable[Sequence[str]], *, first: int = 1, warnings: Sequence[str] = ()
) -> Sheet:
    """Leaves out empty rows, and the empty columns to the left. `first` numbers the first row."""
    filled = {number: row for number, row in enumerate(rows, first) if any(row)}
    margin = min((next(n for n, c in enumerate(row) if c) for row in filled.values()), default=0)
    return Sheet(name, [row[margin:] for row in filled.values()], list(filled), warnings)


def header_index(rows: Sequence[Sequence[object]]) -> int:
    """Which row is the header: the first that is about as full as most. Titles stand above it."""
    counts = [sum(cell != "" for cell in row) for row in rows[:_SAMPLE_ROWS]]
    widths = Counter(count for count in counts if count > 1)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    for index, count in enumerate(counts[:_MOST_TITLE_ROWS]):
        corner = rows[index][0] if count else None
        is_label = count < usual and str(corner).endswith(":")  # as in "Printed: | 3 May"
        if not is_label and (2 * count > usual or (corner == "" and count + 1 == usual)):
            return index
    return 0


def add_sheet(builder: Builder, sheet: Sheet) -> None:
    top = header_index(sheet.rows)
    titles = (row_text([cell for cell in row if cell]) for row in sheet.rows[:top])
    builder.paragraph("\n".join(titles))
    builder.table(sheet.rows[top:], name=sheet.name, numbers=sheet.numbers[top:])
    builder.warnings += sheet.warnings
