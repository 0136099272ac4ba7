"""Decide what a question asks of a statement, choose the operands, and have the result computed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ragkit.answering.intent import COMPUTED, Intent, classify
from ragkit.answering.question import Question, has_term, label_terms
from ragkit.answering.tables.statements.conditions import find_condition
from ragkit.answering.tables.statements.entries import Entry, Row, Statement
from ragkit.answering.tables.statements.matching import Match, Matcher
from ragkit.answering.tables.statements.operations import Result, calculate, format_like

ChooseBest = Callable[[Sequence[str]], int | None]  # picks the text that best fits the question

_ASKS_FOR_YEARS = re.compile(r"\b(which|what|many)( \w+)? (years?|periods?)\b|^when\b", re.I)
_SHARE_OF_THE_WHOLE = re.compile(r"(.*, )?(what|how much) (\w+ )?of\b", re.I)
_MIN_LOOK_UP = 0.1  # A question this likely to ask for a fact gets a cell as a candidate.
_TIE = 0.05  # Scores that differ by less than this do not tell two entries apart.
_LIKELY = 0.8
_MAX_OPERANDS = 6
_MAX_LISTED = 40
_ALL_NEGATIVE = "The figures are negative, so the largest is the one nearest to zero."


class Solver:
    """The work on one question and one statement.

    Attributes:
        matches: The entries that the question's words chose, once `solve` has run.
        rivals: How many other entries would have fitted as well.
        is_guessed: Whether the entry's year or column was chosen without a word of the question.
    """

    def __init__(self, table: Statement, question: Question, choose_best: ChooseBest) -> None:
        self.condition = find_condition(question.text)
        names = (column.name.lower() for row in table.rows[:1] for column in row.columns)
        if self.condition and any(self.condition.text.lower() in name for name in names):
            self.condition = None  # It names a column, such as `More than 5 years`.
        if self.condition:
            question = replace(question, text=question.text.replace(self.condition.text, "above"))
        self.table, self.question, self._choose_best = table, question, choose_best
        self._matcher = Matcher(table, question)
        self._years = question.years if table.years else []
        self.matches: list[Match] = []
        self.intent, self.rivals, self.is_guessed = question.intent, 0, False

    @property
    def lacks_year(self) -> bool:
        return not set(self._years) <= set(self.table.years)

    def solve(self) -> Result | None:
        year = max((year for year in self._years if year in self.table.years), default=None)
        if not (ranked := self._matcher.rank(year)):
            return None
        self._read_intent(ranked[0])
        if self.intent.best in (*COMPUTED, "largest", "smallest") or self.condition:
            ranked = [match for match in ranked if match.entry.column.holds_figures]
        if not ranked:
            return None
        self.matches = [first := self._part_of_a_total(self._choose(ranked), year)]
        if self.lacks_year:
            return None
        operation = self.intent.best
        if self.condition or operation == "how-many":
            return self._filter(first, counts=operation == "how-many")
        if operation in ("largest", "smallest"):
            return self._extreme(first, max if operation == "largest" else min)
        if operation in ("sum", "mean"):
            return self._aggregate(operation, first)
        if operation in COMPUTED:
            return self._compare(operation, first)
        if operation == "list":
            return self._list(first) or self._look_up(first)
        return self._look_up(first) if self.intent.of("fact", "topic") > _MIN_LOOK_UP else None

    def _read_intent(self, match: Match) -> None:
        """Classify the question without the words of a label, such as `Average price`."""
        question = self.question
        if (
            question.earlier
            and question.intent.best in ("fact", "topic")
            and len(question.words) < 3
        ):
            question = question.earlier  # "And in 2023?" asks the same again.
        in_label = match.by_row if match.precision > 0.6 else frozenset()
        if len(match.by_column) > 1:
            in_label |= match.by_column
        masked = {word.text.lower() for word in question.words if word.term in in_label}
        if len(self._years) > 1 and not match.entry.row.is_total:
            masked -= {"total"}
        self.intent = classify(question.text, masked)
        # "What is the difference between A and B?" asks for an explanation, except of figures.
        if self.intent.best == "explanation" and any(w.term == "differ" for w in question.words):
            self.intent = Intent(
                dict.fromkeys(self.intent.probabilities, 0.0) | {"change": _LIKELY}
            )

    def _choose(self, ranked: list[Match]) -> Match:
        """Return the best entry. If the words leave its column open, its meaning decides."""
        best = ranked[0]
        tied = [
            it
            for it in ranked
            if best.score - it.score < _TIE and it.entry.years == best.entry.years
        ]
        columns = [it for it in tied if it.entry.row is best.entry.row]
        if len(columns) > 1 and any(
            word.term not in best.explained for word in self.question.words
        ):
            texts = [
                f"{it.entry.row.name}. {it.entry.column.name}: {it.entry.cell.text}"
                for it in columns
            ]
            if (chosen := self._choose_best(texts)) is not None:
                best, self.is_guessed = columns[chosen], True
                tied = [it for it in tied if it.entry.index == best.entry.index]
        self.rivals = len({it.entry.cell.text for it in tied}) - 1
        return best

    def _part_of_a_total(self, best: Match, year: int | None) -> Match:
        """Read `net sales of cheese` as the row for cheese, and not as the total of net sales."""
        row, rest = (
            best.entry.row,
            {word.term for word in self.question.unexplained(best.explained)},
        )
        is_whole = row.is_total or row is self.table.rows[-1]
        if not (is_whole and rest) or self.intent.best in ("share", "ratio"):
            return best
        part = self._matcher.another([best], rest, year)
        if part is None or part.precision < 0.75 or not part.by_row & rest:
            return best
        self.rivals = 0
        return replace(part, by_row=part.by_row | best.by_row)

    def entry_in(self, year: int | None) -> Entry | None:
        """Return the entry that `solve` chose, as it is in a year."""
        match = (
            self._matcher.in_year(self.matches[0], year)
            if year and self.table.years
            else self.matches[0]
        )
        return match.entry if match and match.entry.figure else None

    def _look_up(self, first: Match) -> Result | None:
        if len(self._years) > 1:
            entries = self._over_years(first, self.question.year_range)
        else:
            entries = [match.entry for match in self._add_named_operands(first, fully=True)]
            self.is_guessed |= not self._years and len(self.table.years) > 1
        if not entries or not all(entry.cell.text for entry in entries):
            return None
        return Result("cell", "; ".join(map(self._show, entries)), entries)

    def _show(self, entry: Entry) -> str:
        text, figure = entry.text, entry.figure
        if figure and entry.column.holds_figures and not entry.is_dash:
            stated = self.table.with_unit(entry)
            before = "" if figure.currency else stated.currency
            after = "" if figure.unit else f" {stated.unit}".replace(" %", "%").rstrip()
            text = f"{before}{text.replace('$ ', '$')}{after}"
        return f"{text} ({entry.description})"

    def _compare(self, operation: str, first: Match) -> Result | None:
        """Run an operation on two operands: one entry in two years, or two entries."""
        is_over_time = operation in ("change", "percent-change")
        if len(self._years) > 1 and operation == "share":
            return None  # One year is no share of another.
        if len(self._years) > 1:
            ends = [max(self._years), min(self._years)] if is_over_time else self._years[:2]
            operands = self._over_years(first, ends)
        elif len(pair := self._add_named_operands(first, 2)) == 2 and operation != "percent-change":
            operands = [match.entry for match in sorted(pair, key=self._position)]
        elif is_over_time and first.entry.years:
            self.matches, latest = [first], max(first.entry.years)
            earlier = [year for year in self.table.years if year < latest]
            operands = self._over_years(first, [latest, max(earlier)]) if earlier else []
            self.is_guessed |= not self._years and len(self.table.years) > 2
        else:
            operands = [] if is_over_time else [first.entry, *self._total_of(first.entry)]
        if operation == "share" and len(self.matches) == 2 and self._names_the_whole_first():
            operands.reverse()
        return self._calculate(operation, operands)

    def _names_the_whole_first(self) -> bool:
        """Tell `What percentage of sales is A?` from `What is A as a percentage of sales?`"""
        first, second = sorted(self.matches, key=self._position)
        if first.entry.row.is_total != second.entry.row.is_total:
            return first.entry.row.is_total
        return _SHARE_OF_THE_WHOLE.match(self.question.text) is not None

    def _aggregate(self, operation: str, first: Match) -> Result | None:
        if len(self._years) > 1:
            return self._calculate(operation, self._over_years(first, self.question.year_range))
        if len(named := self._add_named_operands(first)) > 1:
            return self._calculate(operation, [match.entry for match in named])
        rows = self._rows_like(first)
        if len(rows) > 1:
            self.rivals = 0
            return self._calculate(operation, _filled(rows, first.entry.index))
        if not self._years and len(self.table.years) > 1:
            return self._calculate(operation, self._over_years(first, self.table.years))
        return self._look_up(first) if operation == "sum" else None

    def _extreme(self, first: Match, choose: Callable[..., Entry]) -> Result | None:
        is_over_years = bool(_ASKS_FOR_YEARS.search(self.question.text) and self.table.years)
        if is_over_years:
            entries = self._over_years(
                first, self._years if len(self._years) > 1 else self.table.years
            )
        elif len(named := self._add_named_operands(first)) > 1:
            entries = [match.entry for match in named]
        else:
            entries, self.rivals = _filled(self._rows_like(first), first.entry.index), 0
        values = {entry: entry.figure.value for entry in entries if entry.figure}
        if len(values) < 2:
            return None
        best = choose(values, key=values.__getitem__)
        winners = [entry for entry in values if values[entry] == values[best]]
        names = [str(it.years[0]) if is_over_years else it.row.name for it in winners]
        text = (
            f"{' and '.join(names)}, with {format_like(values[best], self.table.with_unit(best))}"
        )
        series = best.row.name if is_over_years else best.column.name
        calculation = f"{choose.__name__} of {len(values)} values of {series}"
        others = [entry for entry in values if entry not in winners]
        doubts = [_ALL_NEGATIVE] if max(values.values()) <= 0 else []
        return Result("computed", text, [*winners, *others], calculation, doubts)

    def _filter(self, first: Match, *, counts: bool) -> Result | None:
        """Count or name the rows, or the years, that the question's words and condition select."""
        is_over_years = bool(_ASKS_FOR_YEARS.search(self.question.text) and self.table.years)
        rows = self._rows_like(first)
        if not (self.condition or is_over_years) and self._holds_the_count(first, rows):
            return self._aggregate("sum", first) if len(rows) > 1 else self._look_up(first)
        if is_over_years:
            entries = self._over_years(first, self.table.years)
        else:
            entries, self.rivals = _filled(rows, first.entry.index if self.condition else 0), 0
        self.is_guessed &= self.condition is not None  # A count of rows needs no column.
        series = first.entry.row.name if is_over_years else first.entry.column.name
        passed = [entry for entry in entries if self._passes(entry)]
        if not entries or not (counts or passed):
            return None
        rule = f" where {series} is {self.condition.text}" if self.condition else ""
        what = "years" if is_over_years else "rows"
        labels = [
            label
            for label in first.entry.row.labels.values()
            if set(label_terms(label)) & first.by_row
        ]
        scope = f" with {' and '.join(labels)}" if labels and not is_over_years else ""
        names = [str(it.years[0]) if is_over_years else it.row.name for it in passed]
        text = str(len(passed)) if counts else ", ".join(names)
        calculation = f"{'count of ' if counts else ''}the {what}{scope}{rule}"
        return Result("computed", text, passed or entries, calculation)

    def _holds_the_count(self, first: Match, rows: Sequence[Row]) -> bool:
        """Tell whether `how many` asks for a figure that the table has, and not for its rows."""
        subject = {word.term for word in self.question.subject}
        names_column = first.entry.column.holds_figures and bool(first.by_column & subject)
        return names_column or (len(rows) == 1 and first.entry.column.holds_figures)

    def _passes(self, entry: Entry) -> bool:
        if self.condition is None:
            return True
        return entry.figure is not None and self.condition.holds(self.table.with_unit(entry))

    def _list(self, first: Match) -> Result | None:
        if _ASKS_FOR_YEARS.search(self.question.text) and self.table.years:
            entries = self._over_years(first, self.table.years)
            years = ", ".join(map(str, self.table.years))
            self.rivals = 0
            return Result("list", years, entries or [first.entry])
        rows = self._rows_like(first)
        if not 1 < len(rows) <= _MAX_LISTED or (first.by_column and len(self._years) != 1):
            return None
        self.rivals = 0
        return Result("list", "; ".join(row.name for row in rows), _filled(rows, 0))

    def _rows_like(self, first: Match) -> list[Row]:
        """Return the rows that the question selects, which is all of them if it names none.

        Where the columns are no periods the rows are records, and to select those takes a query.
        """
        if not any(column.years for column in first.entry.row.columns):
            return [first.entry.row] if first.by_row and not self.rivals else []
        subject = {word.term for word in self.question.subject}
        wanted = first.by_row & subject
        parts = [it for it in self._matcher.rows if not it.row.is_total]
        chosen = [it.row for it in parts if wanted <= it.explained]
        if not chosen and first.entry.row.is_total:  # It names a total, and so means its parts.
            chosen = [it.row for it in parts if it.row.section == first.entry.row.section]
        years = set(self._years)
        chosen = [
            row
            for row in chosen
            if not (years and row.years) or years & set(row.years) or first.entry.column.years
        ]
        return sorted(chosen, key=lambda row: row.cells[0].row)

    def _over_years(self, first: Match, years: Sequence[int]) -> list[Entry]:
        found = [self._matcher.in_year(first, year) for year in years]
        entries = [match.entry for match in found if match]
        return entries if len(set(entries)) == len(years) else []

    def _add_named_operands(
        self, first: Match, most: int = _MAX_OPERANDS, *, fully: bool = False
    ) -> list[Match]:
        """Add the entries that the question's other words name. `fully` asks for whole labels."""
        year = first.entry.years[0] if first.entry.years and first.entry.column.years else None
        self.matches = [first]
        while len(self.matches) < most:
            explained = frozenset[str]().union(*(match.explained for match in self.matches))
            rest = {word.term for word in self.question.unexplained(explained)}
            if most == 2 and not has_term(explained, "total"):
                rest |= {"total"} & self._matcher.weights.keys()
            other = self._matcher.another(self.matches, rest, year) if rest else None
            if other is None or (other.by_row & rest and other.precision < (1 if fully else 0.5)):
                break
            self.matches.append(other)
            self.rivals = 0
        return sorted(self.matches, key=self._position)

    def _position(self, match: Match) -> float:
        """Return where in the question the words stand that only this operand has."""
        others = frozenset[str]().union(*(it.explained for it in self.matches if it is not match))
        own = [
            word.position for word in self.question.words if word.term in match.explained - others
        ]
        return sum(own) / len(own) if own else float("inf")

    def _total_of(self, entry: Entry) -> list[Entry]:
        totals = [
            row for row in self.table.rows if row.is_total and row.cells[0].row > entry.cell.row
        ]
        return [Entry(row, entry.index) for row in totals[:1]]

    def _calculate(self, operation: str, operands: Sequence[Entry]) -> Result | None:
        return (
            calculate(operation, operands, self.table.with_unit(operands[0])) if operands else None
        )


def _filled(rows: Sequence[Row], index: int) -> list[Entry]:
    return [Entry(row, index) for row in rows if row.cells[index].text]
