"""Find the rows of a table that add up others, by their sums as well as by their labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ragkit.tables.typed import TableColumn

_TOTAL = r"(?:grand |sub-? ?)?totals?|sum|summe|gesamt|totale|totaal|합계|合計|合计|总计|итого"
_ONLY_A_TOTAL = re.compile(rf"\W*(?:{_TOTAL})\W*(?:\(.*\))?", re.I)
_ONLY_A_STATISTIC = re.compile(r"\W*(?:average|avg|mean|median)\W*", re.I)
_HINTS = ("total", "sum", "all", "due", "balance", "net", "combined", "gesamt")
_MAY_BE_A_TOTAL = re.compile(rf"\b(?:{_TOTAL}|all|overall|due|balance|net|combined)\b", re.I)
_MIN_PARTS_WITHOUT_A_LABEL = 3
_MAX_CANDIDATES = 20_000
_ROUNDING = 0.501  # A total of rounded figures may be off by half a last digit for each.


@dataclass
class Totals:
    """The label of each total by its row, and a doubt for each that may be data after all."""

    labels: dict[int, str] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)


def is_total_label(text: str) -> bool:
    """Tell whether a cell says no more than `Total`, or the like."""
    return _ONLY_A_TOTAL.fullmatch(text) is not None


def find_totals(columns: Sequence[TableColumn]) -> Totals:
    """Find the totals and subtotals. `Total Energies` is none, unless it has the sum of others."""
    measures = [it for it in columns if it.kind == "number" and not it.holds_years]
    totals, count = Totals(), len(columns[0].codes)
    if count < 2:
        return totals
    sums = _Sums(measures, count)
    for row in _candidates(columns, count):
        label = _label_of(columns, row)
        parts, agreeing = sums.best_match(row, list(totals.labels)[-3:])
        is_last = row >= count - 1 - len(totals.labels) or row >= count - 2
        lacks_labels = any(it.kind != "number" and _is_only_gap(it, row) for it in columns)
        if is_total_label(label):
            is_total = agreeing > 0 or is_last or lacks_labels or sums.is_largest(row)
        elif _ONLY_A_STATISTIC.fullmatch(label):
            is_total = is_last and _is_label_unique(columns, row)
        elif _MAY_BE_A_TOTAL.search(label) or not label:
            is_total = agreeing > 0 and (parts > 1 or lacks_labels)
            is_total &= bool(label) or lacks_labels
        else:
            is_total = parts >= _MIN_PARTS_WITHOUT_A_LABEL and agreeing > 0
            is_total &= 2 * agreeing > len(measures) or lacks_labels
            if is_total and agreeing == 1 and not lacks_labels:
                totals.doubts.append(
                    f"The row “{label}” equals the sum of the others, and was left out as a total."
                )
        if is_total:
            totals.labels[row] = label or "(no label)"
            sums.leave_out(row)
    return totals


class _Sums:
    """Running sums of the columns of figures, from which the totals found so far are left out."""

    def __init__(self, measures: Sequence[TableColumn], count: int) -> None:
        self._cells: NDArray[np.float64] = np.zeros((count, len(measures)))
        for index, column in enumerate(measures):
            self._cells[:, index] = np.nan_to_num(column.numbers())
        self._running = np.vstack([np.zeros(len(measures)), self._cells.cumsum(axis=0)])
        self._last_digit = np.array([10.0 ** -min(it.typed.places, 6) for it in measures])
        self._left_out: list[int] = []

    def leave_out(self, row: int) -> None:
        self._left_out.append(row)

    def best_match(self, row: int, earlier: Sequence[int]) -> tuple[int, int]:
        """Return how many rows add up to this one, and in how many columns they do."""
        runs = [(start, row) for start in (0, *(it + 1 for it in earlier))]
        runs += [(1, len(self._cells))] if row == 0 else []
        matches = [self._match(row, *run) for run in runs]
        return max(matches, key=lambda match: match[::-1])

    def is_largest(self, row: int) -> bool:
        start = self._left_out[-1] + 1 if self._left_out else 0
        return bool((self._cells[row] >= self._cells[start : row + 1].max(axis=0)).all())

    def _match(self, row: int, start: int, end: int) -> tuple[int, int]:
        inner = self._left_out[np.searchsorted(self._left_out, start) :]
        parts = end - start - len(inner)
        total = self._running[end] - self._running[start] - self._cells[inner].sum(axis=0)
        own = self._cells[row]
        # Small whole numbers come close by chance, so only larger ones may have been rounded.
        slack = np.minimum(_ROUNDING * parts * self._last_digit, 0.002 * abs(own))
        return parts, int(((abs(total - own) <= slack) & (own != 0)).sum()) if parts > 0 else 0


def _candidates(columns: Sequence[TableColumn], count: int) -> list[int]:
    """Return the rows that may be totals: the outermost, and those with such a word or no label."""
    hinted, unlabelled = np.zeros(count, bool), np.ones(count, bool)
    for column in columns:
        if column.kind != "number":
            unlabelled &= column.codes == 0
        joined = "\n".join(column.texts).lower()
        if any(hint in joined for hint in _HINTS) or not joined.isascii():
            hinted |= np.array([bool(_MAY_BE_A_TOTAL.search(it)) for it in column.texts])[
                column.codes
            ]
    rows = np.flatnonzero(hinted | (unlabelled & ~unlabelled.all()))[-_MAX_CANDIDATES:]
    return sorted({0, *rows.tolist(), count - 2, count - 1})


def _label_of(columns: Sequence[TableColumn], row: int) -> str:
    """Return a row's cell that says `Total`, or else its first that is no number."""
    labels = [
        column.text(row)
        for column in columns
        if column.kind != "number" or column.typed.values[column.codes[row]] is None
    ]
    labels = [label for label in labels if any(map(str.isalnum, label))]
    return next(filter(is_total_label, labels[:2]), labels[0] if labels else "")


def _is_only_gap(column: TableColumn, row: int) -> bool:
    """Tell whether a row leaves a column empty that the two rows above it fill."""
    return bool(
        row and not column.codes[row] and column.codes[max(row - 3, 0) : row].sum() > 0
    ) and (2 * column.filled > len(column.codes))


def _is_label_unique(columns: Sequence[TableColumn], row: int) -> bool:
    first = next(column for column in columns if column.text(row))
    return int((first.codes == first.codes[row]).sum()) == 1
