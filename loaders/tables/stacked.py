"""Split a row whose cells each hold several lines into the rows that a person sees."""

from collections.abc import Sequence

from ragkit.loaders.tables.grid import Merge, Rows, is_amount
from ragkit.loaders.tables.numbers import read_figure


def split_stacked_rows(rows: Rows, merges: Sequence[Merge]) -> tuple[list[list[str]], list[Merge]]:
    """Return rows whose cells each have one line, and the merges as they then stand.

    A row is split where a cell lists figures, and each other cell has as many lines, or one.
    Anywhere else the lines of a cell are wrapped text, and are joined.
    """
    split: list[list[str]] = []
    starts = [0]
    for row in rows:
        cells = [[" ".join(line.split()) for line in cell.rstrip().split("\n")] for cell in row]
        if _is_stacked(cells, may_be_header=not any(map(any, split))):
            height = max(map(len, cells))
            if len(cells[0]) == 1 and not is_amount(cells[0][0]):  # one label for all the lines
                cells[0] *= height
            split += (["".join(lines[n : n + 1]) for lines in cells] for n in range(height))
        else:
            split.append([" ".join(filter(None, lines)) for lines in cells])
        starts.append(len(split))
    moved = []
    for merge in merges:
        top, bottom = starts[merge.row], starts[min(merge.row + merge.rows, len(rows))]
        texts = {row[merge.column] for row in split[top:bottom] if row[merge.column :]} - {""}
        if len(texts) < 2:  # A merged cell is repeated downward, which would overwrite its lines.
            moved.append(Merge(top, merge.column, bottom - top, merge.columns))
    return split, moved


def _is_stacked(cells: Sequence[Sequence[str]], *, may_be_header: bool) -> bool:
    def is_figure(line: str) -> bool:
        return is_amount(line) or (not may_be_header and read_figure(line) is not None)

    tall = [lines for lines in cells if len(lines) > 1]
    if len(tall) < 2 or len(set(map(len, tall))) > 1:
        return False
    values = ([line for line in lines if line.strip("-–—")] for lines in tall)
    return any(len(lines) > 1 and all(map(is_figure, lines)) for lines in values)
