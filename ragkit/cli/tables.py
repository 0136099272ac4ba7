"""Shows rows, for `ask --each` and `extract`: as a table, as CSV or as JSON."""

import csv
import io
import json
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import Literal

import click

from ragkit.cli import terminal
from ragkit.core.answers import Answer
from ragkit.core.text import printable

Form = Literal["table", "csv", "json"]

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_GAP = "  "


def show_each(answers: Iterable[tuple[str, Answer]], form: Form) -> None:
    """The rows that came before an error are still shown."""
    done: list[tuple[str, Answer]] = []
    try:
        with terminal.counter("Asking", "document") as count:
            for pair in answers:
                done.append(pair)
                count()
    except BaseException:
        if done and form != "json":
            _show_answers(done, form)
        raise
    _show_answers(done, form)


def _show_answers(answers: Sequence[tuple[str, Answer]], form: Form) -> None:
    if form == "json":
        terminal.print_json({"answers": [{"source": s, **asdict(a)} for s, a in answers]})
        return
    header = ["source", "answer", "location", "quote", "status", "warnings"]
    rows = [_row(source, answer) for source, answer in answers]
    if form == "csv":
        show_csv(header, rows)
        return
    brief = [[*row[:3], row[3] * (row[3] != " ".join(row[1].split())), row[4]] for row in rows]
    kept = [column for column in range(5) if column < 2 or any(row[column] for row in brief)]
    show_table([header[column] for column in kept], [[row[c] for c in kept] for row in brief])
    warned: dict[str, list[str]] = {}
    for source, answer in answers:
        for warning in answer.warnings:
            warned.setdefault(warning, []).append(source)
    for warning, sources in warned.items():
        terminal.note(f"{', '.join(sources[:3])}{', …' * (len(sources) > 3)}: {warning}")


def _row(source: str, answer: Answer) -> list[str]:
    from ragkit.answering.each import NOT_ASKED

    def joined(field: str) -> str:
        values = (" ".join(getattr(citation, field).split()) for citation in answer.citations)
        return " | ".join(filter(None, dict.fromkeys(values)))

    nothing = "failed" if answer.text == NOT_ASKED else "not found"
    status = nothing if answer.abstained else joined("status") or "uncited"
    text = "" if answer.abstained else answer.text
    return [source, text, joined("location"), joined("quote"), status, " ".join(answer.warnings)]


def show_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In UTF-8. A text that a spreadsheet would run as a formula gets an apostrophe before it."""
    file = io.StringIO()
    for row in (header, *rows):
        csv.writer(file).writerow(
            "'" * bool(isinstance(cell, str) and _FORMULA.match(cell)) + printable(_as_text(cell))
            for cell in row
        )
    click.echo(file.getvalue().encode(errors="replace"), nl=False)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are wrapped to fit a terminal. In a pipe, each row is one line."""
    cells = [[" ".join(_as_text(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    room = shutil.get_terminal_size().columns - len(_GAP) * (len(widths) - 1)
    while sys.stdout.isatty() and sum(widths) > room and max(widths) > 8:
        widths[widths.index(max(widths))] -= 1
    for number, row in enumerate(cells):
        for line in _lines(row, widths):
            terminal.say(line, bold=not number)


def _lines(row: Sequence[str], widths: Sequence[int]) -> Iterator[str]:
    wrapped = (textwrap.wrap(cell, width) for cell, width in zip(row, widths, strict=True))
    for parts in zip_longest(*wrapped, fillvalue=""):
        yield _GAP.join(map(str.ljust, parts, widths)).rstrip()


def _as_text(cell: object) -> str:
    if isinstance(cell, str | None):
        return cell or ""
    return json.dumps(cell, ensure_ascii=False)
