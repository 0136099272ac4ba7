"""Plan a question that asks for aggregates, or for rows."""

from collections.abc import Sequence
from dataclasses import replace

from ragkit.tables import expressions
from ragkit.tables.expressions import ROW_COUNT, Expression
from ragkit.tables.plan import Order, Plan
from ragkit.tables.planner.mentions import Mention, NotUnderstoodError, Reading
from ragkit.tables.planner.rules.aggregates import FUNCTIONS

_MAX_COLUMNS_SHOWN = 8
_NEAR = 3  # in tokens, as a noun is to the cell that qualifies it


def plan_aggregates(reading: Reading, plan: Plan) -> list[Plan]:
    totals, order = reading.all("aggregate"), reading.first("order")
    for label in reading.all("label"):
        plan = _with_label(reading, plan, label)
    values = [it.value for it in totals]
    for measure in reading.all("measure"):
        if measure.value in plan.groups or any(measure.column in it.columns for it in values):
            continue
        if not totals or _is_listed(reading, measure):
            functions = [it.operation for it in totals if it.operation in FUNCTIONS]
            values.append(_implied_aggregate(reading, measure, "".join(functions[-1:])))
        elif all(value.style == "count" for value in values):
            plan = _with_guessed_condition(
                reading, plan, measure, expressions.compare(measure.value, ">", 0)
            )
        else:
            raise NotUnderstoodError(measure)
    if plan.having and not plan.groups:
        return [_count_of_groups(reading, plan)]
    if order:
        key = order.value
        if not (key.is_aggregate or key in plan.groups):
            same = [it for it in values if order.column in it.columns]
            key = same[0] if same else _implied_aggregate(reading, order, "")
        plan = replace(
            plan, order=Order(key, order.descending), limit=reading.number("limit"), shown=[key]
        )
    elif len(plan.groups) == 1 and plan.groups[0].columns[0] in reading.profile.months:
        plan = replace(plan, groups_keep_order=True)
    if not (plan.groups or values):
        raise NotUnderstoodError(*reading.mentions)
    if not (values or plan.having or order):
        keys = [expressions.field(it) for it in plan.groups[0].columns if it.is_unique]
        if plan.groups[0] in keys:
            raise NotUnderstoodError(*reading.all("group"))  # Each count would be 1.
        values, reading.cost = [ROW_COUNT], reading.cost + 0.5
    _doubt_aggregates(reading, totals)
    operands = [part.value for total in totals for part in total.parts]
    plan = replace(plan, asked=[*plan.groups, *values], shown=[*operands, *plan.shown])
    if len(totals) == 1 and totals[0].has("or_rows"):
        return [plan, replace(plan, asked=[*plan.groups, ROW_COUNT])]
    return [plan]


def _with_label(reading: Reading, plan: Plan, label: Mention) -> Plan:
    """Group by a label that is asked for, as in `cities and their sales`, or account for it."""
    totals, column = reading.all("aggregate"), label.own_column
    if label.value in plan.groups:
        return plan
    if not totals or label.start < totals[0].start or _is_listed(reading, label):
        return replace(plan, groups=[*plan.groups, label.value])
    if column.has_gaps and not label.has("part"):
        is_filled = expressions.negate(expressions.is_empty(label.value), keeps_empty=False)
        return _with_guessed_condition(reading, plan, label, is_filled)
    _pass_over_noun(reading, label)
    return plan


def _pass_over_noun(reading: Reading, label: Mention) -> None:
    """Account for a label that only says what the rows are, as in `sales to Leeds customers`."""
    column = label.own_column
    is_qualified = any(abs(it.start - label.start) <= _NEAR for it in reading.filters)
    reading.cost += 0.5
    if not (is_qualified or column.is_unique or reading.profile.is_identifier(column)):
        reading.guess(f"“{label.text}” was taken to mean all rows together.")


def _with_guessed_condition(reading: Reading, plan: Plan, word: Mention, test: Expression) -> Plan:
    reading.guess(f"“{word.text}” was taken to mean that {test.words}.", 1)
    return replace(plan, where=[*plan.where, test])


def _count_of_groups(reading: Reading, plan: Plan) -> Plan:
    """Plan `How many customers have more than 2 orders?`"""
    totals = reading.all("aggregate")
    if len(totals) != 1 or not totals[0].has("counted") or totals[0].value == ROW_COUNT:
        raise NotUnderstoodError(*(it for it in reading.filters if it.has("having")))
    groups = [totals[0].value.operand or ROW_COUNT]
    return replace(plan, asked=[ROW_COUNT], groups=groups, counts_groups=True)


def _implied_aggregate(reading: Reading, measure: Mention, function: str) -> Expression:
    """Choose how to combine a measure for which the question names no way."""
    profile, column = reading.profile, measure.own_column
    if column.kind != "number":
        raise NotUnderstoodError(measure)
    value = expressions.aggregate(
        function or ("mean" if profile.is_intensive(column) else "sum"), measure.value
    )
    if not (function or profile.is_additive(column)):
        reading.guess(f"“{measure.text}” was taken to mean {value.words}.")
    return value


def _doubt_aggregates(reading: Reading, totals: Sequence[Mention]) -> None:
    profile = reading.profile
    periods = [
        it for it in reading.all("group") if it.operation == "per" and it.column in profile.times
    ]
    for total in (it for it in totals if it.column in profile.measures):
        is_additive = profile.is_additive(total.own_column)
        if total.has("implied") and not is_additive:
            reading.doubt_on_many_rows = (
                f"The {total.own_column.heading} of several rows were added up."
            )
        elif total.operation == "mean" and is_additive and periods:
            reading.guess(f"This is the average row within each {periods[0].value.words}.")


def plan_rows(reading: Reading, plan: Plan) -> Plan:
    """Plan a look-up or a list. An amount that several rows have is their total."""
    columns, order = reading.all("column"), reading.first("order")
    is_list = _asks_for_a_list(reading)
    if not (columns or plan.where or order or (is_list and reading.all("subject"))):
        raise NotUnderstoodError(*reading.mentions)
    if order:
        plan = replace(
            plan, order=Order(order.value, order.descending), limit=reading.number("limit")
        )
    if total := _as_total(reading, plan):
        return total
    if not (plan.where or is_list):
        reading.guess("The question picks no rows, so these are all.", 1.5)
    asked = list(dict.fromkeys(it.value for it in columns))
    repeats = len(asked) == 1 and columns[0].has("label") and not labels_one_row(columns[0])
    if asked and (
        reading.all("distinct")
        or (repeats and not _is_one_row(reading) and (not order or order.value in asked))
    ):
        _doubt_bounds_on_rows(reading)
        gaps = [it for it in asked[:1] if it.columns[0].has_gaps]
        filled = [expressions.negate(expressions.is_empty(it), keeps_empty=False) for it in gaps]
        return replace(plan, asked=asked, distinct=True, where=[*plan.where, *filled])
    return as_rows(reading, plan, asked, [order.value] if order else [])


def plan_yes_or_no(reading: Reading, plan: Plan) -> Plan:
    """Plan `Are there any open orders?`, which asks whether a row passes the conditions."""
    if left := reading.all(
        "measure", "aggregate", "ranking", "order", "group", "limit", "each", "every", "both"
    ):
        raise NotUnderstoodError(*left)
    if not plan.where or plan.having or any(it.operation == "or" for it in reading.filters):
        raise NotUnderstoodError(*reading.all("whether"))
    if not (reading.all("any") or _is_one_row(reading)):
        reading.guess("The question was taken to ask whether there is any such row.")
    everything = [expressions.field(it) for it in reading.profile.columns[:_MAX_COLUMNS_SHOWN]]
    return replace(plan, asked=everything[:1], shown=everything, tests_rows=True)


def _as_total(reading: Reading, plan: Plan) -> Plan | None:
    """Plan `What was the revenue in 2024?` or `regions by revenue`, which add up rows."""
    profile, columns, order = reading.profile, reading.all("column"), reading.first("order")
    measures, labels = reading.all("measure"), reading.all("label")
    if order:
        is_grouped = labels and not any(map(labels_one_row, labels)) and not reading.all("subject")
        if not (
            is_grouped
            and order.column in profile.measures
            and profile.is_additive(order.own_column)
        ):
            return None
        total, groups = expressions.aggregate("sum", order.value), [it.value for it in labels]
        return replace(
            plan, asked=groups, shown=[total], groups=groups, order=Order(total, order.descending)
        )
    is_plural = any(it.text.lower() == f"{it.value.words.lower()}s" for it in measures)
    wants_each = is_plural or reading.all("distinct", "each", "every") or _asks_for_rows(reading)
    if not measures or wants_each or _is_one_row(reading) or columns[0] is not measures[0]:
        return None
    others = [
        it.own_column
        for it in measures
        if not (profile.is_additive(it.own_column) or _says_total(it, reading))
    ]
    may_add = reading.all("how_much") and not any(map(profile.is_intensive, others))
    if any(_is_listed(reading, it) for it in labels) or (others and not may_add):
        return None
    if others:
        reading.doubt_on_many_rows = f"The {others[0].heading} of several rows were added up."
    for label in labels:
        _pass_over_noun(reading, label)
    return replace(
        plan, asked=list(dict.fromkeys(expressions.aggregate("sum", it.value) for it in measures))
    )


def _says_total(measure: Mention, reading: Reading) -> bool:
    return reading.profile.vocabulary.has_role(measure.text.lower().split()[0], "sum")


def as_rows(
    reading: Reading, plan: Plan, asked: Sequence[Expression], keys: Sequence[Expression]
) -> Plan:
    """List rows by the columns that were asked for, or else by those that name them."""
    profile = reading.profile
    own = [
        it.column
        for it in (*reading.all("subject"), *reading.filters)
        if it.has("subject", "relative")
    ]
    names = [expressions.field(it) for it in [it for it in own if it][:1] or profile.names]
    if asked and _asks_for_rows(reading):
        return replace(plan, asked=list(dict.fromkeys([*names, *asked])), shown=keys)
    if asked:
        is_named = _is_one_row(reading) or any(
            it.columns[0] not in profile.measures for it in asked
        )
        return replace(plan, asked=asked, shown=[*([] if is_named else names), *keys])
    tested = [
        expressions.field(it) for test in plan.where for it in test.columns if it.kind != "text"
    ]
    if names and not profile.is_identifier(names[0].columns[0]) and not _is_one_row(reading):
        return replace(plan, asked=names, shown=[*keys, *tested])
    if not reading.all("subject", "list", "ranking"):
        reading.guess("The question names no column, so these are whole rows.", 1)
    first = [expressions.field(column) for column in profile.columns[:_MAX_COLUMNS_SHOWN]]
    return replace(plan, asked=names or first[:1], shown=[*keys, *first, *tested])


def labels_one_row(label: Mention) -> bool:
    """Tell whether each value of a label has only one row, as a day has in a daily log."""
    column = label.own_column
    is_day = (
        label.value == expressions.date_part(column, "day") and len(str(column.distinct[0])) == 10
    )
    return column.is_unique and (label.value.is_column or is_day)


def _asks_for_a_list(reading: Reading) -> bool:
    is_labels = reading.all("which") and not reading.all("measure")
    return bool(is_labels or reading.all("list", "order", "distinct", "each", "every"))


def _asks_for_rows(reading: Reading) -> bool:
    """Tell whether the rows themselves are asked for before any column, as in `which orders`."""
    first = reading.first("subject", "column")
    if first is None or not first.has("subject"):
        return False
    is_owner = any(it.has("column") and it.is_attached for it in reading.after(first)[:1])
    return first.has("target") or not is_owner  # as in `the order's amount`


def _is_listed(reading: Reading, column: Mention) -> bool:
    """Tell whether a column is one of several that are asked for."""
    before = [it for it in reading.before(column) if not it.has("refers", "list", "which")]
    return column.is_attached and any(it.has("and", "comma", "stop") for it in before[-1:])


def _is_one_row(reading: Reading) -> bool:
    chosen = (it for it in reading.filters if it.has("equal") and len(it.cells) == 1)
    return any(it.own_column.is_unique for it in chosen)


def _doubt_bounds_on_rows(reading: Reading) -> None:
    """Doubt `customers who spent over 500`, which may mean in one row or in all of theirs."""
    profile = reading.profile
    for bound in (
        it for it in reading.filters if it.has("bound") and it.column in profile.measures
    ):
        if profile.is_additive(bound.own_column) and not reading.all("subject"):
            reading.guess(
                f"{bound.own_column.heading} was compared row by row, and not as a total."
            )
