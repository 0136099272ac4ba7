"""Plan a question on each table that its search found, to see which table it is about."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from itertools import filterfalse, islice

from ragkit.answering.findings import Findings
from ragkit.answering.question import text_terms
from ragkit.answering.tables.statements.search import is_statement
from ragkit.core.answers import Citation
from ragkit.core.cells import row_spans
from ragkit.core.documents import Document, Table
from ragkit.indexes.analysis.terms import file_name_words
from ragkit.tables.catalog import Catalog, is_spreadsheet
from ragkit.tables.plan import Plan
from ragkit.tables.planner.planner import Planned, plan_query
from ragkit.tables.planner.vocabulary import normalize, stem
from ragkit.tables.typed import TypedTable
from ragkit.tables.unions import has_overlapping_parts

_MAX_TABLES = 8
_MAX_SPREADSHEETS_TRIED = 30
_LONG_TABLE_CHARACTERS = 200_000  # A longer one is typed only if it may well be meant.
_MIN_ROWS_OF_A_LIST = 30  # A shorter table in a document may be read as its text is.
_MAX_COLUMNS_OF_A_GLOSSARY = 3
_WORDS_OF_A_DESCRIPTION = 2.5  # in lower case, on average, which a name or an address does not have
_CLEAR_RELEVANCE = 4.0  # in log-odds. Below it, a sheet that the search missed may be meant.
_UNION_FIRST = 0.1
_UNPIVOTED_LAST = 0.9
_NAMES_THE_TABLE = 1.5  # A mention of the rows that costs less is no word such as `items`.


class TableQuestion:
    """A question, planned on each table that its search found."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.catalog = findings.tables or Catalog(list, findings.get_document)
        self._earlier = [it.text for it in findings.history if it.role == "user"]
        self._planned: dict[TypedTable, Planned] = {}

    @functools.cached_property
    def nearest(self) -> Planned | None:
        """The planning on the table that the best evidence is in, if it is in one."""
        for best in self.findings.evidence[:1]:
            if best.document and (table := best.touched_table):
                return min(
                    self._plan_on(best.document, table), key=lambda it: it.cost, default=None
                )
        return None

    @functools.cached_property
    def tried(self) -> list[Planned]:
        """The planning on each table, the most fitting first."""
        tried = [
            it
            for place in islice(self._found_tables(), _MAX_TABLES)
            for it in self._plan_on(*place)
        ]
        is_weak = any(best.relevance < _CLEAR_RELEVANCE for best in self.findings.evidence[:1])
        if (self.nearest or is_weak) and not any(it.is_understood for it in tried):
            tried += (it for place in self._other_spreadsheets() for it in self._plan_on(*place))
        return sorted({it.table: it for it in tried}.values(), key=_fit)

    @functools.cached_property
    def understood(self) -> list[Planned]:
        return [it for it in self.tried if it.is_understood and self._is_meant(it)]

    @property
    def is_on_a_statement(self) -> bool:
        return any(_is_statement(it.table) for it in self.understood[:1])

    @property
    def is_on_records(self) -> bool:
        """Whether the best evidence is in a list of records, of which a few rows show little."""
        if self.nearest is None or _is_statement(table := self.nearest.table):
            return False
        return is_spreadsheet(table.sources[0]) or table.row_count >= _MIN_ROWS_OF_A_LIST

    def is_in_a_glossary(self, citation: Citation) -> bool:
        document = self.findings.get_document(citation.source)
        if not (document and (table := document.table_at(citation.start))):
            return False
        return any(map(_is_a_glossary, self.catalog.typed(document, table)))

    def _found_tables(self) -> Iterator[tuple[Document, Table]]:
        """Yield the tables of the hits. A hit in a workbook brings each of its sheets."""
        findings, seen = self.findings, set()
        old = {it.hit.source for it in findings.superseded}
        for place, item in enumerate((*findings.evidence[:1], *findings.chunks)):
            document, hit = item.document, item.hit
            if document is None or hit.source in old:
                continue
            for table in document.tables:
                is_hit = table.start < hit.end and hit.start < table.end
                if (is_hit or is_spreadsheet(hit.source)) and (hit.source, table.start) not in seen:
                    seen.add((hit.source, table.start))
                    is_short = table.end - table.start < _LONG_TABLE_CHARACTERS
                    if is_short or place == 0 or self._names(document, table):
                        yield document, table

    def _other_spreadsheets(self) -> Iterator[tuple[Document, Table]]:
        """Yield the tables that the question has a word of, as other text can fill the hits."""
        sources = list(filter(is_spreadsheet, self.catalog.sources()))
        for source in sources if len(sources) <= _MAX_SPREADSHEETS_TRIED else ():
            if document := self.catalog.get_document(source):
                yield from ((document, it) for it in document.tables if self._names(document, it))

    def _names(self, document: Document, table: Table) -> bool:
        """Tell whether the question has a word of a table's header, or of its file's name."""
        start, end = next(row_spans(document.text, table.start, table.end))
        own = text_terms(
            f"{file_name_words(document.source)} {table.name} {document.text[start:end]}"
        )
        return any(word.term in own for word in self.findings.question.words)

    def _plan_on(self, document: Document, table: Table) -> list[Planned]:
        """Plan on a table or, unless the question names it, on all that have its columns."""
        planned = []
        for typed in filterfalse(_is_a_glossary, self.catalog.typed(document, table)):
            own, union = self._plan(typed), self.catalog.union_with(typed)
            if union and not has_overlapping_parts(union):
                whole = self._plan(union)
                is_named = own.is_understood and own.cost + _UNION_FIRST < whole.cost
                own = own if is_named else replace(whole, cost=whole.cost - _UNION_FIRST)
            planned.append(own)
            if (figures := self.catalog.by_period(typed)) and (long := self._plan(figures)).plan:
                plan = _with_doubts_on_figures(long.plan)
                planned.append(replace(long, plan=plan, cost=long.cost + _UNPIVOTED_LAST))
        return planned

    def _plan(self, table: TypedTable) -> Planned:
        if table not in self._planned:
            question, load_embedder = self.findings.typed, self.findings.load_embedder
            self._planned[table] = plan_query(question, table, self._earlier, load_embedder)
        return self._planned[table]

    def _is_meant(self, planned: Planned) -> bool:
        """Tell whether a plan is more than a chance fit of a few words to some table."""
        table, plan = planned.table, planned.plan
        if plan and plan.doubts and table.has_prose:
            return False  # Its cells are to be read.
        if plan and _is_statement(table) and not (table.is_unpivoted or _names_its_labels(planned)):
            return False  # Its rows may be different measures, which must not be added up.
        is_nearest = self.nearest is not None and table.sources == self.nearest.table.sources
        is_linked = any(it.column and not it.doubt for it in planned.mentions) or any(
            it.has("subject") and it.cost < _NAMES_THE_TABLE for it in planned.mentions
        )
        is_guessed = bool(plan and plan.doubts) and not is_spreadsheet(table.sources[0])
        return is_nearest or (is_linked and not is_guessed)


def _fit(planned: Planned) -> tuple[float, int]:
    """Sort by cost. Of two versions of a table that fit alike, the longer comes first."""
    return round(planned.cost, 2), -planned.table.row_count


def _with_doubts_on_figures(plan: Plan) -> Plan:
    """Doubt a plan on unpivoted figures that takes rows or years together unasked."""
    *labels, period, _ = plan.table.columns
    used, doubts = {*plan.columns, *(it for each in plan.asked for it in each.columns)}, []
    if used.isdisjoint(labels) and not plan.table.totals:
        doubts.append("All rows were taken together, though they may be different measures.")
    if period.holds_years and period not in used:
        doubts.append("All years were taken together.")
    return replace(plan, doubts=[*plan.doubts, *doubts])


def _names_its_labels(planned: Planned) -> bool:
    """Tell whether a question says what the rows are, by the whole heading of their labels."""
    nouns = (it for it in planned.mentions if it.has("label", "subject") and not it.has("time"))
    return any(
        it.column and stem(normalize(it.text)) == stem(normalize(it.column.heading)) for it in nouns
    )


def _is_a_glossary(table: TypedTable) -> bool:
    """Tell whether a document's table only sets terms beside their descriptions, to be read."""
    if is_spreadsheet(table.sources[0]) or len(table.columns) > _MAX_COLUMNS_OF_A_GLOSSARY:
        return False
    cells = [str(value).split() for value in table.columns[-1].distinct]
    plain_words = sum(word.islower() for cell in cells for word in cell)
    mostly_differ = 2 * len(cells) > table.columns[-1].filled
    is_described = mostly_differ and plain_words >= _WORDS_OF_A_DESCRIPTION * len(cells)
    return is_described and all(column.kind == "text" for column in table.columns)


def _is_statement(table: TypedTable) -> bool:
    return is_statement(table.parts[0].document, table.parts[0].table)
