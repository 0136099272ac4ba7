"""Rows are written as CSV in which no text runs as a spreadsheet's formula."""

import csv
import io
import json
import re
from collections.abc import Iterable

from ragkit.core.text import printable

_NEGATIVE = re.compile(r"-[$€£¥₹]?\d[\d.,]*%?")  # A spreadsheet takes this for a number.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    """Return rows as CSV, with an apostrophe before text that would run as a formula."""
    file = io.StringIO()
    csv.writer(file).writerows(map(_escape_cell, row) for row in rows)
    return file.getvalue()


def cell_text(cell: object) -> str:
    """Return a text as it is, None as an empty text, and any other value as JSON."""
    if isinstance(cell, str | None):
        return cell or ""
    return json.dumps(cell, ensure_ascii=False)


def _escape_cell(cell: object) -> str:
    text = printable(cell_text(cell))
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell)
    return f"'{text}" if is_formula else text
