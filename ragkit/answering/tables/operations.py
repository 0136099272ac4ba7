"""These are the calculations that can be run on a table's entries. Each shows how it is done."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.answering.tables.entries import Entry
from ragkit.answering.tables.figures import PERCENT, Unit, format_operand
from ragkit.core.answers import AnswerKind

_MAX_OPERANDS_SHOWN = 12


@dataclass(frozen=True)
class Result:
    """A result has its text, and the entries that it rests on."""

    kind: AnswerKind
    text: str
    operands: Sequence[Entry]
    calculation: str | None = None


def calculate(operation: str, operands: Sequence[Entry], unit: Unit) -> Result | None:
    """Run an operation, or return None if these operands do not allow it.

    The second operand of a change is the one that it starts from.
    """
    values = [entry.figure.value for entry in operands if entry.figure]
    if len(values) < max(len(operands), 2):
        return None
    shown = list(map(format_operand, values))
    total = " + ".join(shown)
    if len(values) > _MAX_OPERANDS_SHOWN:
        total = f"{' + '.join(shown[:3])} + … + {shown[-1]}"
    (first, second, *_), (a, b, *_) = values, shown
    if operation == "sum":
        text, calculation = unit.format(sum(values)), total
    elif operation == "mean":
        text, calculation = unit.format(sum(values) / len(values)), f"({total}) / {len(values)}"
    elif operation == "change" or (operation == "percent-change" and unit == PERCENT):
        points = Unit("", " percentage points") if unit == PERCENT else unit
        text, calculation = points.format(first - second), f"{a} - {b}"
    elif not second:
        return None
    elif operation == "percent-change":
        text, calculation = (
            PERCENT.format(round(100 * (first - second) / second, 2)),
            f"({a} - {b}) / {b}",
        )
    elif operation == "share":
        text, calculation = PERCENT.format(100 * first / second), f"{a} / {b}"
    else:
        text, calculation = Unit().format(first / second), f"{a} / {b}"
    return Result("computed", f"{text} ({describe(operands)})", operands, calculation)


def describe(operands: Sequence[Entry]) -> str:
    """Name the operands briefly, as in `West: 2024, 2023`."""
    if len(operands) > 4:
        return f"{operands[0].column.name or operands[0].row.name}, {len(operands)} values"
    parts = [entry.description.split(", ") for entry in operands]
    shared = [part for part in parts[0] if all(part in other for other in parts)]
    own = [" ".join(part for part in each if part not in shared) for each in parts]
    return ": ".join(filter(None, [", ".join(shared), " and ".join(filter(None, own))]))
