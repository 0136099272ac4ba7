"""Turn what the solver finds in the tables of the hits into candidates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations

from ragkit.answering.evidence import Evidence, Rerank
from ragkit.answering.intent import COMPUTED
from ragkit.answering.question import label_terms, text_terms
from ragkit.answering.tables.entries import DataTable
from ragkit.answering.tables.long_tables import BYTES_PER_CHARACTER, likely_rows
from ragkit.answering.tables.operations import Result, calculate
from ragkit.answering.tables.solver import Solver
from ragkit.core.answers import AnswerKind, Citation
from ragkit.core.documents import Table
from ragkit.core.errors import LimitError
from ragkit.retrievers.names import find_years
from ragkit.system.memory import fits_in_memory

_MAX_NEAR_MISS_RANK = 3  # What a table further down lacks says little.
_MAX_CITED_CELLS = 12  # More operands are cited as one run of rows.
_MIN_MISS_COVERAGE = 0.5


@dataclass(frozen=True)
class Candidate:
    """A possible answer from a table, with the features by which its chance is judged."""

    kind: AnswerKind
    text: str
    evidence: Evidence
    citations: Sequence[Citation]
    features: Mapping[str, float]
    calculation: str | None = None


@dataclass
class TableFindings:
    """These are the candidates, and what the tables that fit the question best are lacking."""

    candidates: list[Candidate] = field(default_factory=list)
    near_misses: list[str] = field(default_factory=list)


def answer_from_tables(tables: Sequence[tuple[Evidence, Table]], rerank: Rerank) -> TableFindings:
    findings, solved = TableFindings(), []
    for item, table in tables:
        assert item.document is not None

        def choose_best(texts: Sequence[str], question: str = item.question.text) -> int | None:
            scores = rerank(question, texts)
            return max(range(len(texts)), key=scores.__getitem__) if scores else None

        rows = likely_rows(item.document, table, item.question)
        solver = Solver(DataTable(item.document, table, rows), item.question, choose_best)
        result = solver.solve()
        if rows is not None and solver.needs_every_row:
            if not fits_in_memory(BYTES_PER_CHARACTER * (table.end - table.start)):
                raise LimitError(
                    f"The table in {item.hit.source} is too long to compute over in the free "
                    "memory. Free some, or query the file with TableToolkit, which uses SQL."
                )
            solver = Solver(DataTable(item.document, table), item.question, choose_best)
            result = solver.solve()
        if not solver.matches:
            continue
        solved.append((solver, item))
        if miss := _describe_near_miss(solver, result, item):
            findings.near_misses += [miss] if item.rank < _MAX_NEAR_MISS_RANK else []
        elif result:
            citations, features = _cite(result, item), _features(solver, result, item)
            candidate = Candidate(
                result.kind, result.text, item, citations, features, result.calculation
            )
            findings.candidates.append(candidate)
    across = list(_across_tables(solved))
    if across and len(across[0].evidence.question.years) < 2:
        findings = TableFindings(across)  # One document's table alone is not what was asked.
    elif across and not any(it.features["precision"] == 1 for it in findings.candidates):
        findings = TableFindings(findings.candidates + across)
    findings.candidates = [_with_agreement(it, findings.candidates) for it in findings.candidates]
    return findings


def _across_tables(solved: Sequence[tuple[Solver, Evidence]]) -> Iterator[Candidate]:
    """Compare an entry in two years that no one table has both of, or in two named documents."""
    for (first, item), (second, other) in permutations(solved, 2):
        operation, years = first.intent.best, first.question.years
        if operation not in COMPUTED or len(years) > 2:
            continue
        if len(years) == 2 and first.lacks_year:
            operands = first.entry_in(max(years)), second.entry_in(min(years))
        elif len(years) < 2 and 0 <= _named_place(item) < _named_place(other):
            operands = (
                first.entry_in(max(years, default=None)),
                second.entry_in(max(years, default=None)),
            )
        else:
            continue
        a, b = operands
        if not (a and b) or (
            len(years) == 2 and label_terms(a.row.name) != label_terms(b.row.name)
        ):
            continue
        unit = first.table.unit_of(a)
        if unit.after == second.table.unit_of(b).after and (
            result := calculate(operation, [a, b], unit)
        ):
            citations = [item.cite(a.cell.start, a.cell.end), other.cite(b.cell.start, b.cell.end)]
            features = _features(first, result, item) | {"named_operands": True}
            yield Candidate("computed", result.text, item, citations, features, result.calculation)


def _named_place(item: Evidence) -> int:
    """Return which of the question's names only this document has, from 0, or else -1."""
    route = item.route
    for place, name in enumerate(route.names if route else ()):
        assert route
        owners = [it for it in route.sources if route.identity(it).issuperset(name.terms)]
        if item.hit.source in owners and len(owners) < len(route.sources):
            return place
    return -1


def _with_agreement(candidate: Candidate, candidates: Sequence[Candidate]) -> Candidate:
    """Note whether other tables that fit the question as well give the same result, or another."""

    def fit(it: Candidate) -> float:
        return it.features["label_coverage"] + it.features["precision"]

    def value(it: Candidate) -> str:
        return "".join(filter(str.isdigit, it.text.partition(" (")[0])) or it.text

    others = [
        value(it)
        for it in candidates
        if it is not candidate and it.kind == candidate.kind and fit(it) >= fit(candidate)
    ]
    # Where a whole and its segments have the same label, the whole is meant, and is the largest.
    sizes = [it.features["size"] for it in candidates if fit(it) >= fit(candidate)]
    agreement = {
        "confirmations": min(others.count(value(candidate)), 2),
        "is_contested": any(other != value(candidate) for other in others)
        and candidate.features["size"] < max(sizes),
        "is_disputed": any(other != value(candidate) for other in others),
    }
    features = {name: value for name, value in candidate.features.items() if name != "size"}
    return replace(candidate, features=features | agreement)


def _known_terms(solver: Solver, item: Evidence) -> frozenset[str]:
    """Return the terms that the chosen entries, the table and the document's name account for."""
    row = solver.matches[0].entry.row
    named = [name for index in row.labels for name in row.columns[index].names]
    known = text_terms(" ".join([solver.table.title, *named])) | item.title_terms
    return known.union(*(match.explained for match in solver.matches))


def _describe_near_miss(solver: Solver, result: Result | None, item: Evidence) -> str:
    """Say what a table lacks, if it is on the subject but has not what was asked for."""
    first, question = solver.matches[0], solver.question
    if solver.intent.of("yes-no", "how-to", "explanation") > 0.5:
        return ""
    known = _known_terms(solver, item)
    missing = question.unexplained(known | text_terms(solver.table.nearby_text))
    if solver.lacks_year and question.coverage(known) >= _MIN_MISS_COVERAGE:
        years = [str(year) for year in question.years if year not in solver.table.years]
        return f"The closest table has no figures for {' or '.join(years)}."
    if (
        not first.entry.cell.text
        and not missing
        and first.by_row
        and first.by_column
        and not result
    ):
        return f"The cell for {first.entry.description} is empty."
    in_document = text_terms(item.text_at(*solver.table.span)[:20_000])
    absent = [word for word in missing if word.term not in in_document]
    # "Titanium hinge" fits every other hinge equally well, and "East" every other region.
    placed = {word.position for word in question.words if word.term in first.by_row}
    qualifiers = [it for it in absent if placed & {it.position - 1, it.position + 1}]
    names = [word for word in absent if word.is_name]
    names_no_row = not first.by_row & {word.term for word in question.subject}
    if (solver.rivals and first.precision < 1 and qualifiers) or (
        names
        and (names_no_row or first.precision < 1)
        and question.coverage(known) >= _MIN_MISS_COVERAGE / 2
    ):
        lacking = " ".join(word.text for word in qualifiers or names)
        return f"The closest table has no row for {lacking}."
    return ""


def _cite(result: Result, item: Evidence) -> list[Citation]:
    cells = [entry.cell for entry in result.operands if entry.cell.text]
    if not cells:
        return []
    if len(cells) <= _MAX_CITED_CELLS:
        return [item.cite(cell.start, cell.end) for cell in cells]
    rows = [entry.row.cells for entry in result.operands]
    whole = item.cite(min(row[0].start for row in rows), max(row[-1].end for row in rows))
    return [item.cite(cells[0].start, cells[0].end), whole]


def _features(solver: Solver, result: Result, item: Evidence) -> dict[str, float]:
    question, first, operation = solver.question, solver.matches[0], solver.intent.best
    known = _known_terms(solver, item)
    nearby = known | text_terms(solver.table.nearby_text)
    labels = set[str]().union(*(match.explained for match in solver.matches))
    extra = set(label_terms(first.entry.row.name)) - labels if first.by_row else set()
    stated = find_years(f"{item.hit.source} {solver.table.title} {solver.table.nearby_text}")
    framing = [w for w in question.words if not w.is_subject and w.term not in labels]
    return {
        "size": next((abs(it.figure.value) for it in result.operands[:1] if it.figure), 0),
        "relevance": item.relevance,
        "rank": min(item.rank, 4),
        "coverage": question.coverage(known),
        "label_coverage": question.coverage(labels),
        "unexplained": min(len(question.unexplained(nearby)), 3),
        "extra_label_words": min(len(extra), 3),
        "precision": min(match.precision for match in solver.matches) if first.by_row else 0.5,
        "has_rivals": solver.rivals > 0,
        "is_guessed": solver.is_guessed,
        "year_unchecked": not solver.table.years and not set(question.years) <= set(stated),
        "intent": solver.intent.of(operation if result.kind != "cell" else "fact"),
        "in_section_of_changes": "chang"
        in label_terms(f"{first.entry.row.section} {first.entry.row.name}")
        and (operation in COMPUTED or "chang" not in labels),
        "framing_words": min(len(framing), 6),
        "is_computed": operation in COMPUTED,
        "is_list": result.kind == "list",
        "named_operands": len(solver.matches) > 1,
        "many_years": len(question.years) > 2 and operation in ("change", "percent-change"),
    }
