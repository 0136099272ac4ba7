"""The rules for shares, differences, changes and ratios of aggregates."""

from collections.abc import Sequence
from dataclasses import replace

from ragkit.tables import expressions
from ragkit.tables.expressions import ROW_COUNT, Expression
from ragkit.tables.planner.mentions import Mention, NotUnderstoodError, Reading, Rewritten, rule
from ragkit.tables.planner.rules.bounds import COMPARISONS

_MAX_WORDS_TO_A_NOUN = 3  # as in `percentage of all the customers`


def find_arithmetic(reading: Reading) -> None:
    """Rewrite a share or a comparison into one aggregate, whose `parts` are its operands."""
    if words := reading.all(*COMPARISONS):
        reading.remove(*words[1:])
        _compare(reading, words[0])
    elif share := reading.first("share"):
        _share(reading, share)


def _share(reading: Reading, share: Mention) -> None:
    base = _take_value(reading, share) or _take_counted_label(reading, share) or ROW_COUNT
    whole = base if base.is_aggregate else expressions.aggregate("sum", base)
    words = f"Share of {'rows' if whole == ROW_COUNT else whole.words}"
    if chosen := _choose_part(reading, share):
        test = expressions.all_of([it.value for it in chosen])
        part = replace(expressions.only_where(whole, test), words=_label(chosen))
        reading.filters = [it for it in reading.filters if it not in chosen]
        template, words = "100.0 * COALESCE({0}, 0) / {1}", f"{words} where {test.words}"
        operands = [part, replace(whole, words="All")]
    elif reading.all("group", "label"):
        template, operands = "100.0 * {0} / SUM({0}) OVER ()", [whole]
    else:
        raise NotUnderstoodError(share)
    _put(reading, share, expressions.calculate(template, words, operands, "percent"), operands)


def _choose_part(reading: Reading, share: Mention) -> Sequence[Mention]:
    """Tell the conditions of the part from those of the whole, by the verb between them.

    In `What share of North's orders are paid?` the whole is North's orders.
    """
    filters = [it for it in reading.filters if not it.has("having")]
    if all(it.has("dated") for it in filters) and reading.all("group"):
        return []
    if len(filters) < 2:
        return filters
    later = [it for it in filters if it.clause > min(each.clause for each in filters)]
    if len(later) == 1 and later[0].start > share.start and not later[0].has("dated"):
        return later
    chosen = [it for it in later or filters if not it.has("dated")] or filters[-1:]
    reading.guess(f"The share was taken to be that of “{_label(chosen)}” among the other rows.")
    return chosen


def _compare(reading: Reading, word: Mention) -> None:
    pairs = [it for it in reading.filters if len(it.parts) == 2 and it.has("equal")]
    in_percent = bool(reading.take("share"))
    if len(pairs) == 1:
        subject, first, second = _of_two_conditions(reading, word, pairs[0])
        unworded = replace(pairs[0], expression=replace(pairs[0].value, words=""))  # They name it.
        reading.filters = [unworded if it is pairs[0] else it for it in reading.filters]
    else:
        subject, first, second = "", *_of_two_columns(reading, word)
    if word.has("shortfall"):
        first, second = second, first
    if word.has("ratio"):
        template, name = "1.0 * {0} / {1}", "Ratio"
    elif in_percent:  # A change from a loss, or from nothing, has no percentage.
        template, name = "100.0 * ({0} - {1}) / NULLIF(MAX({1}, 0), 0)", "Percentage change"
    else:
        template, name = "{0} - {1}", "Change" if word.has("change", "decrease") else "Difference"
    style = "plain" if word.has("ratio") else "percent" if in_percent else first.style
    joint = {"Ratio": "to", "Difference": "minus"}.get(name)
    ends = (
        f"{first.words} {joint} {second.words}"
        if joint
        else f"from {second.words} to {first.words}"
    )
    words = f"{name}{f' in {subject}' if subject else ''}, {ends}"
    _put(
        reading,
        word,
        expressions.calculate(template, words, [first, second], style),
        [first, second],
    )


def _of_two_conditions(
    reading: Reading, word: Mention, pair: Mention
) -> tuple[str, Expression, Expression]:
    """Return what is compared, and its value under each condition. A change ends with the first."""
    profile, value = reading.profile, _take_value(reading, word)
    if value is None and pair.own_column.is_unique:  # Two single rows may differ in any column.
        raise NotUnderstoodError(word)
    if (
        value is None
        and not reading.all("subject")
        and (column := profile.main_measure())
        and profile.is_additive(column)
    ):
        value = expressions.field(column)
        reading.guess(f"“{word.text}” was taken to be of the column {column.heading}.")
    value = value or ROW_COUNT
    if not value.is_aggregate:
        is_additive = profile.is_additive(value.columns[0])
        if not (is_additive or pair.own_column.is_unique):
            reading.guess(
                f"Where there are several rows, their average {value.words} was compared."
            )
        value = expressions.aggregate("sum" if is_additive else "mean", value)
    first, second = pair.parts
    if first.period and second.period and pair.operation != "than" and not word.has("ratio"):
        first, second = (
            (first, second) if first.period.first > second.period.first else (second, first)
        )
    elif word.has("change", "decrease"):
        first, second = second, first
    a, b = (
        replace(expressions.only_where(value, it.value), words=_label([it]))
        for it in (first, second)
    )
    return value.words, a, b


def _of_two_columns(reading: Reading, word: Mention) -> tuple[Expression, Expression]:
    reading.apply(_highest_and_lowest)
    values = reading.take("aggregate", "measure")
    if len(values) != 2 or values[0].expression == values[1].expression:
        raise NotUnderstoodError(word)
    first, second = (
        it.value if it.has("aggregate") else expressions.aggregate("sum", it.value) for it in values
    )
    if not all(it.has("aggregate") or reading.profile.is_additive(it.own_column) for it in values):
        reading.doubt_on_many_rows = "The values of several rows were added up."
    return (second, first) if word.has("change", "decrease") else (first, second)


@rule("first:highest|lowest own:measure? and second:highest|lowest column:measure")
def _highest_and_lowest(
    reading: Reading, first: Mention, own: Mention | None, second: Mention, column: Mention
) -> Rewritten:
    ends = sorted([(first, own or column), (second, column)], key=lambda it: it[0].has("lowest"))
    return [
        it.becomes("aggregate", expressions.aggregate(end.operation, it.value)) for end, it in ends
    ]


def _take_value(reading: Reading, word: Mention) -> Expression | None:
    """Remove and return the one aggregate or measure that arithmetic is on."""
    values = {it.value for it in reading.take("aggregate", "measure")}
    if len(values) > 1:
        raise NotUnderstoodError(word)
    return values.pop() if values else None


def _take_counted_label(reading: Reading, share: Mention) -> Expression | None:
    """Remove the customers of `what share of customers`, and return their count."""
    for label in reading.after(share)[:1]:
        if label.has("label") and label.start - share.end <= _MAX_WORDS_TO_A_NOUN:
            if not reading.filters:
                return None  # as in `the share of each region`
            reading.remove(label)
            if not label.own_column.is_unique:
                reading.guess(f"Each {label.value.words} was counted once.")
                return expressions.count_distinct(label.value)
    return None


def _put(reading: Reading, word: Mention, made: Expression, operands: Sequence[Expression]) -> None:
    parts = tuple(word.becomes("operand", operand) for operand in operands)
    reading.swap(word, word.becomes("aggregate", made, parts=parts))


def _label(filters: Sequence[Mention]) -> str:
    """Name conditions briefly, by their cells or periods."""

    def name(test: Mention) -> str:
        if test.has("equal") and test.period and not test.parts:
            return test.period.words if not test.period.weekdays else test.text
        is_cell = test.has("equal") and len(test.cells) == 1 and isinstance(test.cells[0], str)
        return str(test.cells[0]) if is_cell else test.value.words

    return " and ".join(map(name, filters))
