"""Turn what the solver finds in the statements of the hits into candidates, and choose one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from ragkit.answering.confidence import estimate
from ragkit.answering.evidence import Evidence, Rerank
from ragkit.answering.findings import Findings
from ragkit.answering.intent import COMPUTED
from ragkit.answering.question import label_terms, text_terms
from ragkit.answering.tables.statements.entries import Statement
from ragkit.answering.tables.statements.operations import Result, calculate
from ragkit.answering.tables.statements.search import find_tables
from ragkit.answering.tables.statements.solver import Solver
from ragkit.core.answers import Citation
from ragkit.core.drafts import DraftAnswer
from ragkit.retrievers.names import find_years
from ragkit.tables.planner.vocabulary import english, normalize

_MAX_NEAR_MISS_RANK = 3  # What a table further down lacks says little.
_MAX_CITED_CELLS = 30
_MIN_MISS_COVERAGE = 0.5
_LIKELY = 0.66  # A less likely candidate yields to what another table lacks.
_BEYOND_CELLS = ("not", "never", "without", "median", "deviation", "top", "bottom")


@dataclass(frozen=True)
class Candidate:
    """A possible answer from a statement, with the features by which its chance is judged."""

    result: Result
    evidence: Evidence
    citations: Sequence[Citation]
    features: Mapping[str, float]
    doubts: Sequence[str]
    named_by_heading: frozenset[str]

    @property
    def chance(self) -> float:
        return estimate("table", self.features)

    def yields_to(self, other: "Candidate") -> bool:
        """Tell whether another table has the same rows, under a heading that the question names."""
        mine, theirs = ([it.description for it in each.result.operands] for each in (self, other))
        return mine == theirs and self.named_by_heading < other.named_by_heading


def draft_from_statements(findings: Findings, rerank: Rerank) -> DraftAnswer | None:
    """Return the likeliest answer from a statement's cells, a reason to decline, or None."""
    candidates, near_misses = _solve_each(findings, rerank)
    candidates = [it for it in candidates if not any(it.yields_to(other) for other in candidates)]
    compared = (_with_agreement(it, candidates) for it in candidates)
    best = max(compared, key=lambda it: it.chance, default=None)
    if near_misses and not (best and (best.features["coverage"] == 1 or best.chance >= _LIKELY)):
        return DraftAnswer(declined=True, warnings=near_misses[:1])
    if best is None:
        return None
    return DraftAnswer(
        text=best.result.text,
        kind=best.result.kind,
        citations=best.citations,
        score=best.chance,
        calculation=best.result.calculation,
        doubts=best.doubts,
    )


def _solve_each(findings: Findings, rerank: Rerank) -> tuple[list[Candidate], list[str]]:
    """Return the candidates, and what the statements that fit the question best are lacking."""
    candidates, near_misses, solved = [], [], []
    for item, table in find_tables(findings):
        assert item.document is not None

        def choose_best(texts: Sequence[str], question: str = item.question.text) -> int | None:
            scores = rerank(question, texts)
            return max(range(len(texts)), key=scores.__getitem__) if scores else None

        solver = Solver(Statement(item.document, table), item.question, choose_best)
        result = solver.solve()
        if not solver.matches or _has_unused_operation(solver):
            continue
        solved.append((solver, item))
        if miss := _describe_near_miss(solver, result, item):
            near_misses += [miss] if item.rank < _MAX_NEAR_MISS_RANK else []
        elif result and _accounts_for_every_word(solver, item):
            cells = [entry.cell for entry in result.operands if entry.text][:_MAX_CITED_CELLS]
            citations = [item.cite(cell.start, cell.end) for cell in cells]
            candidates.append(_make_candidate(solver, result, item, citations))
    across = list(_across_tables(solved))
    if across and len(across[0].evidence.question.years) < 2:
        return across, []  # One document's table alone is not what was asked.
    if across and not any(it.features["precision"] == 1 for it in candidates):
        return candidates + across, []
    return candidates, near_misses


def _make_candidate(
    solver: Solver, result: Result, item: Evidence, citations: Sequence[Citation]
) -> Candidate:
    doubts = [*result.doubts, *solver.table.doubts]
    if result.kind == "list" and result.text[:1].isalpha():
        doubts.append("These are the labels of a table's rows, which may not be what is asked.")
    elif len({it.row for it in result.operands}) > 1 and _are_loosely_named(solver, result):
        doubts.append("The question does not clearly name each of these cells.")
    heading = text_terms(solver.table.title) & {word.term for word in solver.question.subject}
    heading = heading.difference(*(match.explained for match in solver.matches))
    return Candidate(result, item, citations, _features(solver, result, item), doubts, heading)


def _are_loosely_named(solver: Solver, result: Result) -> bool:
    """Tell whether operands were found by parts of their labels, or share no row and no column."""
    is_partial = len(solver.matches) > 2 and any(it.precision < 1 for it in solver.matches)
    is_diagonal = len(solver.matches) > 1 and len({it.column.name for it in result.operands}) > 1
    return is_partial or is_diagonal


def _accounts_for_every_word(solver: Solver, *items: Evidence) -> bool:
    known = text_terms(solver.table.nearby_text).union(*(_known_terms(solver, it) for it in items))
    return not solver.question.unexplained(known)


def _has_unused_operation(solver: Solver) -> bool:
    """Tell whether the question has a word such as `excluding`, which no label of its cells has."""
    entries = [match.entry for match in solver.matches]
    labels = " ".join(f"{it.row.section} {it.row.name} {it.column.name}" for it in entries)
    own = normalize(f"{labels} {solver.table.title}".replace("\n", " ")).split()
    words = normalize(solver.question.text.replace("n't", " not")).split()
    return any(english().has_role(it, *_BEYOND_CELLS) and it not in own for it in words)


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
        unit = first.table.with_unit(a)
        is_alike = unit.unit == second.table.with_unit(b).unit
        if (
            is_alike
            and _accounts_for_every_word(first, item, other)
            and (result := calculate(operation, [a, b], unit))
        ):
            citations = [item.cite(a.cell.start, a.cell.end), other.cite(b.cell.start, b.cell.end)]
            made = _make_candidate(first, result, item, citations)
            yield replace(made, features={**made.features, "named_operands": True})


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
        return "".join(filter(str.isdigit, it.result.text.partition(" (")[0])) or it.result.text

    others = [
        it
        for it in candidates
        if it is not candidate
        and it.result.kind == candidate.result.kind
        and fit(it) >= fit(candidate)
    ]
    rivals = [it for it in others if value(it) != value(candidate)]
    agreement = {"confirmations": min(len(others) - len(rivals), 2), "is_disputed": bool(rivals)}
    doubts = [f"Another table fits as well, and gives {it.result.text}." for it in rivals[:1]]
    return replace(
        candidate, features={**candidate.features, **agreement}, doubts=[*candidate.doubts, *doubts]
    )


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


def _features(solver: Solver, result: Result, item: Evidence) -> dict[str, float]:
    question, first, operation = solver.question, solver.matches[0], solver.intent.best
    known = _known_terms(solver, item)
    labels = set[str]().union(*(match.explained for match in solver.matches))
    extra = set(label_terms(first.entry.row.name)) - labels if first.by_row else set()
    stated = find_years(f"{item.hit.source} {solver.table.title} {solver.table.nearby_text}")
    framing = [w for w in question.words if not w.is_subject and w.term not in labels]
    return {
        "relevance": item.relevance,
        "rank": min(item.rank, 4),
        "coverage": question.coverage(known),
        "label_coverage": question.coverage(labels),
        "extra_label_words": min(len(extra), 3),
        "precision": min(match.precision for match in solver.matches) if first.by_row else 0.5,
        "has_rivals": solver.rivals > 0,
        "is_guessed": solver.is_guessed,
        "year_unchecked": not solver.table.years and not set(question.years) <= set(stated),
        "intent": solver.intent.of(
            *(("fact", "how-many") if result.kind == "cell" else (operation,))
        ),
        "in_section_of_changes": "chang"
        in label_terms(f"{first.entry.row.section} {first.entry.row.name}")
        and (operation in COMPUTED or "chang" not in labels),
        "framing_words": min(len(framing), 6),
        "is_computed": operation in COMPUTED,
        "is_list": result.kind == "list",
        "named_operands": len(solver.matches) > 1,
        "many_years": len(question.years) > 2 and operation in ("change", "percent-change"),
    }
