"""Tell a table from what also stands in columns: charts, contents, indexes, code and prose."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ragkit.loaders.pdf.graphics import Graphics
from ragkit.loaders.pdf.lines import Line, bounding_box, contains, is_mid_sentence
from ragkit.loaders.pdf.tables.model import PageTable
from ragkit.loaders.pdf.tables.phrases import is_figure

_PAGE_NUMBER = re.compile(r"(?:[A-Z]-)?(\d{1,4})(?:\s?[-–]\s?\d{1,4})?|[ivx]{1,6}")
_PAGE_HEADER = re.compile(r"\b(pages?|seite|página|pagina)\b", re.I)
_INDEX_ENTRY = re.compile(r".*[^\W\d], \d[\d, –-]*")
_EQUATION_NUMBER = re.compile(r"\(\d{1,2}(\.\d{1,2})?[a-z]?\)")
_FORMULA_SIGN = re.compile(r"[=∑∫∏√∂{}←→]|<-")
_YEAR = re.compile(r"(19|20)\d\d")

_MIN_DENSITY = 0.45  # The share of a table's cells that are filled.
_MIN_DENSITY_OF_WORDS = 0.7
_MIN_ASCENDING_SHARE = 0.8
_MAX_TERSE_WORDS = 6
_MIN_CHART_STROKE = 0.15  # A chart has a stroke across this share of its width or height.
_MIN_BARS = 3


def is_chart(table: PageTable, graphics: Graphics) -> bool:
    """Tell whether the words are a chart's labels, by the lines and bars that stand among them."""
    box = bounding_box(table.lines)
    strokes = [
        stroke
        for stroke in graphics.strokes
        if contains(box, stroke) and stroke.width < box.width and stroke.top > table.lines[0].middle
    ]
    if any(it.width > _MIN_CHART_STROKE * box.width for it in strokes) or len(strokes) > 2 * len(
        table.words
    ):
        return True
    # The bars of a chart stand on one line, differ in length and hold few words.
    fills = [fill for fill in graphics.fills if contains(box, fill)]
    for base, end in ((4, 2), (1, 3)):
        bars: dict[int, list[Line]] = {}
        for fill in fills:
            bars.setdefault(round(fill[base]), []).append(fill)  # type: ignore[arg-type]
        for group in bars.values():
            if (
                len({round(bar[end] / 3) for bar in group}) > _MIN_BARS
                and _density(table.rows) < 0.7
            ):  # type: ignore[operator]
                return True
    return (
        _is_axis([row[0].text for row in table.rows if row[0].text]) and _density(table.rows) < 0.7
    )


def is_unruled_table(table: PageTable, rule_count: int) -> bool:
    """Tell whether aligned words are a table. `rule_count` counts the rules across them."""
    body = [row for row in table.rows[table.header_rows :] if any(cell.text for cell in row[1:])]
    width, texts = len(table.columns), [cell.text for row in body for cell in row if cell.text]
    if not body or _density(body) < _MIN_DENSITY or _is_contents(table, body):
        return False
    if 3 * sum(bool(_INDEX_ENTRY.fullmatch(text)) for text in texts) > len(texts):
        return False
    if 2 * sum(any(_FORMULA_SIGN.search(cell.text) for cell in row) for row in body) >= len(body):
        return False
    figures = sum(_is_figure_column([row[n].text for row in body]) for n in range(1, width))
    if _is_monospaced(table.words):  # Code has aligned comments, and a report aligned figures.
        return figures > 0 and len(body) > 2 and (width > 2 or bool(table.header_rows))
    if figures:
        has_money = any(text[0] in "$€£¥" for text in texts)
        needed = 3 - (bool(table.header_rows) + (figures > 1 or has_money))
        return len(body) >= needed
    if not table.header_rows or len(body) < 2 or _density(body) < _MIN_DENSITY_OF_WORDS:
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


def _density(rows: Sequence[Sequence[Line]]) -> float:
    return sum(bool(cell.text) for row in rows for cell in row) / sum(map(len, rows))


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
    name = " ".join(row[-1].text for row in table.rows[: table.header_rows])
    numbers = [int(found[1]) for found in matches if found[1]]
    rising = sum(before <= after for before, after in pairwise(numbers))
    is_rising = rising >= _MIN_ASCENDING_SHARE * (len(numbers) - 1)
    is_unnamed = not name or (
        bool(_PAGE_NUMBER.fullmatch(name.split()[-1])) and not _YEAR.search(name)
    )
    return bool(_PAGE_HEADER.search(name)) or (is_rising and is_unnamed)


def _is_axis(labels: Sequence[str]) -> bool:
    """Tell whether labels are numbers that fall in equal steps."""
    numbers = [
        float(it)
        for label in labels
        if (it := re.sub(r"[,%$ ]", "", label)).replace(".", "", 1).isdecimal()
    ]
    steps = {round(before - after, 6) for before, after in pairwise(numbers)}
    return len(numbers) > 3 and len(steps) == 1 and steps.pop() > 0


def _is_monospaced(words: frozenset[Line]) -> bool:
    """Tell whether most words take the same width for each letter."""
    widths = sorted(word.width / len(word.text) for word in words if word.text[:2].isalpha())
    if len(widths) < 3:
        return False
    usual = widths[len(widths) // 2]
    return sum(abs(width - usual) < 0.01 * usual for width in widths) > 0.7 * len(widths)
