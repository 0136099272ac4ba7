"""Plan a query for a question: the plan of the likeliest reading that accounts for every word."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ragkit.tables.plan import Plan
from ragkit.tables.planner.compose import compose
from ragkit.tables.planner.linking.guesses import LoadEmbedder, place_unknown_words
from ragkit.tables.planner.linking.readings import list_readings
from ragkit.tables.planner.mentions import Mention, NotUnderstoodError, Reading
from ragkit.tables.planner.profile import profile_of
from ragkit.tables.planner.rules.aggregates import find_aggregates, find_groups
from ragkit.tables.planner.rules.arithmetic import find_arithmetic
from ragkit.tables.planner.rules.conditions import find_conditions
from ragkit.tables.planner.rules.follow_ups import follow_up, is_follow_up
from ragkit.tables.planner.rules.rankings import find_rankings
from ragkit.tables.typed import TypedTable

_MAX_WORDS = 60
_MAX_EARLIER_QUESTIONS = 6
_AS_LIKELY = 0.2  # A reading that costs only so much more than the best is a rival.
_FAR_FETCHED = 2.5  # One that costs so much more than a reading that failed is not taken.
_MAX_RIVALS = 3


@dataclass(frozen=True, kw_only=True)
class Planned:
    """What came of planning a question on a table.

    Attributes:
        table: The table.
        plan: The query, or None if a word is not accounted for.
        rivals: The plans of other readings that are as likely.
        cost: How unlikely the reading is, to compare it with one on another table.
        asks_for_columns: Whether the question is which columns the table has.
        not_understood: The words that are not accounted for.
        mentions: What the question's phrases were taken to stand for.
        reading: The reading that a follow-up changes.
    """

    table: TypedTable
    plan: Plan | None = None
    rivals: Sequence[Plan] = ()
    cost: float = float("inf")
    asks_for_columns: bool = False
    not_understood: Sequence[str] = ()
    mentions: Sequence[Mention] = ()
    reading: Reading | None = None

    @property
    def is_understood(self) -> bool:
        return self.plan is not None or self.asks_for_columns


def plan_query(
    question: str,
    table: TypedTable,
    earlier: Sequence[str] = (),
    load_embedder: LoadEmbedder | None = None,
) -> Planned:
    """Plan a question on a table. It may follow up the last of the `earlier` questions."""
    if len(question.split()) > _MAX_WORDS or not table.row_count:
        return Planned(table=table)

    @functools.cache
    def last_reading() -> Reading | None:
        before = earlier[-_MAX_EARLIER_QUESTIONS:-1]
        return plan_query(earlier[-1], table, before, load_embedder).reading

    readings = list_readings(question, profile_of(table), load_embedder)
    tried = [_try(reading, table, last_reading if earlier else None) for reading in readings]
    understood = sorted((it for it in tried if it.is_understood), key=lambda it: it.cost)
    if not understood or understood[0].cost > tried[0].cost + _FAR_FETCHED:
        return tried[0] if tried else Planned(table=table)
    best = understood[0]
    near = [it.plan for it in understood if it.plan and it.cost - best.cost <= _AS_LIKELY]
    rivals = {it.sql: it for it in (*best.rivals, *near) if best.plan and it.sql != best.plan.sql}
    return replace(best, rivals=list(rivals.values())[:_MAX_RIVALS])


def _try(
    reading: Reading, table: TypedTable, last_reading: Callable[[], Reading | None] | None
) -> Planned:
    result = Planned(table=table, cost=reading.cost, mentions=list(reading.mentions))
    try:
        place_unknown_words(reading)
        find_conditions(reading)
        if unknown := reading.all("unknown", "unplaced"):
            raise NotUnderstoodError(*unknown)
        find_groups(reading)
        if last_reading and is_follow_up(reading):
            if last := last_reading():
                reading = follow_up(last, reading)
            elif not reading.all("column", "subject"):
                raise NotUnderstoodError(*reading.mentions)
        if reading.take("columns"):
            if left := reading.all("column", "filter", "extreme", "group"):
                raise NotUnderstoodError(*left)
            return replace(result, asks_for_columns=True)
        parts = replace(reading, mentions=list(reading.mentions), doubts=list(reading.doubts))
        find_aggregates(reading)
        find_arithmetic(reading)
        find_rankings(reading)
        plan, *rivals = compose(reading, table)
    except NotUnderstoodError as error:
        return replace(result, not_understood=error.words)
    return replace(result, plan=plan, rivals=rivals, cost=reading.cost, reading=parts)
