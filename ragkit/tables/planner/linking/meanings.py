"""Find what a phrase may stand for: an operation, a column, a number, a time or the rows."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ragkit.core.text import fold
from ragkit.loaders.tables.numbers import Figure, is_physical_unit, read_figure
from ragkit.tables import expressions
from ragkit.tables.planner.linking.cells import cell_mention, find_cells
from ragkit.tables.planner.linking.headings import match_heading
from ragkit.tables.planner.linking.phrases import Phrase
from ragkit.tables.planner.mentions import Mention, mention
from ragkit.tables.planner.periods import Period, read_period
from ragkit.tables.planner.profile import Profile
from ragkit.tables.planner.vocabulary import is_participle, is_plural, stem
from ragkit.tables.typed import TableColumn

FILLERS = ("plain", "prepositions", "verbs", "nouns")

_ORDINAL = re.compile(r"(\d+)(?:st|nd|rd|th)")
_NO_NUMBER = re.compile(r"^(?:[(+,]|[-.] )|[).*-]$| in$")
_EXTREMES = ("highest", "lowest", "most", "least", "top", "bottom", "first", "last")
_OPPOSITES = {"highest": "lowest", "above": "below", "descending": "ascending"}
_OPPOSITES |= {low: high for high, low in _OPPOSITES.items()}
_RECENT_YEARS = range(1900, 2100)

# A mention costs 1, so a long one beats its parts. These are added for a less certain meaning.
_OPERATION = 0.1
_FILLER = 0.4
_WEAK = 0.9  # as for a verb, which is rather a cell or a column if the table has it
_NAME_OF_THE_ROWS = 0.3
_ADJECTIVE_OF_ANOTHER_COLUMN = 0.7


def link(phrase: Phrase, profile: Profile) -> Iterator[Mention]:
    """Yield every meaning of a phrase. It may have none."""
    finders = (_operations, _adjectives, _numbers, _columns, _time_units, _subjects, find_cells)
    if phrase.start == 0 and profile.vocabulary.has_role(phrase.key, "whether"):
        yield placed(_operation("whether", _OPERATION), phrase)
        return
    meanings = [found for find in finders for found in find(phrase, profile)]
    is_clear = any(it.has("cell", "subject") and it.cost <= 0 for it in meanings)
    if phrase.start and any(it.has("column") for it in meanings):  # `name` is no command there.
        meanings = [it for it in meanings if not it.has("list")]
    for found in meanings:
        is_outdone = is_clear and found.has("column") and found.cost > _OPERATION
        yield placed(replace(found, cost=found.cost + _WEAK * is_outdone), phrase)


def placed(found: Mention, phrase: Phrase) -> Mention:
    return replace(found, text=phrase.text, start=phrase.start, end=phrase.end, cost=1 + found.cost)


def column_mention(column: TableColumn, profile: Profile, cost: float = 0.0) -> Mention:
    role = "measure" if column in profile.measures else "label"
    tags = f"column {role} time" if column in profile.times else f"column {role}"
    return mention(tags, cost, column=column, expression=expressions.field(column))


def _operation(name: str, cost: float, *tags: str) -> Mention:
    tags += ("extreme",) if name in _EXTREMES else ()
    return mention(" ".join([name, *tags]), cost, operation=name)


def _operations(phrase: Phrase, profile: Profile) -> Iterator[Mention]:
    if phrase.is_quoted:
        yield mention("quotation", _WEAK)
        return
    if phrase.is_marked and len(phrase.text) == 1:
        yield mention("quotation", _WEAK)  # as in `starts with A`
    for role in profile.vocabulary.roles.get(phrase.key, ()):
        if role == "rows":
            yield mention("subject", _FILLER + _NAME_OF_THE_ROWS)
        elif role == "people":
            people = [it for it in profile.of_kind("person")[:1] if it not in profile.names]
            yield column_mention(people[0], profile, _WEAK) if people else mention("subject", _WEAK)
        elif role in FILLERS:
            is_weak = role in ("verbs", "nouns") or phrase.is_marked
            yield mention(role, _WEAK if is_weak else _FILLER)
        elif role == "never":
            yield _operation(role, _OPERATION, "not")
        elif role != "whether":
            yield _operation(role, _FILLER if role == "list" else _OPERATION)


def _adjectives(phrase: Phrase, profile: Profile) -> Iterator[Mention]:
    """Yield `heaviest` as the highest weight, and as the highest of a column that is to follow."""
    for adjective in profile.vocabulary.adjectives.get(phrase.key, ()):
        if adjective.operation != "how":
            yield _operation(adjective.operation, _ADJECTIVE_OF_ANOTHER_COLUMN, "needs_column")
        for word in adjective.columns:
            is_turned, name = word.startswith("-"), stem(word.lstrip("-"))
            columns = [
                it for it in (*profile.measures, *profile.times) if profile.is_named(it, name)
            ]
            columns = profile.times if name == "time" else columns
            operation = _OPPOSITES.get(adjective.operation) if is_turned else adjective.operation
            for column in columns if operation else ():
                assert operation
                cost = profile.cost_of_disagreeing(column, operation in ("highest", "above"))
                if operation == "how":
                    yield column_mention(column, profile)
                else:
                    yield replace(_operation(operation, cost), column=column)
            if columns:
                break


def _numbers(phrase: Phrase, profile: Profile) -> Iterator[Mention]:
    vocabulary, key = profile.vocabulary, phrase.key
    if ordinal := _ORDINAL.fullmatch(key):
        yield mention("number ordinal", figure=Figure(int(ordinal[1])))
    elif key in vocabulary.ordinals:
        place = vocabulary.ordinals.index(key) + 1
        yield mention("number ordinal", _WEAK * (place == 1), figure=Figure(place))
    elif key in vocabulary.cardinals:
        yield mention("number", figure=Figure(vocabulary.cardinals[key]))
    elif key in vocabulary.numbers["signs"]:
        yield mention("sign", operation=vocabulary.numbers["signs"][key], figure=Figure(0))
    elif period := _read_period(phrase, profile):
        yield mention("period", _OPERATION, period=period, doubt=period.doubt)
    elif number := _read_number(phrase, profile):
        yield number


def _read_period(phrase: Phrase, profile: Profile) -> Period | None:
    is_worded = phrase.is_bare and not phrase.key.isdigit()  # A bare year is a number too.
    return read_period(phrase.text, profile.vocabulary, profile.last_day) if is_worded else None


def _read_number(phrase: Phrase, profile: Profile) -> Mention | None:
    """Read a number with its currency or unit. Any other word after it is no part of it."""
    figure = read_figure(phrase.text) or read_figure(phrase.text, ",")
    if figure is None or _NO_NUMBER.search(phrase.text):
        return None
    if currency := profile.vocabulary.numbers["currencies"].get(figure.unit.lower().rstrip("s")):
        if not any(profile.factor(figure, column) for column in profile.measures):
            figure = figure._replace(currency=currency, unit="")
    elif figure.unit and not any(profile.factor(figure, it) for it in profile.measures):
        is_unit = figure.unit == "%" or is_physical_unit(figure.unit)
        return (
            mention("number", 1 + _FILLER * (figure.unit != "%"), figure=figure)
            if is_unit
            else None
        )
    period = read_period(phrase.text, profile.vocabulary) if phrase.key.isdigit() else None
    if period and not (
        period.first.year in _RECENT_YEARS or profile.is_near_its_years(figure.value)
    ):
        period = None
    return mention("number period" if period else "number", figure=figure, period=period)


def _columns(phrase: Phrase, profile: Profile) -> Iterator[Mention]:
    for column in profile.columns:
        is_verbatim = fold(phrase.text) == fold(column.heading)
        cost = 0.0 if is_verbatim else match_heading(phrase, column, profile)
        if cost is None:
            continue
        if profile.vocabulary.has_role(phrase.key, "which", "who", "when", "where", "from", "to"):
            cost += _OPERATION * 2
        if column in profile.names and profile.says_of(phrase.words, "name") and not is_verbatim:
            cost -= _NAME_OF_THE_ROWS  # A bare `name` is that of the rows.
        if column in profile.keys and _names_the_rows(phrase, column, profile):
            yield mention("subject", cost / 2 - 0.25, column=column)
        is_verb = profile.is_identifier(column) and is_participle(phrase.key)  # as in `ordered`
        if not is_verb:
            yield column_mention(column, profile, cost)
        if column in profile.flags:
            yield cell_mention(column, [profile.flags[column]], cost - 0.05)


def _names_the_rows(phrase: Phrase, key: TableColumn, profile: Profile) -> bool:
    """Tell whether a phrase is a noun for the rows, as `orders` is if each has its `Order ID`."""
    last = phrase.words.rpartition(" ")[2]
    if any(profile.says_of(phrase.words, it) for it in ("name", "identifier")) or is_participle(
        last
    ):
        return False
    return profile.is_identifier(key) or (is_plural(last) and last not in profile.words[key])


def _time_units(phrase: Phrase, profile: Profile) -> Iterator[Mention]:
    """Yield `month` as a column of months, or else as the month of each column of dates."""
    every = profile.vocabulary.time["every"].get(phrase.key)
    if not (unit := every or profile.vocabulary.time_units.get(phrase.key)):
        return
    tags = "group recurring" if every else "column label time part"
    own = [it for it in profile.columns if profile.words[it] == [unit] and it.kind != "date"]
    if unit == "month" and not any(it.kind == "date" for it in profile.times):
        own = own or profile.months[:1]
    for column in own:
        yield column_mention(column, profile).becomes(tags, cost=-0.01)
    for place, column in enumerate(it for it in profile.times if it.kind == "date" and not own):
        part = expressions.date_part(column, unit)
        yield mention(tags, _NAME_OF_THE_ROWS + 0.01 * place, column=column, expression=part)


def _subjects(phrase: Phrase, profile: Profile) -> Iterator[Mention]:
    """Find the words that name the table or its rows."""
    vocabulary, stems = profile.vocabulary, stem(phrase.words).split()
    if not (phrase.is_bare and stems) or vocabulary.has_role(phrase.key, "plain", "prepositions"):
        return
    is_operation = any(role not in FILLERS for role in vocabulary.roles.get(phrase.key, ()))
    is_joined = stem(phrase.words.replace(" ", "")) in profile.own_name
    tag = "plain" if phrase.words.isdigit() else "subject"
    if phrase.words in profile.file_names:
        yield mention("plain")
    elif is_joined or all(each in profile.own_name for each in stems):
        is_weak = tag == "plain" or (is_operation and not vocabulary.has_role(phrase.key, "sort"))
        yield mention(tag, _WEAK if is_weak else _NAME_OF_THE_ROWS * (not is_operation))
    elif len(stems) == 1 and not is_operation:
        is_near = not vocabulary.near_to(stems[0]).isdisjoint(profile.own_name)
        if is_near or stems[0] in profile.title:
            yield mention(tag, _WEAK)
