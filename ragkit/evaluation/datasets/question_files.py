"""A folder of documents is read with its file of questions, in JSON Lines or CSV."""

import functools
import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ragkit.core.errors import LoadError
from ragkit.core.filters import Where
from ragkit.core.messages import Role
from ragkit.evaluation.datasets.corpus import Corpus, Unit, part_id
from ragkit.evaluation.datasets.dataset import Dataset, Place, Question
from ragkit.evaluation.datasets.records import (
    JsonRecord,
    json_excerpt,
    json_lines,
    put_unique,
)
from ragkit.loaders import load, load_folder
from ragkit.loaders.limits import LoadOptions
from ragkit.loaders.spreadsheets.delimited import read_delimited
from ragkit.loaders.text.decoding import decode
from ragkit.loaders.walk import require_folder

FILE_NAMES = ("questions.jsonl", "questions.csv")

_PAGE = re.compile(r"0*([1-9][0-9]*)(\.0)?")  # pandas writes 2.0 in a column that has blanks


def questions_in(folder: Path) -> Path | None:
    return next((folder / name for name in FILE_NAMES if (folder / name).is_file()), None)


def read_folder(folder: Path, file: Path, options: LoadOptions) -> Dataset:
    require_folder(folder)
    is_csv = file.suffix.lower() == ".csv"
    records = list(_csv_rows(file) if is_csv else json_lines(file))
    groups: dict[object, list[JsonRecord]] = {}
    for record in records:
        key = (record.words("id", ""), record.words("question")) if is_csv else record.place
        groups.setdefault(key, []).append(record)
    questions: dict[str, Question] = {}
    for number, rows in enumerate(groups.values(), 1):
        question = _question(rows, str(number))
        put_unique(questions, question.id, question, rows[0])

    evidence = [item for record in records for item in _evidence(record)]
    root = _documents_folder(folder, evidence).resolve()
    paged = [item for item in evidence if item.has("page")]
    _require_pages(root, paged)
    unit: Unit = "page" if paged else "document"
    inside = [each.resolve() for each in (file, *(root / name for name in FILE_NAMES))]
    left_out = {f.relative_to(root).as_posix() for f in inside if root in f.parents and f.exists()}
    read = functools.partial(load_folder, root, limits=options.limits, password=options.passwords)
    labellers = {record.get("labelled_by", str, "") for record in records}
    return Dataset(
        name=folder.resolve().name,
        kind="folder",
        corpus=Corpus(read, unit, folder=root, left_out=sorted(left_out)),
        questions=list(questions.values()),
        labelled_by=sorted(name for name in labellers if name.startswith("model")),
    )


def _question(rows: Sequence[JsonRecord], number: str) -> Question:
    first = rows[0]
    id, text = first.words("id", number), first.words("question")
    answers = [answer.as_text() for row in rows for answer in row.each("answers", "answer", [])]
    answers += [row.words("answer") for row in rows if row.has("answer")]
    units = {_unit(item): _source(item) for row in rows for item in _evidence(row)}
    # A whole file is met by any of its pages, so none of those could be found besides.
    relevant = {unit: 1 for unit, source in units.items() if unit == source or source not in units}
    if not relevant and not answers and not first.has("answers"):
        first.refuse(
            'a question needs "answers" or "evidence". If the documents do not answer it, '
            'give it "answers": [], or in CSV an empty answer.'
        )
    groups = first.each("must", "group", [])
    return Question(
        id,
        text,
        relevant,
        tuple(answers),
        unanswerable=not (relevant or answers),
        kind=first.words("kind", ""),
        where=_read_scope(first),
        history=tuple(map(_read_message, first.each("history", "message", []))),
        must=tuple(_read_choices(group) for group in groups),
        parts=tuple(part.as_text() for part in first.each("parts", "part", [])),
        evidence=tuple(_place(item) for row in rows for item in _evidence(row)),
    )


def _read_scope(record: JsonRecord) -> Where | None:
    """Read `scope`, which is the source of the one document to ask, or a filter."""
    if not record.has("scope"):
        return None
    scope = record.value["scope"]
    return scope if isinstance(scope, dict) else {"source": record.words("scope")}


def _read_message(record: JsonRecord) -> tuple[Role, str]:
    return "user" if record.words("speaker") == "user" else "assistant", record.words("text")


def _read_choices(group: JsonRecord) -> tuple[str, ...]:
    if not (isinstance(group.value, list) and all(isinstance(it, str) for it in group.value)):
        group.refuse('"must" is a list of lists of texts, such as [["20 weeks", "twenty weeks"]].')
    return tuple(group.value)


def _place(item: JsonRecord) -> Place:
    page = _PAGE.fullmatch(str(item.value["page"])) if item.has("page") else None
    span = (item.get("start", int), item.get("end", int)) if item.has("start") else None
    return Place(_source(item), int(page[1]) if page else None, span)


def _evidence(record: JsonRecord) -> list[JsonRecord]:
    """Return a question's evidence, one piece of which may stand in the question's own row."""
    in_the_row = record.has("source") or record.has("page")
    return record.each("evidence", "evidence", []) or ([record] if in_the_row else [])


def _source(item: JsonRecord) -> str:
    source = posixpath.normpath(item.words("source").replace("\\", "/"))
    if source.startswith(("/", "../")) or Path(source).is_absolute():
        item.refuse(
            f"the source must be a path relative to the folder, not {json_excerpt(source)}."
        )
    return source


def _unit(item: JsonRecord) -> str:
    if not item.has("page"):
        return _source(item)
    page = item.value["page"]
    if not (number := _PAGE.fullmatch(str(page))):
        item.refuse(f'"page" must be a whole number that counts from 1, not {json_excerpt(page)}.')
    return part_id(_source(item), "page", int(number[1]))


def _documents_folder(folder: Path, evidence: Sequence[JsonRecord]) -> Path:
    """Return the folder, or the one directly in it, that the sources are relative to."""
    inner = sorted(each for each in folder.glob("[!.]*") if each.is_dir())
    missing = {
        root: [item for item in evidence if not (root / _source(item)).is_file()]
        for root in (folder, *inner)
    }
    root, *others = sorted(missing, key=lambda root: len(missing[root]))
    for item in missing[root]:
        item.refuse(f"{root} has no file {_source(item)}. Give the source as a path in it.")
    if root != folder and not missing[others[0]]:
        evidence[0].refuse(
            f"{_source(evidence[0])} is in both {root} and {others[0]}. "
            f"Give each source as a path in {folder}."
        )
    return root


def _require_pages(root: Path, paged: Sequence[JsonRecord]) -> None:
    """Refuse a page in a file that has none, as a word processor's. A PDF is not read for this."""
    for source, item in {_source(item): item for item in reversed(paged)}.items():
        has_pages = True
        with suppress(LoadError):  # the report names the files that cannot be read
            has_pages = source.lower().endswith(".pdf") or bool(load(root / source).pages)
        if not has_pages:
            item.refuse(f"{source} has no pages. Leave the page out.")


def _csv_rows(file: Path) -> Iterator[JsonRecord]:
    """Yield each row as JSON Lines would have it. A title may stand above the header."""
    try:
        decoded = decode(file.read_bytes(), str(file))
    except OSError as error:
        raise LoadError(f"{file} cannot be read: {error.strerror}.") from error
    sheet = read_delimited(decoded.text, str(file))
    if problems := [*sheet.warnings, *(decoded.warnings if "\ufffd" in decoded.text else ())]:
        raise LoadError(problems[0])
    rows = zip(sheet.numbers, sheet.rows, strict=True)
    headers = ([name.lower() for name in cells] for _, cells in rows)
    names = next((names for names in headers if "question" in names), [])
    if not {"answer", "answers", "source", "evidence"} & {*names}:
        raise LoadError(
            f"{file}, line 1: the header must name the columns: "
            "question, and answer or source or both. page is optional."
        )
    # Only where answers are given does a blank say that there is none.
    blank: dict[str, Any] = {"answers": []} if {"answer", "answers"} & {*names} else {}
    for number, cells in rows:
        given = {name: cell for name, cell in zip(names, cells, strict=False) if cell}
        row = JsonRecord(given, f"{file}, line {number}")
        if any(cells[len(names) :]):
            row.refuse("there are more cells than columns. Put a text with commas in quotes.")
        lists = {
            k: _parse_list_cell(row, k, given[k]) for k in ("answers", "evidence") if k in given
        }
        yield JsonRecord(blank | given | lists, row.place)


def _parse_list_cell(row: JsonRecord, column: str, cell: str) -> Any:
    """Parse a cell that holds one item, or a JSON list."""
    try:
        return json.loads(cell) if cell.startswith("[") else [cell]
    except json.JSONDecodeError:
        row.refuse(
            f'a list of {column} must be JSON, as ["a", "b"] is, and not {json_excerpt(cell)}.'
        )
