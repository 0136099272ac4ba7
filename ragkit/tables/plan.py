"""A plan of a query on one table, which writes itself in SQL and in words."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.tables.engine import quote_name
from ragkit.tables.expressions import Expression, all_of
from ragkit.tables.typed import TableColumn, TypedTable


@dataclass(frozen=True)
class Order:
    key: Expression
    descending: bool = False

    @property
    def sql(self) -> str:
        has_gaps = any(column.has_gaps for column in self.key.columns)
        last = " NULLS LAST" if has_gaps or self.key.is_aggregate else ""
        return f"{self.key.sql} DESC" if self.descending else f"{self.key.sql}{last}"


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A query on one table.

    Attributes:
        table: The table.
        asked: The values that the question asks for.
        shown: Further values that support those, such as the figure that rows are ranked by.
        where, groups, having, order, limit, offset, distinct: These are as in SQL.
        within: The groups that are each ranked by themselves.
        groups_keep_order: Whether groups come in the order of the table, as month names should.
        counts_groups: Whether the result is only the number of groups.
        tests_rows: Whether the question is only whether there are such rows.
        doubts: What was guessed in planning it.
        doubt_on_many_rows: A guess that matters only if more than one row passes `where`.
        doubt_on_no_rows: Why a count of 0 may mislead.
        is_last_resort: Whether a guess was made only for want of any other meaning.
    """

    table: TypedTable
    asked: Sequence[Expression]
    shown: Sequence[Expression] = ()
    where: Sequence[Expression] = ()
    groups: Sequence[Expression] = ()
    having: Sequence[Expression] = ()
    order: Order | None = None
    limit: int | None = None
    offset: int = 0
    distinct: bool = False
    within: Sequence[Expression] = ()
    groups_keep_order: bool = False
    counts_groups: bool = False
    tests_rows: bool = False
    doubts: Sequence[str] = ()
    doubt_on_many_rows: str = ""
    doubt_on_no_rows: str = ""
    is_last_resort: bool = False

    @property
    def outputs(self) -> list[Expression]:
        return list(dict.fromkeys([*self.within, *self.asked, *self.shown]))

    @property
    def columns(self) -> list[TableColumn]:
        """The columns that its result depends on."""
        computed = [it for it in self.outputs if not it.is_column]
        keys = [self.order.key] if self.order else []
        parts = (*computed, *self.where, *self.groups, *self.having, *keys)
        return list(dict.fromkeys(column for part in parts for column in part.columns))

    @property
    def grouped_by(self) -> list[int]:
        """The places of its groups among its outputs, if each row of the result is one group."""
        is_named = not (self.counts_groups or self.within) and {*self.groups} <= {*self.outputs}
        return [n for n, it in enumerate(self.outputs) if is_named and it in self.groups]

    @property
    def lists_rows(self) -> bool:
        """Whether each row of the result is one row of the table."""
        is_computed = self.groups or self.within or any(it.is_aggregate for it in self.outputs)
        return not (is_computed or self.distinct)

    @property
    def sql(self) -> str:
        outputs = [_with_alias(it) for it in self.outputs]
        if self.counts_groups:
            return f'SELECT COUNT(*) AS "Count" FROM ({self.select(self.groups[0].sql)})'
        if not (self.within and self.order):
            return self.select("DISTINCT " * self.distinct + ", ".join(outputs))
        groups = ", ".join(it.sql for it in self.within)
        place = f"RANK() OVER (PARTITION BY {groups} ORDER BY {self.order.sql}) AS _place"
        names = ", ".join(it.sql if it.is_column else quote_name(it.words) for it in self.outputs)
        ranked = f"SELECT {', '.join(outputs)}, {place} {self._source()}"
        return f"SELECT {names} FROM ({ranked}) WHERE _place <= {self.limit} ORDER BY 1, _place"

    def select(self, outputs: str) -> str:
        """Return this query with other outputs."""
        clauses = [f"SELECT {outputs}", self._source()]
        if self.order:
            clauses.append(f"ORDER BY {self.order.sql}")
        elif self.groups and self.groups_keep_order:
            clauses.append("ORDER BY MIN(_rowid_)")
        if self.limit is not None:
            clauses.append(
                f"LIMIT {self.limit}" + (f" OFFSET {self.offset}" if self.offset else "")
            )
        return " ".join(clauses)

    @property
    def words(self) -> str:
        groups = " and ".join(it.words for it in self.groups if it not in self.within)
        named = [it for it in self.asked if it not in self.groups] or self.shown[:1]
        values = ", ".join(it.words for it in dict.fromkeys(named))
        if self.counts_groups:
            text = f"Count of different {groups}"
        elif self.lists_rows and len(self.shown) > 2:
            text = "The rows"
        else:
            text = " for each ".join(filter(None, [values, groups]))
        parts = [f"Each different {text}" if self.distinct else text]
        if where := all_of(self.where).words:
            parts.append(f"where {where}")
        if self.having:
            parts.append(f"only if {all_of(self.having).words}")
        if self.order and (self.limit or self.order.key not in self.groups):
            parts.append(self.order_in_words())
        return ", ".join(parts)

    def _source(self) -> str:
        clauses = [f"FROM {quote_name(self.table.name)}"]
        if self.where:
            clauses.append(f"WHERE {all_of(self.where).sql}")
        if self.groups:
            clauses.append(f"GROUP BY {', '.join(it.sql for it in self.groups)}")
        if self.having:
            clauses.append(f"HAVING {all_of(self.having).sql}")
        return " ".join(clauses)

    def order_in_words(self) -> str:
        assert self.order
        order = self.order
        is_time = not order.key.columns or order.key.columns[0].kind == "date"
        ends = (
            ("first", "last") if is_time and order.key.style != "count" else ("lowest", "highest")
        )
        end, key = ends[order.descending], order.key.words
        if self.limit is None:
            return f"by {key} from the {end}"
        if self.offset:
            return f"number {self.offset + 1} from the {end} by {key}"
        within = "".join(f" in each {it.words}" for it in self.within)
        count = f"{self.limit} " if self.limit > 1 else ""
        return f"the {count}{end}{'' if self.groups else f' by {key}'}{within}"


def _with_alias(output: Expression) -> str:
    return output.sql if output.is_column else f"{output.sql} AS {quote_name(output.words)}"
