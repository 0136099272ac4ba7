"""Read a condition on a figure from a question, such as `more than $5 million`."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

from ragkit.answering.tables.figures import Unit

_COMPARISONS = {
    operator.ge: r"at least|no less than|>=",
    operator.le: r"at most|no more than|up to|<=",
    operator.gt: r"(?:more|greater|higher|larger|bigger|longer) than|over|above|exceed\w*|>",
    operator.lt: r"(?:less|fewer|lower|smaller|cheaper|shorter) than|under|below|<",
}
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9}
_NUMBER = rf"\s*[$€£¥]?(-?\d[\d,]*(?:\.\d+)?)\s*({'|'.join(_SCALES)})?"


@dataclass(frozen=True)
class Condition:
    text: str
    compare: Callable[[float, float], bool]
    bound: float
    scale: float | None

    def holds(self, value: float, unit: Unit) -> bool:
        """Test a figure. A bound with no scale of its own is in the table's."""
        scale = next((size for name, size in _SCALES.items() if name in unit.after), None)
        if self.scale and (scale or abs(value) >= self.scale / 10):
            return self.compare(value * (scale or 1), self.bound * self.scale)
        return self.compare(value, self.bound)


def find_condition(question: str) -> Condition | None:
    for compare, words in _COMPARISONS.items():
        found = re.search(rf"(?<!\w)(?:{words}){_NUMBER}", question, re.I)
        if found and not re.fullmatch(r"(19|20)\d\d,?", found[1]):
            scale = _SCALES.get((found[2] or "").lower())
            return Condition(found[0], compare, float(found[1].replace(",", "")), scale)
    return None
