"""Find a table's caption and unit in the text around it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ragkit.core.cells import iter_rows, row_spans
from ragkit.core.documents import Document, Table, skip_headings

_MAX_CAPTION_LENGTH = 250
_MAX_TITLE_WORDS = 12
_LINES_ABOVE = 4  # such as a company, a title, a period and a unit

CAPTION_LABEL = re.compile(
    r"(table|tab\.|tableau|tabelle|tabla|tabella|tabela|tabel|tabell|exhibit|таблица|表|표)"
    r"\s*([A-Z]{0,3}[-.]?\d[\w.-]*+|[IVX]+\b)\s*+(?![a-z])",
    re.I,
)
_SCALE = r"(?:thousand|million|billion|trillion|lakh|crore)"
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|AUD|CAD|SEK|NOK|DKK))"
_UNIT = re.compile(
    rf"\b{_SCALE}s\b|\bin {_SCALE}\b|\bin (?:per ?cent\b|%)"
    rf"|{_CURRENCY} ?(?:['’‘]?000s?|{_SCALE}|m|mn|bn|k)\b(?![.,]\d)|(?<!\S)['’‘]000s?\b",
    re.I,
)
_UNIT_IN_A_SENTENCE = re.compile(rf"\bin (?:{_CURRENCY} ?)?{_SCALE}s\b(?: of (?:[A-Z.]+ )?\w+)?")
_PARENTHESES = re.compile(r"[(\[]([^()\[\]]{1,150})[)\]]")
_MARKUP = "#*_> \t"


def describe_tables(document: Document) -> Document:
    """Give each table the caption and unit that the text around it states, if it has none yet."""
    if not document.tables:
        return document
    described, floor = [], 0
    for table in document.tables:
        above = list(islice(_lines_above(document.text, floor, table.start), _LINES_ABOVE))
        caption = table.caption or _find_caption(document, table, above)
        lines = [caption, *(line for _, line in above)]
        unit = table.unit or _unit_in_header(document.text, table) or _unit_in_lines(lines)
        described.append(replace(table, caption=caption, unit=unit))
        floor = table.end
    return replace(document, tables=described)


def _lines_above(text: str, floor: int, end: int) -> Iterator[tuple[int, str]]:
    """Yield the start and the words of each line between two offsets, from the last one up."""
    while end > floor:
        start = max(text.rfind("\n", floor, end) + 1, floor)
        if line := text[start:end].strip().strip(_MARKUP):
            yield start, line
        end = start - 1


def _find_caption(document: Document, table: Table, above: Sequence[tuple[int, str]]) -> str:
    """Take a numbered caption from above or below a table, or else the line that introduces it."""
    page = document.page_at(table.start)
    lines = [(at, line) for at, line in above if document.page_at(at) == page]
    for count, (_, line) in enumerate(lines, 1):
        if CAPTION_LABEL.match(line):  # it may be wrapped over the lines that follow
            whole = " ".join(part for _, part in reversed(lines[:count]))
            return (whole if len(whole) <= _MAX_CAPTION_LENGTH else line)[:_MAX_CAPTION_LENGTH]
    if below := _caption_below(document, table):
        return below
    for at, line in lines:
        if is_only_a_unit(line):
            continue
        # Elsewhere a heading names a section. On a page, it is also how a table's title is set.
        if not document.pages and skip_headings(document, at) > at:
            return ""
        is_title = len(line.split()) <= _MAX_TITLE_WORDS and line[-1] not in ".,;!?。"
        introduces = line.endswith(":") and len(line) <= _MAX_CAPTION_LENGTH
        return line.rstrip(": ") if (is_title or introduces) and not line[0].islower() else ""
    return ""


def _caption_below(document: Document, table: Table) -> str:
    """Return a numbered caption just under a table, unless another table follows it directly."""
    text = document.text
    following = list(islice(row_spans(text, table.end, min(table.end + 1000, len(text))), 3))
    if not following or any(document.table_at(start) for start, _ in following):
        return ""
    line = text[slice(*following[0])].strip(_MARKUP)
    return line[:_MAX_CAPTION_LENGTH] if CAPTION_LABEL.match(line) else ""


def _unit_in_header(text: str, table: Table) -> str:
    """Find a unit that holds for all columns: one in the corner, or one that fills a header row."""
    for row in islice(iter_rows(text, table.start, table.end), table.header_rows):
        if unit := _unit_in(row[0].text):
            return unit
        values = {cell.text for cell in row[1:] if cell.text}
        if len(values) == 1 and is_only_a_unit(value := values.pop()):
            return _unit_in(value)
    return ""


def _unit_in_lines(lines: Sequence[str]) -> str:
    """Find a unit in the lines above a table, going up as far as the end of a sentence."""
    for line in lines:
        if unit := _unit_in(line):
            return unit
        if line.endswith("."):
            break
    return ""


def _unit_in(line: str) -> str:
    if not _UNIT.search(line):
        return ""
    for found in _PARENTHESES.finditer(line):
        if _UNIT.search(found[1]):
            return " ".join(found[1].split())
    if is_only_a_unit(line):
        return line.strip(_MARKUP).rstrip(".:")
    stated = _UNIT_IN_A_SENTENCE.search(line)
    return stated[0] if stated else ""


def is_only_a_unit(line: str) -> bool:
    """Tell whether a line is like `(in thousands, except per share data)` or `Amounts in £m`."""
    line = line.strip(_MARKUP).rstrip(".:")
    if not (unit := _UNIT.search(line)):
        return False
    if not _PARENTHESES.sub("", line).strip():
        return True
    before, after = line[: unit.start()], line[unit.end() :].partition(",")[0]
    return "(" not in line and len(before.split()) <= 3 and len(after.split()) <= 3
