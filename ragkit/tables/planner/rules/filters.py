"""The mentions that conditions become, which the rules for cells and for numbers both make."""

from ragkit.tables import expressions
from ragkit.tables.expressions import Expression
from ragkit.tables.planner.mentions import Mention, Reading


def make_filter(place: Mention, test: Expression, no: Mention | None, kind: str = "") -> Mention:
    """Return a condition's mention, negated if `no` is given.

    Its kind is `equal` (which negated is `unequal`), `bound`, `having` for one on groups, or
    `relative` for one that compares with another row. Any may also be `dated`, and one that is
    negated by `never` is `of_none`.
    """
    column = test.columns[0] if test.columns else None
    positive = place.becomes(f"filter {kind}", test, column=column)
    if no is None:
        return positive
    opposite = expressions.negate(test, keeps_empty=not positive.has("bound", "dated"))
    tags = f"filter {kind.replace('equal', 'unequal')} {'of_none' if no.has('never') else ''}"
    return positive.becomes(tags, opposite, parts=(positive,))


def is_asked_for(column: Mention, reading: Reading) -> bool:
    """Tell whether a column is what a question asks for, and so no part of a condition after it."""
    if reading.follows(column, "which"):
        return column.clause == reading.before(column)[-1].clause
    return column.is_attached and reading.follows(column, "count", "each", "per", "distinct")
