"""Mentions, which are what a question's phrases stand for, and how rules rewrite them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ragkit.loaders.tables.numbers import Figure
from ragkit.tables.expressions import Expression
from ragkit.tables.planner.periods import Period
from ragkit.tables.planner.profile import Profile
from ragkit.tables.typed import TableColumn

_PASSED_OVER = frozenset({"by", "from", "to", "than", "between"})


class NotUnderstoodError(Exception):
    """A reading has words that no rule could use."""

    def __init__(self, *mentions: "Mention") -> None:
        self.words = [it.text for it in mentions if any(map(str.isalnum, it.text))]
        super().__init__(" ".join(self.words))


@dataclass(frozen=True, eq=False)
class Mention:
    """A phrase of a question, with one thing that it may stand for.

    Attributes:
        tags: What it is, such as `column` and `measure`, or an operation of the vocabulary.
        text: The phrase as it was typed.
        start, end: Its tokens.
        cost: How unlikely this meaning is. The cheapest reading that gives a plan is chosen.
        operation: The operation that it is, or that it was made by.
        column: The column that it names, that has its cells, or that its adjective means.
        expression: The field, the aggregate or the condition that it has become.
        parts: The options of a choice, or the operands of arithmetic.
        cells: The values of the cells that it names.
        figure, period: The number or the time that it names.
        descending: Whether its ranking or order begins with the highest.
        doubt: Why this meaning is a guess.
        clause: How many verbs stand before it.
        is_attached: Whether no verb or preposition parts it from the mention before.
    """

    tags: frozenset[str]
    text: str = ""
    start: int = 0
    end: int = 0
    cost: float = 0.0
    operation: str = ""
    column: TableColumn | None = None
    expression: Expression | None = None
    parts: tuple["Mention", ...] = ()
    cells: tuple[str | float, ...] = ()
    figure: Figure | None = None
    period: Period | None = None
    descending: bool = False
    doubt: str = ""
    clause: int = 0
    is_attached: bool = True

    def has(self, *tags: str) -> bool:
        """Tell whether it has any of these tags."""
        return not self.tags.isdisjoint(tags)

    @property
    def value(self) -> Expression:
        assert self.expression is not None
        return self.expression

    @property
    def own_column(self) -> TableColumn:
        assert self.column is not None
        return self.column

    def becomes(self, tags: str, expression: Expression | None = None, **changes: Any) -> "Mention":
        """Return what a rule makes of it, in its place in the question."""
        expression = expression or self.expression
        return replace(self, tags=frozenset(tags.split()), expression=expression, **changes)


def mention(tags: str, cost: float = 0.0, **fields: Any) -> Mention:
    return Mention(frozenset(tags.split()), cost=cost, **fields)


Rewritten = Mention | Sequence[Mention | None] | None


@dataclass(frozen=True)
class _Part:
    name: str
    tags: tuple[str, ...]
    is_optional: bool


@dataclass(frozen=True)
class Rule:
    patterns: Sequence[Sequence[_Part]]
    rewrite: Callable[..., Rewritten]


def rule(*patterns: str) -> Callable[[Callable[..., Rewritten]], Rule]:
    """Make a function a rule, which rewrites each run of mentions that fits one of the patterns.

    A pattern's parts are like `name:tag|tag?`, and a word such as `from` may stand between two. The
    function gets the reading, and each named part or None. It returns None to refuse the run.
    """

    def parse(part: str) -> _Part:
        name, _, tags = part.rpartition(":")
        return _Part(name, tuple(tags.rstrip("?").split("|")), tags.endswith("?"))

    return lambda rewrite: Rule([list(map(parse, it.split())) for it in patterns], rewrite)


@dataclass
class Reading:
    """One way to read a question on a table: its mentions in order, which rules rewrite into fewer.

    Attributes:
        filters: The conditions, once they have been taken out of `mentions`.
        doubts: What the rules had to guess.
        doubt_on_many_rows: A guess that matters only if several rows pass the conditions.
        is_last_resort: Whether a guess was made only for want of any other meaning.
    """

    profile: Profile
    mentions: list[Mention]
    cost: float = 0.0
    doubts: list[str] = field(default_factory=list)
    filters: list[Mention] = field(default_factory=list)
    doubt_on_many_rows: str = ""
    is_last_resort: bool = False

    def all(self, *tags: str) -> list[Mention]:
        return [it for it in self.mentions if it.has(*tags)]

    def first(self, *tags: str) -> Mention | None:
        return next(iter(self.all(*tags)), None)

    def number(self, tag: str) -> int | None:
        """Return the whole number of the first mention with a tag, such as `limit`."""
        return next((int(it.figure.value) for it in self.all(tag) if it.figure), None)

    def before(self, place: Mention) -> list[Mention]:
        return self.mentions[: self.mentions.index(place)]

    def after(self, place: Mention) -> list[Mention]:
        return self.mentions[self.mentions.index(place) + 1 :]

    def follows(self, place: Mention, *tags: str) -> bool:
        """Tell whether the mention right before another has any of these tags."""
        return any(it.has(*tags) for it in self.before(place)[-1:])

    def take(self, *tags: str) -> list[Mention]:
        """Remove the mentions with any of these tags, and return them."""
        taken = self.all(*tags)
        self.remove(*taken)
        return taken

    def remove(self, *gone: Mention) -> None:
        self.mentions = [it for it in self.mentions if it not in gone]

    def swap(self, old: Mention, new: Mention) -> None:
        self.mentions[self.mentions.index(old)] = new

    def use_up(self, used: Mention) -> None:
        """Leave only a gap where a mention stood that a rule has used from afar."""
        self.swap(used, used.becomes("used", column=None))

    def guess(self, doubt: str, cost: float = 0.0) -> None:
        self.doubts.append(doubt)
        self.cost += cost
        self.is_last_resort |= cost >= 1

    def apply(self, *rules: Rule) -> None:
        """Apply each rule in turn, from the left. A run that got shorter is tried again."""
        for each in rules:
            names = {part.name: None for parts in each.patterns for part in parts if part.name}
            for parts in each.patterns:
                start = 0
                while start < len(self.mentions):
                    length = len(self.mentions)
                    for end, found in self._matches(parts, start, start):
                        if (made := each.rewrite(self, **(names | found))) is not None:
                            made = [made] if isinstance(made, Mention) else made
                            self.mentions[start:end] = filter(None, made)
                            break
                    start += len(self.mentions) >= length

    def _matches(
        self, parts: Sequence[_Part], start: int, at: int
    ) -> Iterator[tuple[int, dict[str, Mention]]]:
        """Yield the end and the named mentions of each way that parts fit, the longest first."""
        if not parts:
            yield at, {}
            return
        part, rest = parts[0], parts[1:]
        for place, found in enumerate(self.mentions[at:], at):
            if found.has(*part.tags):
                for end, named in self._matches(rest, start, place + 1):
                    yield end, named | ({part.name: found} if part.name else {})
            if at == start or not found.tags <= _PASSED_OVER:
                break
        if part.is_optional:
            yield from self._matches(rest, start, at)
