"""Answer by a query that code plans, on the table of records that fits the question best."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ragkit.answering.findings import Findings
from ragkit.answering.question import text_terms
from ragkit.answering.tables.statements.search import is_statement
from ragkit.core.cells import row_spans
from ragkit.core.documents import Document, Table
from ragkit.core.drafts import DraftAnswer
from ragkit.indexes.analysis.terms import file_name_words
from ragkit.tables.catalog import Catalog, is_spreadsheet
from ragkit.tables.descriptions import describe_size
from ragkit.tables.execution import run_plan, show_nearest_rows
from ragkit.tables.plan import Plan
from ragkit.tables.planner.planner import Planned, plan_query
from ragkit.tables.planner.vocabulary import normalize, stem
from ragkit.tables.provenance import cite_header, describe_source
from ragkit.tables.typed import TypedTable
from ragkit.tables.unions import has_overlapping_parts, is_a_series

_MAX_TABLES = 8
_MAX_SPREADSHEETS_TRIED = 30
_LONG_TABLE_CHARACTERS = 200_000  # A longer one is typed only if it may well be meant.
_MIN_ROWS_OF_A_LIST = 30  # A shorter table in a document may be read as its text is.
_AS_FITTING = 0.25  # Another table whose plan costs only so much more may be the one that is meant.
_UNION_FIRST = 0.1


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
        if self.nearest and not any(it.is_understood for it in tried):
            tried += (it for place in self._other_spreadsheets() for it in self._plan_on(*place))
        return sorted({it.table: it for it in tried}.values(), key=lambda it: round(it.cost, 2))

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

    def _found_tables(self) -> Iterator[tuple[Document, Table]]:
        """Yield the tables of the hits, and then those of the spreadsheets that are named."""
        findings, seen = self.findings, set()
        old = {it.hit.source for it in findings.superseded}
        for item in (*findings.evidence[:1], *findings.chunks):
            document, hit = item.document, item.hit
            for table in document.tables if document and hit.source not in old else ():
                is_near = (table.start < hit.end and hit.start < table.end) or is_spreadsheet(
                    hit.source
                )
                if document and is_near and (hit.source, table.start) not in seen:
                    seen.add((hit.source, table.start))
                    is_short = table.end - table.start < _LONG_TABLE_CHARACTERS
                    if is_short or item is findings.evidence[0] or self._names(document, table):
                        yield document, table

    def _other_spreadsheets(self) -> Iterator[tuple[Document, Table]]:
        """Yield the tables that the question has a word of, as one long table can fill the hits."""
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
        for typed in self.catalog.typed(document, table):
            own, union = self._plan(typed), self.catalog.union_with(typed)
            if union and not has_overlapping_parts(union):
                whole = self._plan(union)
                is_named = own.is_understood and own.cost + _UNION_FIRST < whole.cost
                own = own if is_named else replace(whole, cost=whole.cost - _UNION_FIRST)
            planned.append(own)
        return planned

    def _plan(self, table: TypedTable) -> Planned:
        if table not in self._planned:
            question, load_embedder = self.findings.typed, self.findings.load_embedder
            self._planned[table] = plan_query(question, table, self._earlier, load_embedder)
        return self._planned[table]

    def _is_meant(self, planned: Planned) -> bool:
        """Tell whether a plan is more than a chance fit of a few words to some table."""
        table, plan = planned.table, planned.plan
        if plan and _is_statement(table) and not _names_its_labels(planned):
            return False  # Its rows may be different measures, which must not be added up.
        is_nearest = self.nearest is not None and table.sources == self.nearest.table.sources
        is_linked = any(it.column and not it.doubt for it in planned.mentions) or any(
            it.has("subject") and it.cost < 1.5 for it in planned.mentions
        )
        is_guessed = bool(plan and plan.doubts) and not is_spreadsheet(table.sources[0])
        return is_nearest or (is_linked and not is_guessed)


def draft_from_records(asked: TableQuestion) -> DraftAnswer | None:
    """Run the plan that fits best. If another table fits as well and differs, that is a doubt."""
    if not asked.understood:
        return None
    best, *others = asked.understood
    draft = _run(best, asked)
    for other in (it for it in others if it.cost - best.cost <= _AS_FITTING):
        rival = _run(other, asked)
        if draft.declined:
            best, draft = other, rival
        elif not rival.declined and (rival.table and rival.table.rows) != (
            draft.table and draft.table.rows
        ):
            doubt = f"A table in {describe_source(other.table)} gives another result. Name one."
            return replace(draft, doubts=[*draft.doubts, doubt])
    return draft


def explain_failure(asked: TableQuestion) -> DraftAnswer | None:
    """Name the words that stopped the plan, and show the nearest rows in place of a figure."""
    planned = asked.nearest
    if not (planned and asked.is_on_records) or planned.table.has_prose:
        return None
    source = describe_source(planned.table)
    if names := _absent_names(planned):
        return DraftAnswer(declined=True, warnings=[f"The table in {source} has no {names}."])
    words = ", ".join(f"“{word}”" for word in dict.fromkeys(planned.not_understood))
    doubt = (
        f"{words or 'The question'} was not understood for the table in {source}, so nothing was "
        "computed. Use the table's own words, or ask a language model."
    )
    cells = [(it.own_column, it.cells) for it in planned.mentions if it.has("cell")]
    draft = show_nearest_rows(planned.table, cells, asked.findings.evidence[0].start)
    return replace(draft, doubts=[doubt])


def _run(planned: Planned, asked: TableQuestion) -> DraftAnswer:
    table = planned.table
    if planned.plan is None:
        headings = ", ".join(column.heading for column in table.columns)
        text = f"{len(table.columns)} columns: {headings}"
        calculation = f"{describe_size(table)}."
        return DraftAnswer(
            text=text,
            kind="computed",
            citations=cite_header(table),
            score=1,
            calculation=calculation,
        )
    return run_plan(
        _with_union_doubt(planned.plan), asked.catalog.database([table]), planned.rivals
    )


def _with_union_doubt(plan: Plan) -> Plan:
    """Doubt a result from several files, unless they are parted by time or the plan parts them."""
    table = plan.table
    if len(table.parts) == 1 or table.columns[-1] in plan.columns or is_a_series(table):
        return plan
    doubt = f"The rows of {describe_source(table)} were taken together. Name one to have only it."
    return replace(plan, doubts=[*plan.doubts, doubt])


def _absent_names(planned: Planned) -> str:
    """Return the unknown words that are names, or that would make a known label another one."""
    mentions, names = planned.mentions, []
    for place, word in enumerate(mentions):
        qualifies = any(
            it.has("partial") and it.start == word.end for it in mentions[place + 1 :][:1]
        )
        is_name = word.start > 0 and not word.text.islower() and word.text[0].isalpha()
        if word.has("unknown", "unplaced") and (qualifies or is_name):
            names.append(word.text)
    return " ".join(names)


def _names_its_labels(planned: Planned) -> bool:
    """Tell whether a question says what the rows are, by the whole heading of their labels."""
    nouns = (it for it in planned.mentions if it.has("label", "subject") and not it.has("time"))
    return any(
        it.column and stem(normalize(it.text)) == stem(normalize(it.column.heading)) for it in nouns
    )


def _is_statement(table: TypedTable) -> bool:
    return is_statement(table.parts[0].document, table.parts[0].table)
