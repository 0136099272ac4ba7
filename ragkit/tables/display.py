"""Show a result in words: its values with their currencies and units, and its rows as a table."""

import math
import re
from collections.abc import Sequence

from ragkit.core.text import shorten
from ragkit.loaders.tables.dates import MONTHS
from ragkit.loaders.tables.numbers import Figure
from ragkit.tables.expressions import WEEKDAYS, Expression
from ragkit.tables.typed import TableColumn

Shown = str | int | float | None

MAX_ROWS_SHOWN = 20
MAX_ITEMS_SHOWN = 50

_MAX_CELL_LENGTH = 60
_MAX_TEXT_LENGTH = 2500
_MAX_PLACES = 6
_SCALES = {
    "thousand": re.compile(r"thousand|['’‘$€£]\s?000|(?<![\d,.])000['’]?s", re.I),
    "million": re.compile(r"million|[$€£]\s?['’]?(m|mm|mn)\b", re.I),
    "billion": re.compile(r"billion|[$€£]\s?(b|bn)\b", re.I),
}
_CURRENCY_SIGN = re.compile(r"[$€£¥₹]")
_CURRENCY_NAME = re.compile(r"\b(?:euros|dollars|pounds|francs|yen|USD|EUR|GBP|CHF|JPY)\b", re.I)
_FIGURE = re.compile(r"[-−+(]?\D{0,4}\d[\d.,]*\)?(?: ?\D{1,18})?")


def format_figure(figure: Figure) -> str:
    """Write a number with thousands commas, its decimal places, and its currency or unit."""
    digits = f"{abs(figure.value):,.{figure.places}f}"
    sign = "-" if figure.value < 0 and digits.strip("0.,") else ""
    gap = " " if figure.currency[-1:].isalpha() else ""
    unit = figure.unit if figure.unit in ("", "%") else f" {figure.unit}"
    return f"{sign}{figure.currency}{gap}{digits}{unit}"


def needed_places(value: float, least: int = 0) -> int:
    """Return the decimal places for a quotient: two, or what shows three digits of a small one."""
    most = max(2, 2 - math.floor(math.log10(abs(value)))) if value else 0
    needed = len(f"{value:.{min(most, 15)}f}".partition(".")[2].rstrip("0"))
    return max(needed, least)


def with_stated_scale(figure: Figure, statements: Sequence[str]) -> Figure:
    """Give a figure the scale of the first statement that has one, such as `in thousands`."""
    for statement in statements if not figure.unit else ():
        for scale, pattern in _SCALES.items():
            if pattern.search(statement):
                currency = figure.currency or "".join(_CURRENCY_SIGN.findall(statement)[:1])
                names = [] if currency else _CURRENCY_NAME.findall(statement)[:1]
                return figure._replace(currency=currency, unit=" ".join([scale, *names]))
    return figure


def format_value(value: Shown, output: Expression | None = None, unit: str = "") -> str:
    """Write a value of a result. `unit` is what its table says of its figures."""
    style = output.style if output else "plain"
    if value is None:
        return ""
    if isinstance(value, str):
        is_month = style == "month" and re.fullmatch(r"\d{4}-\d\d", value)
        return f"{MONTHS[int(value[5:]) - 1].capitalize()} {value[:4]}" if is_month else value
    if style == "weekday":
        return WEEKDAYS[int(value)]
    if style == "percent":
        return format_figure(Figure(value, needed_places(value), unit="%"))
    if output and output.columns and style in ("column", "fraction"):
        return _in_column_unit(
            value, output.columns[0], style == "fraction", unit, output.is_column
        )
    if style == "plain" and isinstance(value, int) and value < 10_000:
        return str(value)  # It may be a year.
    return format_figure(Figure(value, needed_places(value)))


def _in_column_unit(
    value: float, column: TableColumn, is_fraction: bool, unit: str, is_label: bool
) -> str:
    places = min(column.typed.places, _MAX_PLACES)
    if column.holds_years or (
        is_label and not (places or column.typed.currency or column.typed.unit)
    ):
        return f"{value:.15g}" if not is_fraction else f"{value:.{needed_places(value)}f}"
    if places != 2:  # Only money keeps its zeros.
        places = len(f"{value:.{places}f}".partition(".")[2].rstrip("0"))
    places = needed_places(value, 2 * (places == 2)) if is_fraction else places
    figure = Figure(value, places, column.typed.currency, column.typed.unit)
    return format_figure(with_stated_scale(figure, [unit]))


def with_equal_places(rows: Sequence[Sequence[Shown]]) -> list[list[str]]:
    """Write the values of any query's rows, with the same decimal places within a column."""

    def write(column: Sequence[Shown]) -> list[str]:
        places = max((_places_of(it) for it in column if isinstance(it, float)), default=0)
        return [f"{it:.{places}f}" if isinstance(it, int | float) else it or "" for it in column]

    columns = map(write, zip(*rows, strict=True))
    return list(map(list, zip(*columns, strict=True)))


def format_result(
    header: Sequence[str], rows: Sequence[Sequence[str]], asked: int, count: int
) -> str:
    """Write a result's first rows, of `count` in all. The first `asked` columns are the answer."""
    if len(rows) == 1 == count:
        return _format_row(header, rows[0], asked)
    if len(header) == 1:
        items = _within_length([_cell_text(row[0]) or "(empty)" for row in rows[:MAX_ITEMS_SHOWN]])
        joint = "; " if any("," in item for item in items) else ", "
        text, shown = f"{header[0]}: {joint.join(items)}", len(items)
    else:
        lines = _within_length(align([header, *rows[:MAX_ROWS_SHOWN]]))
        text, shown = "\n".join(lines), len(lines) - 1
    return text + (f"\n… and {count - shown:,} more" if count > shown else "")


def align(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a header and its rows as lines, with the figures aligned on the right."""
    import wcwidth

    columns: list[list[str]] = []
    for name, *cells in zip(*([_cell_text(cell) for cell in row] for row in rows), strict=True):
        width = max(map(wcwidth.width, [name, *cells]))
        is_figures = columns and all(_FIGURE.fullmatch(cell) for cell in cells if cell)
        pad = wcwidth.rjust if is_figures else wcwidth.ljust
        columns.append([pad(cell, width) for cell in (name, *cells)])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def _format_row(header: Sequence[str], row: Sequence[str], asked: int) -> str:
    cells = [_cell_text(cell, 10 * _MAX_CELL_LENGTH) or "(empty)" for cell in row]
    named = _within_length([f"{name}: {cell}" for name, cell in zip(header, cells, strict=True)])
    answer = cells[0] if asked == 1 else "; ".join(named[:asked])
    return f"{answer} ({'; '.join(named[asked:])})" if named[asked:] else answer


def _places_of(value: float) -> int:
    return max(len(f"{value:.{_MAX_PLACES}f}".rstrip("0").partition(".")[2]), needed_places(value))


def _within_length(parts: Sequence[str]) -> list[str]:
    length = 0
    return [
        it for n, it in enumerate(parts) if (length := length + len(it)) < _MAX_TEXT_LENGTH or n < 2
    ]


def _cell_text(text: str, length: int = _MAX_CELL_LENGTH) -> str:
    return shorten(" ".join(text.split()), length)
