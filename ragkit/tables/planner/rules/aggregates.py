"""The rules that find a reading's groups, and its counts, sums and other aggregates."""

from dataclasses import replace

from ragkit.tables import expressions
from ragkit.tables.expressions import ROW_COUNT, Expression
from ragkit.tables.planner.mentions import Mention, Reading, Rewritten, rule
from ragkit.tables.planner.vocabulary import is_plural

FUNCTIONS = ("sum", "mean", "median", "deviation")

_FUNCTION = "|".join(FUNCTIONS)
_MAX_GROUPS_OF_A_MEASURE = 30  # A number with more values than this is seldom a category.


def find_groups(reading: Reading) -> None:
    """Rewrite `for each X` into a `group`."""
    reading.apply(_one_column, _number_after_a_measure, _group, _another_group)


def find_aggregates(reading: Reading) -> None:
    """Take the conditions out of a reading, and rewrite sums and the like into an `aggregate`."""
    reading.apply(_count_of_things)
    reading.filters = reading.take("filter")
    reading.apply(_one_column, _number_of_a_measure, _total_count, _count, _another_count)
    reading.apply(_bare_count, _aggregate, _spread, _loose_function)


@rule("first:column second:column", "first:subject second:subject")
def _one_column(reading: Reading, first: Mention, second: Mention) -> Rewritten:
    """Read two phrases for one thing, as in `the price paid`."""
    is_same = first.expression == second.expression and (
        first.has("column") or first.end == second.start
    )
    return replace(first, end=second.end, column=first.column or second.column) if is_same else None


@rule("column:measure count:count")
def _number_after_a_measure(reading: Reading, column: Mention, count: Mention) -> Rewritten:
    """Read `the staff count`, where the staff is a column of numbers."""
    return column if count.start == column.end and " " not in count.text else None


@rule("word:each|per|by distinct? column:column|subject", "word:each|per|by count column:measure")
def _group(reading: Reading, word: Mention, column: Mention) -> Rewritten:
    if word.has("by"):
        sorts = any(
            it.has("sort", "rank", "ascending", "descending") for it in reading.before(word)
        )
        ranks = column.has("measure") and reading.all(
            "extreme", "sort", "rank", "ascending", "descending"
        )
        if sorts or ranks or column.has("subject"):
            return None
    if column.has("subject"):
        return column.becomes("subject every")
    if column.has("measure") and len(column.own_column.distinct) > _MAX_GROUPS_OF_A_MEASURE:
        reading.cost += 2
    if column.has("part") and any(it.column is column.column for it in reading.before(word)):
        reading.cost -= 0.3  # `hires per year` are by the year of hire.
    return column.becomes("group", operation=word.operation)


@rule("group:group comma? and|comma continues? by|each|per? column:label")
def _another_group(reading: Reading, group: Mention, column: Mention) -> Rewritten:
    """Read the month of `by region and month`."""
    # As in `For each region, the month that…`.
    opens = not reading.before(group) and (reading.after(column) or reading.all("comma"))
    if opens or not column.is_attached or column.expression == group.expression:
        return None
    return [group, column.becomes("group")]


@rule("count:count thing:equal noun:subject|column?")
def _count_of_things(
    reading: Reading, count: Mention, thing: Mention, noun: Mention | None
) -> Rewritten:
    """Read `How many lamps`, which adds up their quantity if the table has one."""
    quantities = [it for it in reading.profile.measures if reading.profile.says(it, "quantity")]
    is_thing = thing.start == count.end and not thing.has("dated") and thing.text.endswith("s")
    if noun and noun.start == thing.end:
        return [count, thing, noun]
    if not (is_thing and quantities) or any(
        it.has("measure", "subject") for it in reading.after(thing)
    ):
        return None
    reading.guess(f"“{count.text}” was taken to mean the total {quantities[0].heading}.")
    total = expressions.aggregate("sum", expressions.field(quantities[0]))
    return [count.becomes("aggregate", total, column=quantities[0]), thing, noun]


@rule("sum|count comma? count:count")
def _total_count(reading: Reading, count: Mention) -> Rewritten:
    """Read `the total number of`, and `count the number of`."""
    return count


@rule(f"function:{_FUNCTION}|extreme|above|below count column:measure")
def _number_of_a_measure(reading: Reading, function: Mention, column: Mention) -> Rewritten:
    """Read `the average number of staff`, where the staff is a column of numbers."""
    return [function, replace(column, is_attached=True)]


@rule("count:count distinct:distinct? noun:column|subject")
def _count(reading: Reading, count: Mention, distinct: Mention | None, noun: Mention) -> Rewritten:
    """Read `how many X`, where X is the rows, a label with different values, or a measure."""
    if noun.clause != count.clause or (distinct and noun.has("guessed")):
        return None
    if noun.has("measure") and not distinct:
        is_money = reading.profile.says(noun.own_column, "money")
        reading.cost += 0.3 * is_money
        if is_money or any(float(it) % 1 for it in noun.own_column.distinct[:100]):
            reading.guess(f"“{noun.text}” was added up, though it may mean the rows.")
        return noun.becomes("aggregate implied", expressions.aggregate("sum", noun.value))
    column = noun.column
    is_people = reading.profile.vocabulary.has_role(noun.text.lower(), "people")
    if is_people and column is None and not reading.profile.of_kind("person"):
        reading.guess("Each row was taken to be a person.")
    is_chosen = any(it.column is column and len(it.cells) == 1 for it in reading.filters)
    if column is None or noun.has("subject") or (is_chosen and not distinct) or _is_key(noun):
        return _counted(count, noun, ROW_COUNT)
    if column.kind == "date" and not (distinct or noun.has("part")):
        return _counted(count, noun, expressions.count_filled(noun.value))  # as in `how many hires`
    is_clear = distinct or noun.has("time") or reading.profile.is_identifier(column)
    if is_plural(column.heading) and any("," in str(it) for it in column.distinct[:100]):
        reading.guess(
            f"Each cell of {column.heading} was counted as one, though it may list several."
        )
    is_category = 2 * len(column.distinct) <= column.filled
    made = _counted(count, noun, expressions.count_distinct(noun.value))
    return made if is_clear or is_category else made.becomes("aggregate counted or_rows")


@rule("counted:counted and|comma distinct? noun:label")
def _another_count(reading: Reading, counted: Mention, noun: Mention) -> Rewritten:
    """Read the customers of `the number of regions and customers`."""
    if counted.column is None or noun.clause != counted.clause or noun.start - counted.end > 2:
        return None
    return [counted, _counted(noun, noun, expressions.count_distinct(noun.value))]


@rule("count:count")
def _bare_count(reading: Reading, count: Mention) -> Rewritten:
    """Read a count with no noun, which is of the rows unless a quantity follows: `were sold`."""
    for measure in reading.after(count):
        if measure.has("measure") and reading.profile.says(measure.own_column, "quantity"):
            reading.use_up(measure)
            return measure.becomes("aggregate", expressions.aggregate("sum", measure.value))
    return count.becomes("aggregate", ROW_COUNT)


@rule(f"function:{_FUNCTION} every:recurring? noun:subject|label? column:measure|time")
def _aggregate(
    reading: Reading,
    function: Mention,
    every: Mention | None,
    noun: Mention | None,
    column: Mention,
) -> Rewritten:
    """Read `the total amount`, `the average order value` or `the average monthly revenue`."""
    found = column.own_column
    if found.kind != "number" or (column.has("time") and function.has("sum")):
        return None
    if noun and not column.is_attached:
        return None
    made = _aggregate_of(column, function.operation)
    if every and function.has("mean") and reading.profile.is_additive(found):
        return _mean_per(_aggregate_of(column, "sum"), every)
    return [every, replace(made, start=function.start, is_attached=function.is_attached)]


@rule("spread column:measure|time", "column:measure|time spread")
def _spread(reading: Reading, column: Mention) -> Rewritten:
    """Read `the range of prices`."""
    return [_aggregate_of(column, "lowest"), _aggregate_of(column, "highest")]


@rule(f"function:{_FUNCTION}")
def _loose_function(reading: Reading, function: Mention) -> Rewritten:
    """Read an aggregate that stands apart from its column, as in `spend on average`."""
    name, following = function.operation, reading.after(function)
    is_listed = any(it.has("and", "comma", "extreme") for it in following[:1])
    if is_listed and any(it.has("extreme", "aggregate") for it in following[:4]):
        return None  # It shares the column of the next, as in `the mean and the highest price`.
    if measure := reading.first("measure", "implied"):
        reading.swap(measure, _aggregate_of(measure, name))
    elif adjective := next(
        (
            it
            for it in reading.all("extreme", "above", "below")
            if it.column in reading.profile.measures
        ),
        None,
    ):
        reading.swap(adjective, replace(adjective, column=None))
        return _aggregate_of(replace(function, column=adjective.column), name)
    elif total := reading.first("aggregate"):
        unit = next((it for it in reading.all("group") if it.operation != "by"), None)
        if name == "mean" and unit:
            reading.swap(total, _mean_per(total, unit))
            reading.use_up(unit)
        elif name != "sum":
            return None
    elif column := reading.profile.main_measure():
        if len(reading.profile.amounts) > 1:
            reading.guess(f"“{function.text}” was taken to be of the column {column.heading}.")
        reading.cost += 0.5
        return _aggregate_of(replace(function, column=column), name)
    else:
        return None
    return function.becomes("used")


def _aggregate_of(place: Mention, function: str) -> Mention:
    total = expressions.aggregate(function, expressions.field(place.own_column))
    return place.becomes("aggregate", total, operation=function)


def _counted(count: Mention, noun: Mention, total: Expression) -> Mention:
    return count.becomes("aggregate counted", total, end=noun.end, column=noun.column, parts=())


def _is_key(noun: Mention) -> bool:
    """Tell whether every row has a value of its own for a label."""
    column = noun.own_column
    return noun.value.is_column and len(column.distinct) == len(column.codes)


def _mean_per(total: Mention, unit: Mention) -> Mention:
    operands = total.value, expressions.count_distinct(unit.value)
    words = f"Average {total.value.words.removeprefix('Total ')} per {unit.value.words}"
    style: expressions.Style = "plain" if total.value.style == "count" else "fraction"
    return total.becomes(
        "aggregate", expressions.calculate("1.0 * {0} / {1}", words, operands, style)
    )
