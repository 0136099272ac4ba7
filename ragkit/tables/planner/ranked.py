"""Plan a question that picks the highest or the lowest: of the rows, or of groups of them."""

from collections.abc import Sequence
from dataclasses import replace

from ragkit.tables import expressions
from ragkit.tables.expressions import Expression
from ragkit.tables.plan import Order, Plan
from ragkit.tables.planner.mentions import Mention, NotUnderstoodError, Reading
from ragkit.tables.planner.shapes import as_rows, labels_one_row
from ragkit.tables.planner.vocabulary import is_plural

_DEFAULT_TOP = 5  # for `the top customers`


def picks_something(reading: Reading, ranking: Mention) -> bool:
    """Tell whether a superlative picks a row or a group, and does not only ask for a value."""
    if ranking.has("counting", "adjective") or ranking.value.is_aggregate:
        return bool(reading.all("column", "subject", "which") or not reading.all("group"))
    asks_which = any(it.text.lower() == "which" for it in reading.before(ranking))
    is_noun = any(
        it.has("label", "subject") and it.is_attached for it in reading.after(ranking)[:1]
    )
    is_named = any(
        it.has("column", "subject") and not it.has("every") for it in reading.before(ranking)
    )
    if reading.all("group") and not (asks_which or reading.all("target")):
        is_named = any(
            it.has("label") and it.value not in [g.value for g in reading.all("group")]
            for it in reading.before(ranking)
        )
    return bool(
        asks_which
        or is_noun
        or is_named
        or reading.all("limit", "offset", "target")
        or ranking.operation in ("top", "bottom")
    )


def plan_ranking(reading: Reading, ranking: Mention, base: Plan) -> list[Plan]:
    if orders := reading.all("order"):
        raise NotUnderstoodError(*orders)
    targets, key = _targets(reading, ranking), ranking.value
    plan = replace(
        base,
        order=Order(key, ranking.descending),
        limit=reading.number("limit") or _default_limit(reading, ranking),
        offset=(reading.number("offset") or 1) - 1,
        within=base.groups,
        groups=(),
    )
    if key.is_aggregate:
        labels = [
            it.value for it in targets if it.column is not ranking.column or not it.has("measure")
        ]
        labels = labels or _names_of_rows(reading, ranking)
        shown = [key, *(it.value for it in (*ranking.parts, *reading.all("aggregate")))]
        first = [
            it.value
            for it in reading.all("aggregate")
            if it.start < min(t.start for t in (ranking, *targets))
        ]
        return [replace(_grouped(plan, labels, shown), asked=[*first, *labels])]
    if totals := reading.all("aggregate"):
        if targets or plan.within or plan.having or not reading.all("limit"):
            raise NotUnderstoodError(*totals)
        ranked = Expression(
            f"_rowid_ IN ({plan.select('_rowid_')})",
            f"the row is among {plan.order_in_words()}",
            key.columns,
        )
        return [replace(base, asked=[it.value for it in totals], where=[*base.where, ranked])]
    asked = [it.value for it in targets]
    if not (asked or reading.all("subject", "which", "list", "limit")) or (
        reading.all("offset") and not asked and not reading.all("subject")
    ):
        asked = [key] if key.columns else []
    rows = as_rows(reading, plan, asked, [key] if key.columns else [])
    if not _may_mean_groups(reading, ranking, targets):
        if plan.having:
            raise NotUnderstoodError(*(it for it in reading.filters if it.has("having")))
        return [rows]
    labels = [it.value for it in targets if it.has("label")]
    functions = ("highest" if ranking.descending else "lowest", "sum", "mean")
    plans = (_grouped(plan, labels, [expressions.aggregate(it, key)]) for it in functions)
    return _order_of_meanings(reading, ranking, *plans)


def _targets(reading: Reading, ranking: Mention) -> list[Mention]:
    """Return the columns that are asked for. In `the price of the oldest car`, the car is not."""
    columns = list({it.value: it for it in reversed(reading.all("column"))}.values())[::-1]
    before = [it for it in columns if it.start < ranking.start and it.column is not ranking.column]
    nouns = [it for it in reading.after(ranking)[:1] if it.has("label") and it.is_attached]
    is_only_a_noun = (
        before and all(it.has("measure") for it in before) and not ranking.value.is_aggregate
    )
    return [it for it in columns if not (is_only_a_noun and it in nouns)]


def _may_mean_groups(reading: Reading, ranking: Mention, targets: Sequence[Mention]) -> bool:
    """Tell whether `the customer with the highest amount` may mean all that customer's rows."""
    names_a_row = any(
        it.start < ranking.start or (it.is_attached and reading.follows(it, "ranking", "limit"))
        for it in reading.all("subject")
    )
    others = [it for it in targets if it.column is not ranking.column]
    is_labels = others and all(it.has("label") and not labels_one_row(it) for it in others)
    return bool(is_labels and ranking.column in reading.profile.measures and not names_a_row)


def _order_of_meanings(
    reading: Reading, ranking: Mention, best_row: Plan, total: Plan, mean: Plan
) -> list[Plan]:
    """Put first what a ranking of repeated labels most likely means, and then its rival."""
    profile, column = reading.profile, ranking.own_column
    says_all = ranking.operation in ("most", "least", "top", "bottom") or bool(reading.all("part"))
    says_all |= profile.says_of(ranking.text.lower(), "totals")
    if profile.is_additive(column):
        return [total] if says_all else [total, best_row]
    if says_all and not profile.is_intensive(column):
        return [total, best_row]
    return (
        [mean, best_row] if (best_row.limit or 1) > 1 or reading.all("part") else [best_row, mean]
    )


def _grouped(plan: Plan, labels: Sequence[Expression], shown: Sequence[Expression]) -> Plan:
    assert plan.order
    groups = list(dict.fromkeys([*plan.within, *labels]))
    order = replace(plan.order, key=shown[0])
    return replace(plan, asked=labels, shown=shown, groups=groups, order=order)


def _names_of_rows(reading: Reading, ranking: Mention) -> list[Expression]:
    """Return what `Which item has the highest total?` groups by."""
    subject = reading.first("subject")
    columns = [subject.column] if subject and subject.column else reading.profile.names
    if not (subject and columns) or ranking.has("counting"):
        raise NotUnderstoodError(ranking)
    return [expressions.field(column) for column in columns]


def _default_limit(reading: Reading, ranking: Mention) -> int:
    nouns = [it for it in reading.after(ranking)[:1] if it.has("label", "subject")]
    is_many = any(is_plural(it.text) for it in nouns)
    is_named = any(it.has("label", "subject") for it in reading.before(ranking))
    return _DEFAULT_TOP if is_many and not (ranking.has("counting") or is_named) else 1
