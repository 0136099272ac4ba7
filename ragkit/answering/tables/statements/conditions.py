"""Read a condition on a statement's figures from a question, such as `more than $5 million`."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

from ragkit.loaders.tables.numbers import SCALES, Figure, read_figure
from ragkit.retrievers.names import find_years
from ragkit.tables.planner.vocabulary import english

_COMPARISONS = {
    "at_least": operator.ge,
    "at_most": operator.le,
    "above": operator.gt,
    "below": operator.lt,
}
_NUMBER = rf"[$€£¥]?-?\d(?:[\d,.]*\d)?(?: ?(?:{'|'.join(SCALES)})\b)?"


@dataclass(frozen=True)
class Condition:
    text: str
    compare: Callable[[float, float], bool]
    bound: float
    has_scale: bool

    def holds(self, figure: Figure) -> bool:
        """Test a figure. A bound with no scale of its own is in the table's."""
        power = SCALES.get(figure.unit.partition(" ")[0], 0) if self.has_scale else 0
        return self.compare(figure.value * 10**power, self.bound)


def find_condition(question: str) -> Condition | None:
    for role, compare in _COMPARISONS.items():
        phrases = "|".join(re.escape(it) for it, roles in english().roles.items() if role in roles)
        found = re.search(rf"(?<!\w)(?:{phrases})(?: than)? ?({_NUMBER})", question, re.I)
        if found and not find_years(found[1]) and (bound := read_figure(found[1])):
            return Condition(found[0], compare, bound.value, found[1][-1].isalpha())
    return None
