"""Make a plan of a reading whose mentions the rules have rewritten. None may be left over."""

from dataclasses import replace
from itertools import combinations, pairwise

from ragkit.tables import expressions
from ragkit.tables.engine import quote_value
from ragkit.tables.expressions import ROW_COUNT, Expression
from ragkit.tables.plan import Plan
from ragkit.tables.planner import shapes
from ragkit.tables.planner.linking.meanings import column_mention
from ragkit.tables.planner.mentions import Mention, NotUnderstoodError, Reading
from ragkit.tables.planner.ranked import picks_something, plan_ranking
from ragkit.tables.planner.vocabulary import is_participle
from ragkit.tables.typed import TableColumn, TypedTable

_PLANNED = (
    "column",
    "subject",
    "aggregate",
    "group",
    "ranking",
    "order",
    "limit",
    "offset",
    "distinct",
)
_IDLE = (
    "which who when where how_much list any whether apart both each used "
    "and comma stop by from to than between continues refers"
).split()


def compose(reading: Reading, table: TypedTable) -> list[Plan]:
    """Return the plan, and after it those of other meanings that the same words may have.

    Raises:
        NotUnderstoodError: A mention has no place in a plan.
    """
    if left := [it for it in reading.mentions if not it.has(*_PLANNED, *_IDLE)]:
        raise NotUnderstoodError(*left)
    _require_one_question(reading)
    _name_what_is_asked(reading)
    _drop_verbs_of_dates(reading)
    _split_choice(reading)
    _require_of_groups(reading)
    base = Plan(
        table=table,
        asked=(),
        where=[it.value for it in reading.filters if not it.has("having")],
        having=[it.value for it in reading.filters if it.has("having")],
        groups=list(dict.fromkeys(it.value for it in reading.all("group"))),
        doubt_on_no_rows="No row is of that time." * any(it.has("dated") for it in reading.filters),
    )
    plans = _with_none_of_the_rows(reading, _choose_shape(reading, base))
    return [
        replace(
            plan,
            doubts=list(dict.fromkeys(reading.doubts)),
            doubt_on_many_rows=reading.doubt_on_many_rows,
            is_last_resort=reading.is_last_resort,
        )
        for plan in plans
    ]


def _choose_shape(reading: Reading, base: Plan) -> list[Plan]:
    rankings = reading.all("ranking")
    if reading.all("whether") and not (rankings and reading.all("target")):
        return [shapes.plan_yes_or_no(reading, base)]
    if len(rankings) == 1 and picks_something(reading, rankings[0]):
        return plan_ranking(reading, rankings[0], base)
    for ranking in rankings:  # Each asks only for a value, as in `What is the highest price?`
        if ranking.column is None or ranking.value.is_aggregate:
            raise NotUnderstoodError(ranking)
        if any(
            it.has("aggregate") and it.value.style == "count" for it in reading.before(ranking)[-1:]
        ):
            raise NotUnderstoodError(ranking)  # as in `How many have the highest price?`
        extreme = expressions.aggregate(
            "highest" if ranking.descending else "lowest", ranking.value
        )
        reading.swap(ranking, ranking.becomes("aggregate", extreme))
    if len(rankings) > 1 and any(
        it.start < rankings[0].start for it in reading.all("label", "target")
    ):
        raise NotUnderstoodError(*rankings[1:])  # It asks for two winners.
    order = reading.first("order")
    if left := reading.all("offset") or (reading.all("limit") if order is None else []):
        raise NotUnderstoodError(*left)
    if (
        reading.all("aggregate")
        or base.groups
        or base.having
        or (order and order.value.is_aggregate)
    ):
        return shapes.plan_aggregates(reading, base)
    return [shapes.plan_rows(reading, base)]


def _with_none_of_the_rows(reading: Reading, plans: list[Plan]) -> list[Plan]:
    """Add that `customers who did not cancel` may mean in none of their rows, as `never` does."""
    plan, negated = plans[0], [it for it in reading.filters if it.has("unequal", "of_none")]
    labels = plan.asked if plan.distinct else list(filter(None, [plan.asked[0].operand]))
    if len(negated) != 1 or not labels or plan.groups or negated[0].column in labels[0].columns:
        return plans
    test = expressions.any_of([part.value for part in negated[0].parts])
    none = expressions.compare(expressions.only_where(ROW_COUNT, test), "=", 0)
    of_none = replace(
        plan,
        asked=labels if plan.distinct else [ROW_COUNT],
        where=[it for it in plan.where if it != negated[0].value],
        groups=labels,
        having=[replace(none, words=f"in no row {test.words}")],
        distinct=False,
        counts_groups=not plan.distinct,
    )
    return [of_none] if negated[0].has("of_none") else [*plans, of_none]


def _require_one_question(reading: Reading) -> None:
    """Refuse `How many are paid, and how many are open?`, whose parts have their own conditions."""
    totals = reading.all("aggregate", "ranking")
    for first, second in pairwise(totals):
        is_between = any(first.start < it.start < second.start for it in reading.filters)
        is_after = any(it.start > second.start for it in reading.filters)
        is_joined = any(first.start < it.start < second.start for it in reading.all("and", "stop"))
        if (
            is_after
            and is_joined
            and (
                is_between
                or (first.value == second.value and first.descending == second.descending)
            )
        ):
            raise NotUnderstoodError(second)
    chosen = [it for it in reading.filters if it.has("equal") and it.cells]
    for first, second in combinations(chosen, 2):
        if first.column is second.column and set(first.cells).isdisjoint(second.cells):
            raise NotUnderstoodError(second)


def _name_what_is_asked(reading: Reading) -> None:
    """Turn an opening `who`, `when`, `where` or `how much` into the column that it asks for."""
    word = reading.first("who", "when", "where", "how_much")
    if word is None or not all(it.has(*_IDLE, "group") for it in reading.before(word)):
        return
    if (columns := _columns_asked_by(word, reading)) is None:
        return
    if word.has("who") and (not columns or columns[0] in reading.profile.names):
        reading.swap(word, word.becomes("subject target"))
        return
    if not columns:
        raise NotUnderstoodError(word)
    if len(columns) > 1:
        reading.guess(f"“{word.text}” was taken to ask for the column {columns[0].heading}.")
    made = column_mention(columns[0], reading.profile)
    reading.swap(
        word, word.becomes(" ".join([*made.tags, "target"]), made.value, column=made.column)
    )


def _columns_asked_by(word: Mention, reading: Reading) -> list[TableColumn] | None:
    """Return the columns that a question word may ask for, or None if the question names one."""
    profile = reading.profile
    if word.has("when"):
        ranked = [it.own_column for it in reading.all("ranking") if it.column in profile.times]
        alike = [it for it in profile.times if it.kind == profile.times[0].kind]
        return None if reading.all("time") else ranked or alike
    if word.has("how_much"):
        reading.cost += 0.3 * any(
            profile.says(it.own_column, "quantity") for it in reading.all("measure")
        )
        return None if reading.all("measure", "aggregate", "ranking") else profile.amounts
    if any(not it.has("time") for it in reading.all("label")):
        return None
    known = {it.column for it in reading.filters if it.has("equal") and it.operation != "or"}
    return [
        it for it in profile.of_kind("person" if word.has("who") else "place") if it not in known
    ]


def _drop_verbs_of_dates(reading: Reading) -> None:
    """Account for `ordered` in `the product ordered most`, since every row has an order date."""
    for verb in reading.all("time") if not reading.all("when") else ():
        if not verb.own_column.has_gaps and is_participle(verb.text) and " " not in verb.text:
            reading.remove(verb)


def _split_choice(reading: Reading) -> None:
    """Give each of `North and South` its own result, if they are compared."""
    choices = [it for it in reading.filters if len(it.parts) > 1 and it.has("equal")]
    if any(it.parts for it in reading.all("aggregate", "ranking")):
        return
    contests = [it for it in choices if it.operation == "or" and _is_contest(reading, it)]
    if contests:
        reading.take("subject", "label", "target")
        target = contests[-1].becomes("column label target", _telling_apart(contests[-1]), start=-1)
        reading.mentions.insert(0, target)
    elif choices and (reading.all("apart", "each") or choices[0].operation == "apart"):
        if reading.all("aggregate", "measure", "ranking") or not reading.all("column"):
            reading.mentions.append(choices[0].becomes("group", _telling_apart(choices[0])))
    elif reading.all("apart") and not reading.all("group"):
        for label in reading.all("label"):
            reading.swap(label, label.becomes("group"))


def _is_contest(reading: Reading, choice: Mention) -> bool:
    """Tell `Which is higher, A or B?` from `What is the highest price of A or B?`"""
    if (ranking := reading.first("ranking")) is None:
        return False
    is_set_apart = any(it.end == choice.start for it in reading.all("comma", "stop"))
    asks_which = any(it.text.lower() == "which" for it in reading.all("which")) or reading.all(
        "target"
    )
    names_another = any(
        it.column is not choice.column
        for it in reading.all("label", "subject")
        if not it.has("target")
    )
    is_comparative = ranking.operation in ("above", "below")
    return bool(
        is_set_apart
        or is_comparative
        or reading.all("whether")
        or (asks_which and not names_another)
    )


def _require_of_groups(reading: Reading) -> None:
    """Read `customers with orders in both March and May`, which no one row can satisfy."""
    if not reading.all("label"):
        return
    both = [it for it in reading.filters if reading.all("both") and len(it.parts) > 1]
    tests = [part for it in both for part in it.parts]
    for pair in combinations(reading.filters, 2):
        if _exclude_each_other(*pair):
            tests += pair
            reading.filters = [it for it in reading.filters if it not in pair]
    for test in tests:
        some = expressions.compare(expressions.only_where(ROW_COUNT, test.value), ">", 0)
        reading.filters.append(
            test.becomes("filter having", replace(some, words=f"in some row {test.value.words}"))
        )


def _exclude_each_other(first: Mention, second: Mention) -> bool:
    upper, lower = sorted((first, second), key=lambda it: it.operation)
    if first.column is not second.column or (upper.operation, lower.operation) != ("<", ">"):
        return False
    return bool(upper.figure and lower.figure and upper.figure.value <= lower.figure.value)


def _telling_apart(choice: Mention) -> Expression:
    """Return the value that tells the options of a choice apart."""
    if all(len(option.cells) == 1 for option in choice.parts):
        return expressions.field(choice.own_column)
    cases = " ".join(f"WHEN {it.value.sql} THEN {quote_value(it.text)}" for it in choice.parts)
    return Expression(
        f"CASE {cases} END", f"{choice.own_column.heading} asked for", (choice.own_column,), "plain"
    )
