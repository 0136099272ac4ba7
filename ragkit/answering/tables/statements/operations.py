"""The calculations that can be run on a statement's entries. Each shows how it is done."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.answering.tables.statements.entries import Entry
from ragkit.core.answers import AnswerKind
from ragkit.loaders.tables.numbers import Figure
from ragkit.tables.display import format_figure, needed_places

_MAX_OPERANDS_SHOWN = 12
_PERCENT = Figure(0, unit="%")
_NO_PERCENTAGE = "A change from a negative figure to a positive one has no percentage."
_NO_BASE = "A change from zero has no percentage."


@dataclass(frozen=True)
class Result:
    """A result's text, the entries that it rests on, and why it may mislead."""

    kind: AnswerKind
    text: str
    operands: Sequence[Entry]
    calculation: str | None = None
    doubts: Sequence[str] = ()


def calculate(operation: str, operands: Sequence[Entry], unit: Figure) -> Result | None:
    """Run an operation, or return None if these operands do not allow it.

    The second operand of a change is the one that it starts from. `unit` has their currency.
    """
    figures = [figure for entry in operands if (figure := entry.figure)]
    if len(figures) < max(len(operands), 2):
        return None
    values = [figure.value for figure in figures]
    shown = [f"({value:.15g})" if value < 0 else f"{value:.15g}" for value in values]
    total = " + ".join(shown if len(shown) <= _MAX_OPERANDS_SHOWN else [*shown[:3], "…", shown[-1]])
    (first, second, *_), (a, b, *_) = values, shown
    unit = unit._replace(places=2 * all(figure.places == 2 for figure in figures))
    doubts = ["A dash was taken for zero."] * any(entry.is_dash for entry in operands)
    if len({figure.currency for figure in figures} - {""}) > 1:
        return None
    if operation == "percent-change" and unit.unit != "%" and (second < 0 < first or not second):
        operation, doubts = "change", [*doubts, _NO_PERCENTAGE if second else _NO_BASE]
    if operation == "sum":
        value, calculation = sum(values), total
    elif operation == "mean":
        value, calculation = sum(values) / len(values), f"({total}) / {len(values)}"
    elif operation == "change" or (operation == "percent-change" and unit.unit == "%"):
        value, calculation = first - second, f"{a} - {b}"
        unit = Figure(0, unit="percentage points") if unit.unit == "%" else unit
    elif not second:
        return None
    elif operation == "percent-change":
        value, calculation, unit = 100 * (first - second) / second, f"({a} - {b}) / {b}", _PERCENT
    elif operation == "share":
        value, calculation, unit = 100 * first / second, f"{a} / {b}", _PERCENT
    else:
        value, calculation, unit = first / second, f"{a} / {b}", Figure(0)
    text = f"{format_like(round(value, 10), unit)} ({describe(operands)})"
    return Result("computed", text, operands, calculation, doubts)


def format_like(value: float, unit: Figure) -> str:
    """Write a value with the currency and the unit of a figure."""
    return format_figure(unit._replace(value=value, places=needed_places(value, unit.places)))


def describe(operands: Sequence[Entry]) -> str:
    """Name the operands briefly, as in `West: 2024, 2023`."""
    if len(operands) > 4:
        return f"{operands[0].column.name or operands[0].row.name}, {len(operands)} values"
    parts = [entry.description.split(", ") for entry in operands]
    shared = [part for part in parts[0] if all(part in other for other in parts)]
    own = [" ".join(part for part in each if part not in shared) for each in parts]
    return ": ".join(filter(None, [", ".join(shared), " and ".join(filter(None, own))]))
