"""The rules that turn cells into conditions on rows, and that join conditions."""

from dataclasses import replace

from ragkit.tables import expressions
from ragkit.tables.expressions import Expression
from ragkit.tables.planner.mentions import Mention, Reading, Rewritten, rule
from ragkit.tables.planner.rules import bounds
from ragkit.tables.planner.rules.bounds import COMPARISONS, SIGNS
from ragkit.tables.planner.rules.filters import is_asked_for, make_filter

_NAMED_BESIDE_ITS_CELL = 0.4  # This makes a reading likelier.


def find_conditions(reading: Reading) -> None:
    """Rewrite a reading so that each of its conditions is one mention, tagged `filter`."""
    reading.apply(bounds.limit_after, bounds.limit_before, bounds.shared_year, bounds.between)
    reading.apply(bounds.bound_on_count, bounds.bound_on_total, bounds.bound, bounds.signed)
    reading.apply(_text_in_column, _cell, bounds.period, bounds.equal, bounds.another_number)
    reading.apply(_absent_cell, _versus_all, _versus_row, _versus_column, _neighbour, _empty)
    reading.apply(_choice, _negated, _either)


@rule(
    "no:not? place:contains|starts|ends contains? text:quotation|cell|unknown|unplaced",
    "no:not? text:quotation|cell refers column:label",
)
def _text_in_column(
    reading: Reading,
    no: Mention | None,
    place: Mention | None,
    text: Mention,
    column: Mention | None,
) -> Rewritten:
    """Read `whose name contains X`, or `with X in their name`."""
    labels = [
        it for it in reading.before(text) if it.has("label") and it.column in reading.profile.cells
    ]
    named = column or (labels[-1] if labels else None)
    found = named.column if named else text.column
    operation = place.operation if place else "contains"
    if found not in reading.profile.cells or found is None:
        return None
    if (
        text.has("cell")
        and operation == "contains"
        and (found is not text.column or not (named or text.has("partial")))
    ):
        return None
    if text.doubt in reading.doubts:
        reading.doubts.remove(text.doubt)
    if (
        named
        and not column
        and not is_asked_for(named, reading)
        and len(reading.all("column", "count", "subject")) > 1
    ):
        reading.use_up(named)
    reading.cost -= 2 * _NAMED_BESIDE_ITS_CELL
    return make_filter(
        text, expressions.has_text(expressions.field(found), text.text, operation), no
    )


@rule("before:column|subject? no:not|without? equals? cell:cell after:column?")
def _cell(
    reading: Reading,
    before: Mention | None,
    no: Mention | None,
    cell: Mention,
    after: Mention | None,
) -> Rewritten:
    """Read `Paid`, `whose status is not Paid` or `the North region`."""
    if any(it and it.column is not cell.column for it in (before, after)):
        return None
    if (before and is_asked_for(before, reading)) or (after and not after.is_attached):
        return None
    if (
        before
        and not cell.is_attached
        and cell.clause == before.clause
        and len(reading.all("column")) == 1
    ):
        return None  # as in `the customers in Alder's region`
    if no and cell.has("negated"):
        return None
    reading.cost -= _NAMED_BESIDE_ITS_CELL * bool(before or after)
    if cell.has("partial") and cell.is_attached and reading.follows(cell, "which"):
        reading.cost += 1  # There it is rather the noun for the rows.
    test = expressions.is_among(expressions.field(cell.own_column), cell.cells)
    return make_filter(cell, test, cell if cell.has("negated") else no, "equal")


@rule("column:label no:not? text:quotation", "text:quotation column:label")
def _absent_cell(reading: Reading, column: Mention, no: Mention | None, text: Mention) -> Rewritten:
    """Read a text in quotes that no cell has."""
    if column.column not in reading.profile.cells:
        return None
    reading.guess(f"No {column.value.words} is “{text.text}”.", 0.5)
    return make_filter(text, expressions.compare(column.value, "=", text.text), no, "equal")


@rule("before:measure? sign:above|below own:measure? total:mean|median after:measure?")
def _versus_all(
    reading: Reading,
    before: Mention | None,
    sign: Mention,
    own: Mention | None,
    total: Mention,
    after: Mention | None,
) -> Rewritten:
    """Read `a salary above the average`."""
    named = {it.column for it in (before, sign, own, after) if it and it.column}
    has_than = any(it.has("than") and it.start < total.start for it in reading.after(sign))
    is_comparative = sign.column or sign.text.lower() in reading.profile.vocabulary.comparatives
    if (
        len(named) != 1
        or not named <= {*reading.profile.measures}
        or (is_comparative and not has_than)
    ):
        return None
    if reading.all("filter", "each", "per"):
        reading.guess(f"“{total.text}” was taken to be that of all rows.")
    field = expressions.field(named.pop())
    whole = expressions.subquery(
        expressions.aggregate(total.operation, field), reading.profile.name
    )
    return make_filter(
        sign, expressions.compare(field, SIGNS[sign.operation], whole), None, "bound"
    )


@rule(
    "sign:above|below|same count? column:column? subject? than row:equal",
    "column:measure sign:above|below|same than row:equal",
)
def _versus_row(reading: Reading, sign: Mention, column: Mention | None, row: Mention) -> Rewritten:
    """Read `more points than Ann`, or `the same team as Ann`."""
    compared = (column or sign).column
    is_one_row = len(row.cells) == 1 and row.own_column.values().count(row.cells[0]) == 1
    if not (compared and is_one_row) or (compared.kind == "text" and not sign.has("same")):
        return None
    field = expressions.field(compared)
    other = expressions.subquery(field, reading.profile.name, row.value)
    test = expressions.compare(field, SIGNS.get(sign.operation, "="), other)
    if sign.has("same"):
        test = expressions.all_of([test, expressions.negate(row.value, keeps_empty=True)])
    return sign.becomes("filter relative", test, column=row.column)


@rule("first:measure sign:above|below|at_least|at_most refers? second:measure")
def _versus_column(reading: Reading, first: Mention, sign: Mention, second: Mention) -> Rewritten:
    """Read `stock below the reorder level`."""
    if first.column is second.column:
        return None
    return make_filter(
        sign, expressions.compare(first.value, SIGNS[sign.operation], second.value), None
    )


@rule("sign:after|before row:equal")
def _neighbour(reading: Reading, sign: Mention, row: Mention) -> Rewritten:
    """Read `the player after Ann`."""
    if row.column not in reading.profile.cells:
        return None
    sql = "MAX(_rowid_) + 1" if sign.has("after") else "MIN(_rowid_) - 1"
    place = expressions.subquery(
        Expression(sql, f"one {sign.operation} the row"), reading.profile.name, row.value
    )
    reading.guess(f"“{sign.text}” was taken to mean the next row in that direction.")
    return row.becomes(
        "filter relative", expressions.compare(expressions.ROW_NUMBER, "=", place), cells=()
    )


@rule("no:not? gap:empty|without column:column", "column:column no:not? gap:empty")
def _empty(reading: Reading, no: Mention | None, gap: Mention, column: Mention) -> Rewritten:
    """Read `with no end date`, or `where the price is missing`."""
    found = column.own_column
    test = expressions.is_empty(expressions.field(found))
    if gap.has("without") and column.has("measure"):
        test = expressions.any_of([test, expressions.compare(column.value, "=", 0)])
    elif gap.has("without") and not found.has_gaps:
        return None  # What no row lacks is rather missing from the table.
    return make_filter(gap, test, no)


@rule(
    "first:equal|unequal subject? comma? joint:and|or|comma|to|than|apart|not? second:equal|unequal"
)
def _choice(reading: Reading, first: Mention, joint: Mention | None, second: Mention) -> Rewritten:
    """Join `Alder and Birch`, of which a row can only be one."""
    if first.column is not second.column or (second.has("unequal") and first.has("equal")):
        return None
    if (
        joint is None
        and first.period
        and (first.end == second.start or not reading.all(*COMPARISONS))
    ):
        return None  # Both hold, as in `on Mondays in March`.
    if joint and joint.has("not") and first.has("equal"):
        return None
    if joint is None and second.has("equal") and not reading.all(*COMPARISONS):
        reading.guess(f"“{first.text}” and “{second.text}” were taken as a choice.", 1)
    options = (*(first.parts or [first]), *(second.parts or [second]))
    cells = tuple(dict.fromkeys(cell for option in options for cell in option.cells))
    if all(option.cells for option in options):
        test = expressions.is_among(expressions.field(first.own_column), cells)
    else:
        test = expressions.any_of([option.value for option in options])
    if first.has("unequal"):
        test = expressions.negate(test, keeps_empty=True)
    operation = joint.operation if joint else ""
    return replace(
        first, expression=test, parts=options, cells=cells, operation=operation, end=second.end
    )


@rule("no:not|without noun:subject|label|refers? test:filter")
def _negated(reading: Reading, no: Mention, noun: Mention | None, test: Mention) -> Rewritten:
    """Read `excluding the orders of Alder`."""
    if test.has("unequal", "having"):
        return None
    following = [it for it in reading.after(test)[:2] if it.has("filter")]
    if following and noun:
        reading.guess(f"“{no.text}” was taken to apply only to “{test.text}”.")
    return make_filter(test, test.value, no, " ".join(test.tags))


@rule("first:filter subject? comma? or subject? second:filter")
def _either(reading: Reading, first: Mention, second: Mention) -> Rewritten:
    if first.has("having") != second.has("having"):
        return None
    if first.has("unequal") or len(reading.all("filter")) > 2:
        reading.guess("“or” was taken to join only the two conditions next to it.")
    tags = "filter having" if first.has("having") else "filter"
    return first.becomes(tags, expressions.any_of([first.value, second.value]), parts=())
