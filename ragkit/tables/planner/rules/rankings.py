"""The rules that find a reading's superlatives and its order."""

from dataclasses import replace

from ragkit.tables import expressions
from ragkit.tables.expressions import ROW_COUNT, ROW_NUMBER
from ragkit.tables.planner.linking.meanings import column_mention
from ragkit.tables.planner.mentions import Mention, NotUnderstoodError, Reading, Rewritten, rule
from ragkit.tables.planner.rules.aggregates import FUNCTIONS
from ragkit.tables.typed import TableColumn

_DESCENDING = ("highest", "most", "top", "last", "commonest", "above")
_SUPERLATIVE = "extreme|above|below"


def find_rankings(reading: Reading) -> None:
    """Rewrite `the highest X` into a `ranking`, and `sorted by X` into an `order`."""
    reading.apply(_commonest, _by_key, _by_count)
    for _ in reading.all("extreme", *FUNCTIONS):
        reading.apply(_shared_column)
    reading.apply(_loose_ranking)
    _find_order(reading)


@rule(f"extreme:{_SUPERLATIVE} common", "extreme:commonest|rarest")
def _commonest(reading: Reading, extreme: Mention) -> Rewritten:
    return _ranking(reading, extreme, extreme.becomes("aggregate", ROW_COUNT), "counting")


@rule(f"extreme:{_SUPERLATIVE} limit:limit? noun:subject? key:aggregate|measure|time")
def _by_key(
    reading: Reading, extreme: Mention, limit: Mention | None, noun: Mention | None, key: Mention
) -> Rewritten:
    """Read `the highest amount`, `the lowest average price` or `the latest date`."""
    if extreme.has("above", "below") and not _has_contest(reading):
        return None
    if key.has("time"):
        is_own = extreme.column in (None, key.column) and extreme.has(
            "first", "last", "highest", "lowest"
        )
        if key.has("part") or not (key.is_attached and is_own):
            return None
        reading.cost += 0.5 * (extreme.column is None and extreme.has("highest", "lowest"))
    elif extreme.has("first", "last"):
        return None
    if extreme.column and extreme.column is not key.column:
        if not key.is_attached:
            return None
        reading.cost += 0.5
    if noun and not key.is_attached:
        return None
    return [limit, _ranking(reading, extreme, key), noun and replace(noun, is_attached=False)]


@rule("extreme:most|least|above|below distinct:distinct? noun:subject|label")
def _by_count(
    reading: Reading, extreme: Mention, distinct: Mention | None, noun: Mention
) -> Rewritten:
    """Read `the most orders`."""
    others = [
        it for it in reading.all("label", "subject", "who", "when", "where") if it is not noun
    ]
    if noun.clause != extreme.clause or extreme.column or not (others or _has_contest(reading)):
        return None
    count = ROW_COUNT
    if noun.has("label") and not (noun.own_column.is_unique and noun.value.is_column):
        count = expressions.count_distinct(noun.value)
        if not (distinct or noun.has("time") or reading.profile.is_identifier(noun.own_column)):
            reading.guess(f"Each {noun.value.words} was counted once.")
    return _ranking(reading, extreme, noun.becomes("aggregate", count, column=None), "counting")


@rule(f"first:extreme|{'|'.join(FUNCTIONS)} comma? and? second:ranking|aggregate")
def _shared_column(reading: Reading, first: Mention, second: Mention) -> Rewritten:
    """Read the first of `the lowest and the highest price`."""
    if second.column is None or second.has("counted") or second.start - first.end > 3:
        return None
    if first.has("first", "last") and second.column.kind != "date":
        return None
    if not first.has("extreme") and second.column.kind != "number":
        return None
    field = expressions.field(second.column)
    if first.has("extreme"):
        return [_ranking(reading, first, second.becomes("measure", field)), second]
    total = expressions.aggregate(first.operation, field)
    return [first.becomes("aggregate", total, column=second.column), second]


@rule(f"extreme:{_SUPERLATIVE}")
def _loose_ranking(reading: Reading, extreme: Mention) -> Rewritten:
    """Find what to rank by, where it does not follow the superlative."""
    profile = reading.profile
    if extreme.has("above", "below") and not _has_contest(reading):
        return None
    if extreme.column:
        return _ranking(reading, extreme, column_mention(extreme.column, profile), "adjective")
    if extreme.has("first", "last"):
        return _by_time(reading, extreme)
    keys = reading.all("aggregate", "measure")
    after_by = [it for it in keys if reading.follows(it, "by")]
    if not after_by and (total := _total_of_the_ranked(reading, extreme)):
        return _ranking(reading, extreme, column_mention(total.own_column, profile), "adjective")
    if after_by or (keys and (not extreme.has("needs_column") or keys[-1].has("aggregate"))):
        key = (after_by or keys)[-1]
        if (extreme.has("top", "bottom") or reading.all("limit")) and not after_by:
            reading.guess(f"“{extreme.text}” was taken to be by {key.value.words}.")
        reading.use_up(key)
        return _ranking(
            reading, replace(extreme, operation="top") if after_by else extreme, key, "loose"
        )
    if extreme.has("needs_column"):
        return None
    if extreme.has("most", "least", "above", "below"):
        if profile.measures and not reading.all("subject"):
            reading.guess(f"“{extreme.text}” was taken to mean the number of rows.", 0.5)
        return _ranking(reading, extreme, extreme.becomes("aggregate", ROW_COUNT), "counting")
    if (column := profile.main_measure()) is None:
        return None
    if len(profile.amounts) > 1 or column not in profile.amounts or extreme.has("top", "bottom"):
        reading.guess(f"“{extreme.text}” was taken to be by the column {column.heading}.")
    reading.cost += 0.5
    return _ranking(
        reading, replace(extreme, operation="top"), column_mention(column, profile), "adjective"
    )


def _total_of_the_ranked(reading: Reading, extreme: Mention) -> Mention | None:
    """Return the aggregate of `the total amount of the 5 largest orders`."""
    totals = [it for it in reading.before(extreme) if it.operation in FUNCTIONS and it.column]
    ranks_rows = reading.all("limit") and reading.all("subject") and not reading.all("label")
    return totals[0] if totals and ranks_rows else None


def _by_time(reading: Reading, extreme: Mention) -> Mention:
    """Rank `first` or `last` by the time or the rank that is named, or else by the rows' order."""
    profile = reading.profile
    ranks = [it for it in profile.measures if profile.says(it, "rank")]
    named = [it for it in reading.all("column") if it.column in (*ranks, *profile.times)]
    column = named[0].column if named else next(iter(profile.times), None)
    if column is None:
        reading.guess(f"“{extreme.text}” was taken to mean the order of the rows.")
        return _ranking(reading, extreme, extreme.becomes("label", ROW_NUMBER), "adjective")
    if named and len(reading.all("column", "who", "subject")) > 1 and not named[0].has("part"):
        reading.use_up(named[0])
    is_coarse = reading.all("part") or (column.holds_years and not column.is_unique)
    if is_coarse or (not named and len([it for it in profile.times if it.kind == column.kind]) > 1):
        reading.guess(f"“{extreme.text}” was taken to be by the column {column.heading}.")
    return _ranking(reading, extreme, column_mention(column, profile), "adjective")


def _find_order(reading: Reading) -> None:
    """Read `sorted by X, descending`, whose words may stand in any order."""
    words = reading.all("sort", "rank", "ascending", "descending")
    if not words:
        return
    keys = reading.all("column", "aggregate")
    later = [it for it in keys if it.start > words[0].start]
    after_by = [it for it in later if any(by.start < it.start for by in reading.all("by"))]
    key = next(iter(after_by or later or keys[-1:]), None)
    adjective = next((it.column for it in words if it.column), None)
    if adjective and not (key and key.column is adjective):
        key = column_mention(adjective, reading.profile)
    is_clear = after_by or reading.all("ascending", "descending") or " " in words[0].text
    if key is None or not is_clear:
        raise NotUnderstoodError(*words)
    from_the_top = reading.all("rank") and not key.has("label") and not reading.all("ascending")
    descending = bool(reading.all("descending") or from_the_top)
    is_also_asked = len(keys) == 1 and not reading.all("subject")
    reading.remove(*words, *([] if is_also_asked else [key]))
    reading.mentions.append(key.becomes("order", descending=descending))


def _ranking(reading: Reading, extreme: Mention, key: Mention, tag: str = "") -> Mention:
    descending = extreme.has(*_DESCENDING) != (key.operation == "decrease")
    if key.has("measure") and not extreme.has("first", "last"):
        descending ^= _is_a_rank(key.own_column, reading)
        reading.cost += reading.profile.cost_of_disagreeing(key.own_column, descending)
    value = expressions.field(key.own_column) if key.has("implied") else key.value
    end = key.end if 0 <= key.start - extreme.end <= 1 else extreme.end
    return extreme.becomes(
        f"ranking {tag}",
        value,
        column=key.column,
        descending=descending,
        parts=key.parts,
        end=end,
        text=f"{extreme.text} {key.text}".strip() if key.text != extreme.text else key.text,
    )


def _is_a_rank(column: TableColumn, reading: Reading) -> bool:
    if not reading.profile.says(column, "rank"):
        return False
    reading.guess(f"The highest {column.heading} was taken to be number 1.")
    return True


def _has_contest(reading: Reading) -> bool:
    """Tell whether a comparative picks a winner, as in `Which is higher, A or B?`"""
    asks_which = reading.all("which", "who") and reading.all("label") and not reading.all("than")
    return bool(asks_which) or any(it.operation == "or" for it in reading.filters)
