"""A follow-up such as `And for West?` changes the reading of the question before it."""

from collections.abc import Sequence
from dataclasses import replace

from ragkit.tables.planner.mentions import Mention, NotUnderstoodError, Reading
from ragkit.tables.planner.rules.aggregates import FUNCTIONS

_ASKING = ("which", "who", "when", "where", "how_much", "list", "count")
_HOW = (*FUNCTIONS, "count")
_ROLES = (_HOW, ("extreme",), ("limit",), ("measure",), ("group",), ("label",))


def is_follow_up(reading: Reading) -> bool:
    """Tell whether a reading leans on the one before: it says so, or asks for nothing itself."""
    refers = reading.first("refers")
    own = reading.before(refers) if refers else []
    return (
        any(it.has("and", "continues") for it in reading.mentions[:1])
        or bool(refers and not any(it.has("column", "subject", "filter") for it in own))
        or not reading.all(*_ASKING, *_HOW, "column", "extreme", "columns")
    )


def follow_up(earlier: Reading, reading: Reading) -> Reading:
    """Return the earlier reading, with each part replaced that the follow-up has a new one for."""
    filters = reading.all("filter")
    kept = [old for old in earlier.all("filter") if not any(_replaces(it, old) for it in filters)]
    if reading.all(*_ASKING) and reading.all("refers", "column", "subject"):
        if earlier.all("extreme", "having") and reading.all("refers"):
            raise NotUnderstoodError(*reading.all("refers"))  # They mean its result, not its rows.
        mentions = [*reading.mentions, *kept]
    else:
        mentions = [*_with_new_parts(earlier.mentions, reading.mentions), *kept, *filters]
    return Reading(reading.profile, mentions, reading.cost, [*earlier.doubts, *reading.doubts])


def _replaces(new: Mention, old: Mention) -> bool:
    """Tell whether a condition takes another's place. A second exclusion adds to the first."""
    return new.column is old.column and not (new.has("unequal") and old.has("unequal"))


def _with_new_parts(earlier: Sequence[Mention], parts: Sequence[Mention]) -> list[Mention]:
    mentions = [it for it in earlier if not it.has("filter", "stop")]
    end = max((it.end for it in earlier), default=0)
    if any(it.has("group") for it in parts):  # New groups take the place of all the old ones.
        later_groups = [it for it in mentions if it.has("group")][1:]
        mentions = [it for it in mentions if it not in later_groups]
    for new in parts:
        if new.has("filter", "and", "continues", "refers", "stop", "which", "subject"):
            continue
        role: Sequence[str] = next((tags for tags in _ROLES if new.has(*tags)), ())
        if new.has("extreme") and not any(it.has("extreme") for it in mentions):
            role = FUNCTIONS
        if old := next((it for it in mentions if it.has(*role) and it in earlier), None):
            place = {name: getattr(old, name) for name in ("start", "end", "clause", "is_attached")}
            mentions[mentions.index(old)] = replace(new, **place)
        else:
            mentions.append(replace(new, start=end + new.start, end=end + new.end))
    return mentions
