"""A query that a language model wrote, parsed to see what it reads, compares and computes."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress

import sqlglot
from sqlglot import exp

from ragkit.core.errors import ConfigError
from ragkit.tables.engine import Database, quote_name
from ragkit.tables.expressions import Expression, Style
from ragkit.tables.typed import TableColumn, TypedTable

_NEGATIONS = (exp.Not, exp.NEQ, exp.Except, exp.Case, exp.LTE, exp.GTE, exp.LT, exp.GT)
_DATE_PARTS = ("YEAR", "QUARTER", "MONTH", "DAY")
_STYLES: dict[type, Style] = {exp.Sum: "column", exp.Max: "column", exp.Min: "column"}
_STYLES |= {exp.Avg: "fraction", exp.Median: "fraction"}
_IN_WORDS = {
    "SUM(": "total of (",
    "AVG(": "average of (",
    "MAX(": "highest of (",
    "MIN(": "lowest of (",
}
_IN_WORDS |= {"COUNT(*)": "count of rows", "COUNT(": "count of (", " DESC": " from the highest"}
_IN_WORDS |= {
    " ASC": " from the lowest",
    " <> ": " is not ",
    " = ": " is ",
    " AND ": " and ",
    " OR ": " or ",
}


class ParsedQuery:
    """One SELECT statement on some tables.

    Raises:
        ConfigError: The text is not one such statement, or it reads none of the tables.
    """

    def __init__(self, sql: str, tables: Sequence[TypedTable]) -> None:
        try:
            statements = list(filter(None, sqlglot.parse(sql, read="sqlite")))
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            raise ConfigError(f"It is not valid SQL: {str(error).splitlines()[0]}") from error
        if len(statements) != 1 or not isinstance(statements[0], exp.Query):
            raise ConfigError("Only one SELECT statement is allowed.")
        self._tree = statements[0]
        self._by_name = {table.name: table for table in tables}
        named = (it.name.lower() for it in self._tree.find_all(exp.Table))
        self.tables = [self._by_name[it] for it in dict.fromkeys(named) if it in self._by_name]
        if not self.tables:
            raise ConfigError(f"It must read a table: {', '.join(self._by_name)}.")
        self.sql = " ".join(sql.split()) if "  " not in sql and "--" not in sql else sql
        self.sql = self._in_sqlite() or self.sql.rstrip("; ")

    @functools.cached_property
    def columns(self) -> list[TableColumn]:
        """The columns that it reads."""
        found = (self._column(it) for it in self._tree.find_all(exp.Column))
        return list(dict.fromkeys(filter(None, found)))

    @functools.cached_property
    def literals(self) -> list[str]:
        return [literal.name for literal in self._tree.find_all(exp.Literal)]

    @property
    def can_negate(self) -> bool:
        return self._tree.find(*_NEGATIONS) is not None

    @property
    def is_compound(self) -> bool:
        return isinstance(self._tree, exp.Union)

    @property
    def grouped_by(self) -> list[int]:
        """The places of its groups among its outputs, if each row of the result is one group."""
        group, outputs = self._tree.args.get("group"), self._tree.selects
        if not group or any(it.is_star for it in outputs):
            return []

        def place_of(key: exp.Expr) -> int | None:
            if key.is_int:
                return int(key.name) - 1
            is_alias = isinstance(key, exp.Column) and not self._column(key)
            names = [(it.alias if is_alias else it.unalias().sql()).lower() for it in outputs]
            name = (key.name if is_alias else key.sql()).lower()
            return names.index(name) if name in names else None

        places = set(map(place_of, group.expressions))
        return [] if None in places else sorted(it for it in places if it is not None)

    def within_group(self, row: Sequence[str | float | None]) -> "ParsedQuery":
        """Return this query of only the group that one row of its result stands for."""
        tree = self._tree.copy()
        assert isinstance(tree, exp.Select)
        for place in self.grouped_by:
            key = exp.paren(tree.selects[place].unalias())
            tree = tree.where(exp.Is(this=key, expression=exp.convert(row[place])))
        return ParsedQuery(tree.sql("sqlite"), self.tables)

    def find_rows(self, database: Database) -> dict[TypedTable, Sequence[int]]:
        """Return the rows that it uses of each table, which count from 0."""
        used: dict[TypedTable, Sequence[int]] = {}
        for table, sql in self._row_queries():
            with suppress(ConfigError):  # An inner SELECT may depend on the one around it.
                if table not in used:
                    used[table] = [rowid - 1 for rowid in database.integers(sql)]
        return used

    def compared_texts(self) -> Iterator[tuple[TableColumn, str]]:
        """Yield each text that a column of texts is tested to be, with that column."""
        for test in self._tree.find_all(exp.EQ, exp.NEQ, exp.In):
            column = self._column(test.this)
            for other in test.expressions if isinstance(test, exp.In) else [test.expression]:
                if column and column.kind == "text" and other.is_string:
                    yield column, other.name

    def ungrouped_column(self) -> str | None:
        """Return a column that stands beside a sum or a count, with nothing to group them by.

        SQLite takes it from any one row. Beside MAX or MIN alone, that is the right row.
        """
        for select in self._tree.find_all(exp.Select):
            parts = [*select.expressions, *filter(None, [select.args.get("order")])]
            totals = [it for part in parts for it in _aggregates(part, select)]
            is_extreme = len(totals) == 1 and isinstance(totals[0], exp.Max | exp.Min)
            if totals and not is_extreme and not select.args.get("group"):
                plain = (it for it in select.expressions if isinstance(it.unalias(), exp.Column))
                return next((it.unalias().name for it in plain), None)
        return None

    def outputs(self, names: Sequence[str]) -> list[Expression]:
        """Return what each column of its result is, as far as that shows how to write it."""
        selected = self._tree.selects if len(self._tree.selects) == len(names) else ()
        outputs = [Expression("", name, style="plain") for name in names]
        for index, output in enumerate(it.unalias() for it in selected):
            if column := self._column(output):
                outputs[index] = Expression(quote_name(column.name), column.heading, (column,))
            elif type(output) in _STYLES and (column := self._column(output.this)):
                outputs[index] = Expression("", names[index], (column,), _STYLES[type(output)])
        return outputs

    def _row_queries(self) -> Iterator[tuple[TypedTable, str]]:
        """Yield queries of the ids of the rows that it uses, from its outermost SELECT inwards."""
        for select in self._tree.find_all(exp.Select):
            sources = [it for it in select.find_all(exp.Table) if it.parent_select is select]
            is_grouped = select.args.get("group") or select.args.get("distinct")
            is_computed = is_grouped or any(
                any(_aggregates(it, select)) for it in select.expressions
            )
            for source in (it for it in sources if it.name.lower() in self._by_name):
                rows = select.copy()
                for clause in (
                    ("group", "having", "order", "limit", "offset", "distinct")
                    if is_computed
                    else ()
                ):
                    rows.set(clause, None)
                if (
                    select is not self._tree
                    and self._tree.ctes
                    and not select.find_ancestor(exp.With)
                ):
                    rows.set("with_", self._tree.args["with_"].copy())
                rowid = exp.column("_rowid_", source.alias_or_name).as_("_row")
                rows = rows.select(rowid, append=not is_computed)
                yield (
                    self._by_name[source.name.lower()],
                    f"SELECT DISTINCT _row FROM ({rows.sql('sqlite')})",
                )

    @property
    def words(self) -> str:
        """Its outermost clauses, with words for the commonest of their signs."""
        arguments = self._tree.args

        def say(parts: Sequence[exp.Expr]) -> str:
            text = ", ".join(part.unalias().sql("sqlite") for part in parts)
            for sign, words in _IN_WORDS.items():
                text = text.replace(sign, words)
            return text

        parts = ["the rows" if self._tree.is_star else say(self._tree.selects)]
        for clause, words in (
            ("group", "for each"),
            ("where", "where"),
            ("having", "only if"),
            ("order", "by"),
        ):
            if found := arguments.get(clause):
                parts.append(f"{words} {say(found.expressions or [found.this])}")
        if limit := arguments.get("limit"):
            parts.append(f"the first {say([limit.expression])}")
        text = ", ".join(parts)
        return text[:1].upper() + text[1:]

    def _in_sqlite(self) -> str | None:
        """Return it rewritten, if it has the forms of other engines that models often use."""
        tree, changed = self._tree.copy(), False
        for extract in list(tree.find_all(exp.Extract)):
            if (part := extract.name.upper()) in _DATE_PARTS:
                extract.replace(exp.Anonymous(this=part, expressions=[extract.expression]))
                changed = True
        for division in list(tree.find_all(exp.Div)):
            if division.expression.find(exp.Count):  # SQLite would drop the fraction.
                division.set("expression", exp.cast(division.expression, "REAL"))
                changed = True
        if not (changed or tree.find(exp.ILike)):
            return None
        self._tree = tree
        return str(tree.sql("sqlite"))

    def _column(self, node: object) -> TableColumn | None:
        if not isinstance(node, exp.Column):
            return None
        aliases = {
            it.alias_or_name.lower(): it.name.lower() for it in self._tree.find_all(exp.Table)
        }
        tables = [it for it in self.tables if aliases.get(node.table.lower(), it.name) == it.name]
        return next((it for t in tables for it in t.columns if it.name == node.name.lower()), None)


def _aggregates(part: exp.Expr, select: exp.Select) -> Iterator[exp.Expr]:
    """Yield the aggregates in a part of a SELECT that are its own, and no window's."""
    for found in part.find_all(exp.AggFunc):
        if found.parent_select is select and not found.find_ancestor(exp.Window):
            yield found
