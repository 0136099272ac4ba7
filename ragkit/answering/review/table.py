"""A review is a table of documents by questions. Lay it out, and save it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar, cast

from ragkit.answering.review.cells import FailedAnswer
from ragkit.core.answers import Answer
from ragkit.core.errors import ConfigError
from ragkit.core.spreadsheets import FORMATS, format_spreadsheet
from ragkit.system.files import atomic_write

Answers = TypeVar("Answers", Answer, list[Answer])
Fields = dict[str, str]

_FIELDS = ("answer", "location", "quote", "status", "warnings", "confident")
_VERDICT = ("answer", "confident", "status")


class Review(Generic[Answers]):
    """An iterator of each document's source with its answer, or its answers, which can be saved.

    `Library.ask_each` makes one. Documents are asked as it is consumed.

    Attributes:
        questions: The questions, which are the table's columns.
    """

    def __init__(
        self, asked: str | Sequence[str], sources: Iterable[str], answers: Iterator[Answer]
    ) -> None:
        self.questions = [asked] if isinstance(asked, str) else list(asked)
        self._is_single = isinstance(asked, str)
        self._rows = _in_rows(sources, answers, len(self.questions))
        self._fields: list[tuple[str, list[Fields]]] = []

    def __iter__(self) -> Iterator[tuple[str, Answers]]:
        return self

    def __next__(self) -> tuple[str, Answers]:
        source, answers = next(self._rows)
        self._fields.append((source, list(map(answer_fields, answers))))
        return source, cast(Answers, answers[0] if self._is_single else answers)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Ask the documents that are left, and write the whole table with its sources.

        If the asking fails or is interrupted, the rows so far are written.

        Args:
            path: A file whose name ends in `.csv` or `.xlsx`.

        Raises:
            ConfigError: The name has another ending, or the file cannot be written.
        """
        path = require_spreadsheet_path(path)
        try:
            for _ in self:
                pass
        except BaseException:
            if self._fields:
                self._write(path)
            raise
        self._write(path)

    def _table(self) -> list[list[str]]:
        return lay_out(self.questions, self._fields)

    def _write(self, path: Path) -> None:
        try:
            with atomic_write(path) as file:
                file.write(format_spreadsheet(path.suffix[1:].lower(), "Review", self._table()))
        except OSError as error:
            raise ConfigError(
                f"{path} cannot be written: {error.strerror}. Close it, or name another file."
            ) from error


def _in_rows(
    sources: Iterable[str], answers: Iterator[Answer], width: int
) -> Iterator[tuple[str, list[Answer]]]:
    for source, row in zip(sources, zip(*[answers] * width, strict=True), strict=True):
        yield source, list(row)


def require_spreadsheet_path(given: str | os.PathLike[str]) -> Path:
    """Check the place of a table's file, before the work of filling it."""
    path = Path(given).expanduser()
    if path.suffix[1:].lower() not in FORMATS:
        raise ConfigError(f"A table is saved as .csv or .xlsx, and {path.name} ends in neither.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise ConfigError(f"{path} cannot be written. Name a file in a folder that you can write.")
    return path


def lay_out(
    questions: Sequence[str], rows: Iterable[tuple[str, Sequence[Fields]]]
) -> list[list[str]]:
    """Return a header, and a row for each source with the fields of its answers.

    With several questions, all the answers come first, and their evidence to the right.
    """
    if len(questions) == 1:
        columns = [(0, field, field) for field in _FIELDS]
    else:
        columns = [
            (index, field, question if field == "answer" else f"{question} ({field})")
            for fields in (_VERDICT, [it for it in _FIELDS if it not in _VERDICT])
            for index, question in enumerate(questions)
            for field in fields
        ]
    body = ([source, *(row[index][field] for index, field, _ in columns)] for source, row in rows)
    return [["source", *(name for _, _, name in columns)], *body]


def answer_fields(answer: Answer) -> Fields:
    """Return what a table tells of an answer."""

    def join_citations(field: str) -> str:
        values = (" ".join(getattr(citation, field).split()) for citation in answer.citations)
        return " | ".join(filter(None, dict.fromkeys(values)))

    if isinstance(answer, FailedAnswer):
        status = "failed"
    elif answer.abstained:
        status = "not found"
    else:
        status = join_citations("status") or "uncited"
    return {
        "answer": "" if answer.abstained else answer.text,
        "location": join_citations("location"),
        "quote": join_citations("quote"),
        "status": status,
        "warnings": " ".join(answer.warnings),
        "confident": "yes" if answer.confident else "no",
    }


def empty_fields(status: str) -> Fields:
    """Return the fields of a cell that has no answer, with the reason as its status."""
    return dict.fromkeys(_FIELDS, "") | {"status": status}
