"""A column of cells gets the type that SQL needs, with a remark where that is in doubt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_NO_VALUE = {"na", "n/a", "#n/a", "null", "nan", "-"}  # only among numbers: NA is also Namibia
_AMOUNT = re.compile(
    r"(?P<open>\()?(?P<sign>[-+−]?)(?P<before>[$€£¥]?) ?(?P<late>-?)"
    r"(?P<digits>[\d.,]+(?:[ \xa0\u202f']\d{3}[\d.,]*)*(?:[eE][-+]?\d+)?)"
    r"\s?(?P<after>[%€]?)(?(open)\))"
)
_DECIMAL_POINT_NUMBER = re.compile(
    r"(0|[1-9]\d{0,14}|[1-9]\d{0,2}(,\d{3})+|(?=\.))(\.\d+)?([eE][-+]\d+)?"
)
_SWAP_SEPARATORS = str.maketrans(".,", ",.")


@dataclass(frozen=True)
class Column:
    """This is a column's SQL type and values."""

    type: str
    values: Sequence[Any]
    remark: str = ""
    ambiguity: str = ""  # how numbers that can be read two ways were read


def infer_column(cells: Sequence[Any], *, decimal_comma: bool, is_certain: bool) -> Column:
    """Make a column numeric if all its values are numbers in one unit and one notation."""
    blank = [cell == "" or str(cell).lower() in _NO_VALUE for cell in cells]
    given = [cell for cell, is_blank in zip(cells, blank, strict=True) if not is_blank]
    notations = [decimal_comma] if is_certain else [decimal_comma, not decimal_comma]
    if not (candidates := list(filter(None, (_parse_column(given, comma) for comma in notations)))):
        numeric = sum(bool(re.search(r"\d[.,]\d|^\W?[1-9]\d*\W?$", str(cell))) for cell in given)
        remark = "some values are not plain numbers: clean them before arithmetic"
        texts = [None if cell == "" else str(cell) for cell in cells]
        return Column("TEXT", texts, remark if 2 * numeric > len(given) else "")
    (numbers, unit), (others, _) = candidates[0], candidates[-1]
    pairs = zip(given, numbers, others, strict=True)
    ambiguity = next((f"{cell} was read as {a:g}" for cell, a, b in pairs if a != b), "")
    rest = iter(numbers)
    values = [None if is_blank else next(rest) for is_blank in blank]
    return Column("REAL", values, f"in {unit}" if unit else "", ambiguity)


def _parse_column(cells: Sequence[Any], decimal_comma: bool) -> tuple[list[float], str] | None:
    amounts = [amount for cell in cells if (amount := _parse_amount(cell, decimal_comma))]
    units = {unit for number, unit in amounts if unit or (number and "%" in str(cells[0]))}
    if not cells or len(amounts) < len(cells) or len(units) > 1:
        return None
    return [number for number, _ in amounts], "".join(units)


def _parse_amount(cell: Any, decimal_comma: bool) -> tuple[float, str] | None:
    if not isinstance(cell, str):
        return cell, ""
    if not (found := _AMOUNT.fullmatch(cell)):
        return None
    digits = found["digits"].translate(_SWAP_SEPARATORS) if decimal_comma else found["digits"]
    digits = re.sub("[ \xa0\u202f']", ",", digits)
    if not _DECIMAL_POINT_NUMBER.fullmatch(digits):
        return None
    negative = found["open"] or found["late"] or found["sign"] in ("-", "−")
    number = float(digits.replace(",", ""))
    return -number if negative else number, found["before"] + found["after"]
