"""Tell a table from what also stands in columns: contents, indexes, code and prose."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ragkit.loaders.pdf.lines import Line, is_mid_sentence
from ragkit.loaders.pdf.tables.model import PageTable, density
from ragkit.loaders.pdf.tables.phrases import Row, is_figure

_PAGE_NUMBER = re.compile(r"(?:[A-Z]-)?(\d{1,4})(?:\s?[-–]\s?\d{1,4})?|[ivx]{1,6}")
_PAGE_HEADER = re.compile(r"\b(pages?|seite|página|pagina)\b", re.I)
_INDEX_ENTRY = re.compile(r".*[^\W\d], \d[\d, –-]*")
_EQUATION_NUMBER = re.compile(r"\(\d{1,2}(\.\d{1,2})?[a-z]?\)")
_FORMULA_SIGN = re.compile(r"[=∑∫∏√∂{}←→]|<-")
_CODE_SIGN = re.compile(r"[=;{}\[\]#_>\\\"]|<-|\w\(")
_WORD = re.compile(r"[^\W\d_]{2}")
_YEAR = re.compile(r"(19|20)\d\d")

_MIN_DENSITY = 0.45  # The share of a table's cells that are filled.
_MIN_DENSITY_OF_WORDS = 0.7
_MIN_ASCENDING_SHARE = 0.8
_MAX_TERSE_WORDS = 6
_MIN_ROWS_OF_WORDS = 3


def is_code_or_too_short(rows: Sequence[Row]) -> bool:
    """Tell whether aligned rows can be no table, before the work of making them one."""
    phrases = [phrase for row in rows for phrase in row]
    if any(word.text in ("<-", "/*", "//") for phrase in phrases for word in phrase.words):
        return True
    has_digits = any(any(map(str.isdigit, phrase.box.text)) for phrase in phrases)
    return len(rows) < _MIN_ROWS_OF_WORDS and not has_digits


def is_unruled_table(table: PageTable, rule_count: int) -> bool:
    """Tell whether aligned words are a table. `rule_count` counts the rules across them."""
    body = [row for row in table.rows[table.header_rows :] if any(cell.text for cell in row[1:])]
    width, texts = len(table.columns), [cell.text for row in body for cell in row if cell.text]
    is_listing = 2 * sum(text.endswith((",", ";")) for text in texts) > len(texts)
    if is_listing:
        return False
    if not body or density(body) < _MIN_DENSITY or _is_contents(table, body):
        return False
    if 3 * sum(bool(_INDEX_ENTRY.fullmatch(text)) for text in texts) > len(texts):
        return False
    if 2 * sum(any(_FORMULA_SIGN.search(cell.text) for cell in row) for row in body) >= len(body):
        return False
    figures = sum(_is_figure_column([row[n].text for row in body]) for n in range(1, width))
    if _is_monospaced(table.words):
        return figures > 0 and len(body) > 2 and _is_typed_report(table)
    if figures:
        has_money = any(text[0] in "$€£¥" for text in texts)
        needed = 3 - (bool(table.header_rows) + (figures > 1 or has_money))
        return len(body) >= needed
    if not table.header_rows or len(body) < 2 or density(body) < _MIN_DENSITY_OF_WORDS:
        return False
    header = [cell.text for cell in table.rows[table.header_rows - 1] if cell.text]
    if (
        len(header) < 2
        or any(map(is_mid_sentence, header))
        or any(it[-1] in ".," for it in header[:1])
    ):
        return False
    if rule_count > 1:
        return True
    is_terse = all(it.count(" ") < _MAX_TERSE_WORDS and not it[0].islower() for it in header)
    if width == 2:
        is_terse &= all(it.count(" ") < _MAX_TERSE_WORDS and not it[0].islower() for it in texts)
    return is_terse and len(body) >= (2 if width > 2 else 4)


def _is_typed_report(table: PageTable) -> bool:
    """Tell a report from code and its output, which are to stay as they were written."""
    if not table.header_rows or any(_CODE_SIGN.search(word.text) for word in table.words):
        return False
    names = table.rows[table.header_rows - 1]
    return len(set(names)) == len(names) and all(name.text for name in names[1:])


def _is_figure_column(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    if all(map(_EQUATION_NUMBER.fullmatch, filled)) and len(filled) < 4:
        return False
    figures = [cell for cell in filled if is_figure(cell) or _YEAR.fullmatch(cell)]
    return 2 * len(figures) > len(filled) and any(c.isdigit() for cell in figures for c in cell)


def _is_contents(table: PageTable, body: Sequence[Sequence[Line]]) -> bool:
    """Tell whether the only figures are page numbers, which rise down the last column."""
    last = [row[-1].text for row in body if row[-1].text]
    matches = [found for cell in last if (found := _PAGE_NUMBER.fullmatch(cell))]
    if len(matches) < _MIN_ASCENDING_SHARE * len(last) or len(matches) < 2:
        return False
    if any(
        _is_figure_column([row[n].text for row in body]) for n in range(1, len(table.columns) - 1)
    ):
        return False
    if 2 * sum(any(_WORD.search(cell.text) for cell in row) for row in body) < len(body):
        return False
    name = " ".join(row[-1].text for row in table.rows[: table.header_rows])
    numbers = [int(found[1]) for found in matches if found[1]]
    rising = sum(before <= after for before, after in pairwise(numbers))
    is_rising = rising >= _MIN_ASCENDING_SHARE * (len(numbers) - 1)
    is_unnamed = not name or (
        bool(_PAGE_NUMBER.fullmatch(name.split()[-1])) and not _YEAR.search(name)
    )
    return bool(_PAGE_HEADER.search(name)) or (is_rising and is_unnamed)


def _is_monospaced(words: frozenset[Line]) -> bool:
    """Tell whether most words take the same width for each letter."""
    # Digits have one width in any font, and a word that recurs would agree with itself.
    distinct = {word.text: word for word in words if any(map(str.isalpha, word.text))}
    widths = sorted(word.width / len(text) for text, word in distinct.items())
    if len(widths) < 4:
        return False
    usual = widths[len(widths) // 2]
    return sum(abs(width - usual) < 0.01 * usual for width in widths) > len(widths) / 2
