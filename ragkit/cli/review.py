"""Print the table of `ask --each`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ragkit.answering.review.table import Review, answer_fields, require_spreadsheet_path
from ragkit.cli import tables, terminal
from ragkit.core.answers import Answer
from ragkit.core.text import shorten

_Row = tuple[str, list[Answer]]

_MAX_SOURCES_PER_WARNING = 3
_MAX_CELL_CHARACTERS = 100


def print_review(review: Review[list[Answer]], *, json: bool, csv: bool, save: Path | None) -> None:
    """Ask each document, and print its row. Rows that came before an error are still given."""
    path = save and require_spreadsheet_path(save)
    rows: list[_Row] = []

    def give_rows(*, is_whole: bool) -> None:
        if csv:
            tables.print_csv(review._table())
        elif not json:
            _print_table(review.questions, rows)
        elif is_whole:
            terminal.print_json({"answers": _to_records(review.questions, rows)})
        if path:
            review._write(path)
            terminal.note(f"Saved {path}.")

    try:
        with terminal.progress_counter("Asking", "document") as count:
            for row in review:
                rows.append(row)
                count()
    except BaseException:
        if rows:
            give_rows(is_whole=False)
        raise
    give_rows(is_whole=True)


def _to_records(questions: Sequence[str], rows: Sequence[_Row]) -> list[dict[str, object]]:
    return [
        {"source": source, "question": question, **asdict(answer)}
        for source, answers in rows
        for question, answer in zip(questions, answers, strict=True)
    ]


def _print_table(questions: Sequence[str], rows: Sequence[_Row]) -> None:
    if len(questions) == 1:
        _print_with_evidence(rows)
    else:
        body = [[source, *map(_summarize, answers)] for source, answers in rows]
        tables.print_table([["source", *questions]], body)
    sources_by_warning: dict[str, list[str]] = {}
    for source, answers in rows:
        for warning in dict.fromkeys(it for answer in answers for it in answer.warnings):
            sources_by_warning.setdefault(warning, []).append(source)
    for warning, sources in sources_by_warning.items():
        if len(sources) > _MAX_SOURCES_PER_WARNING:
            sources = [*sources[:_MAX_SOURCES_PER_WARNING], "…"]
        terminal.note(f"{', '.join(sources)}: {warning}")


def _print_with_evidence(rows: Sequence[_Row]) -> None:
    """Print one question's rows, without empty columns or repeated quotes."""
    records = [{"source": source, **answer_fields(answer)} for source, (answer,) in rows]
    for record in records:
        if record["quote"] == " ".join(record["answer"].split()):
            record["quote"] = ""
    filled = [it for it in ("location", "quote", "status") if any(row[it] for row in records)]
    header = ["source", "answer", "confident", *filled]
    tables.print_table([header], [[record[name] for name in header] for record in records])


def _summarize(answer: Answer) -> str:
    """Return an answer as one cell: whether it is unsure, how it begins, and where it stands."""
    if answer.abstained:
        return f"({answer_fields(answer)['status']})"
    text = shorten(" ".join(answer.text.split()), _MAX_CELL_CHARACTERS)
    place = "".join(f" [{it.location}]" for it in answer.citations[:1] if it.location)
    return f"{'' if answer.confident else '(not sure) '}{text}{place}"
