"""Find the tables that show only by their alignment, with at most some level rules."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from statistics import median

from ragkit.loaders.pdf.graphics import Graphics
from ragkit.loaders.pdf.lines import Line, bounding_box, horizontal_gap
from ragkit.loaders.pdf.tables.charts import is_chart
from ragkit.loaders.pdf.tables.columns import (
    Cells,
    Column,
    covered_columns,
    find_columns,
    place_in_columns,
)
from ragkit.loaders.pdf.tables.header import build_header
from ragkit.loaders.pdf.tables.lookalikes import is_code_or_too_short, is_unruled_table
from ragkit.loaders.pdf.tables.model import PageTable, make_cell
from ragkit.loaders.pdf.tables.phrases import Phrase, Row, row_box
from ragkit.loaders.pdf.tables.wrapping import (
    cells_box,
    figure_columns,
    join_wrapped_lines,
    merge_cells,
)
from ragkit.loaders.tables.captions import CAPTION_LABEL, is_only_a_unit

# These distances are in line heights.
_MAX_ROW_GAP = 3
_MAX_HEADER_GAP = 1.2
_MAX_WRAP_GAP = 0.5

_MAX_SINGLE_LINES = 6  # So many lines with one phrase may stand between two fuller ones.
_MAX_HEADER_LINES = 8
_MAX_WRAPPED_LINES = 3
_MIN_SENTENCE_WORDS = 12
_MIN_RULE_SHARE = 0.7  # A rule that parts rows runs over this share of the table's width.
_MIN_RULED_ROWS = 3
_PAGE_NUMBER = re.compile(r"(page )?\d{1,3}( (of|/) \d+)?", re.I)
_DATE = re.compile(r"\d{1,4}([/.-])\d{1,2}\1\d{1,4}")


def find_aligned_tables(rows: list[Row], graphics: Graphics) -> Iterator[PageTable]:
    """Yield the tables among the rows of one region."""
    floor = 0
    for start, end in _find_runs(rows, graphics.horizontals):
        if table := _build_table(rows[floor:start], rows[start:end], rows[end:], graphics):
            yield table
            floor = end


def _find_runs(rows: list[Row], rules: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """Yield ranges that begin and end with a row of several phrases, and hold no prose."""
    run: list[int] = []
    for index, row in enumerate(rows):
        if len(row) < 2 or _is_running_line(rows, index):
            continue
        if run and (_is_ruled_header(rows, run[0], index, rules) or not _extends(rows, run, index)):
            yield run[0], run[-1] + 1
            run = []
        run.append(index)
    if run:
        yield run[0], run[-1] + 1


def _is_running_line(rows: list[Row], index: int) -> bool:
    """Tell whether a row is the first or the last, stands apart, and has a page number."""
    if len(rows) < 2 or 0 < index < len(rows) - 1 or len(rows[index]) > 3:
        return False
    own, other = row_box(rows[index]), row_box(rows[index - 1 if index else 1])
    is_apart = max(own.top - other.bottom, other.top - own.bottom) > _MAX_HEADER_GAP * own.height
    ends = rows[index][0].box.text, rows[index][-1].box.text
    return is_apart and any(_PAGE_NUMBER.fullmatch(text) for text in ends)


def _is_ruled_header(rows: list[Row], first: int, index: int, rules: Sequence[Line]) -> bool:
    """Tell whether a row of names, with a rule under it, begins a table below other columns."""
    if index + 1 == len(rows) or _has_figure(rows[index]):
        return False
    above, own, below = map(row_box, rows[index - 1 : index + 2])
    if own.top - above.bottom < own.height:
        return False
    wide = [rule for rule in rules if rule.left < below.left + 1 and own.right < rule.right + 1]
    levels = [rule.middle for rule in wide if rule.middle > row_box(rows[first]).top]
    return any(own.middle < it < below.middle for it in levels) and min(levels) > above.bottom


def _extends(rows: list[Row], run: list[int], index: int) -> bool:
    """Tell whether a row belongs to the same table as the fuller rows above it."""
    boxes = [row_box(row) for row in rows[run[-1] : index + 1]]
    gaps = [(b.top - a.bottom) / (b.height or 1) for a, b in pairwise(boxes)]
    unwrapped = [row for row in rows[run[-1] + 1 : index] if not row[0].box.text[0].islower()]
    if max(gaps) > _MAX_ROW_GAP or len(unwrapped) > _MAX_SINGLE_LINES:
        return False
    recent = [rows[number] for number in (*run[-3:], index)]
    if any(_is_prose(row[0].box, recent) for row in rows[run[-1] + 1 : index]):
        return False
    figures = [it.box for number in run[-2:] for it in rows[number][1:] if it.is_figure]
    if not (figures and any(map(_has_figure, recent[-2:-1]))) or _has_figure(rows[index]):
        return not CAPTION_LABEL.match(rows[index][0].box.text)
    # Words over the figures of the rows above are the header of another table.
    over = [
        it
        for it in rows[index]
        if any(f.left < it.box.right and it.box.left < f.right for f in figures)
    ]
    is_set_apart = max(gaps) > _MAX_WRAP_GAP or len(gaps) > 1
    return not (over and is_set_apart and sum(map(_has_figure, (rows[n] for n in run))) > 1)


def _is_prose(line: Line, rows: Sequence[Row]) -> bool:
    """Tell whether a line amid these rows is a caption, or runs from labels over values."""
    first_start = min(row[1].box.left for row in rows)
    last_start = max(row[-1].box.left for row in rows)
    is_sentence = line.text.endswith((".", ":")) and line.text.count(" ") >= _MIN_SENTENCE_WORDS
    is_across = line.right > (first_start if is_sentence else last_start)
    return bool(CAPTION_LABEL.match(line.text)) or (
        is_across and line.left < first_start - 2 * line.height
    )


def _has_figure(row: Row) -> bool:
    return any(phrase.is_figure for phrase in row[1:])


def _build_table(
    above: list[Row], run: list[Row], below: list[Row], graphics: Graphics
) -> PageTable | None:
    if is_code_or_too_short(run):
        return None
    box = bounding_box(list(map(row_box, run)))
    rules = [
        rule
        for rule in graphics.horizontals
        if rule.left < box.right and box.left < rule.right
        if box.top - 6 * run[0][0].box.height < rule.middle < box.bottom + 2 * run[0][0].box.height
    ]
    wide = [rule for rule in rules if rule.width > _MIN_RULE_SHARE * box.width]
    top = _count_header_lines(run, wide)
    header, body = run[:top], run[top:]
    columns = _find_table_columns(header, body)
    if len(columns) < 2:
        return None
    if not header:
        body = _label_above(above, body[0], columns) + body
        above = above[: len(above) + len(run) - len(body)]
    header = _header_lines_above(above, (header or body)[0], columns, bool(header)) + header
    lines = [place_in_columns(row, columns) for row in body]
    rows = _group_between_rules(lines, wide) or join_wrapped_lines(lines, columns, rules)
    for row in takewhile(lambda row: len(row) == 1, below):
        line = place_in_columns(row, columns)
        if _is_unlabelled_total(rows[-1], row[0], columns):
            rows.append(line)
        elif _is_last_wrap(rows[-1], line, columns, rules):
            rows[-1] = merge_cells([rows[-1], line])
        else:
            break
        body = [*body, row]
    header_cells = build_header(header, columns, rules)
    cells = [[make_cell(row.get(n, ())) for n in range(len(columns))] for row in rows]
    words = frozenset(word for row in (*header, *body) for it in row for word in it.words)
    table = PageTable([*header_cells, *cells], len(header_cells), columns, words)
    if is_chart(table, graphics) or not is_unruled_table(table, len(wide)):
        return None
    return table


def _count_header_lines(run: list[Row], wide_rules: Sequence[Line]) -> int:
    """Count the lines above the first figures, or in a table of words above its first rule."""
    first = next(
        (n for n, row in enumerate(run) if _is_data(row) and not _names(row, run[n + 1 :])), None
    )
    ruled = [
        n
        for n in range(1, min(len(run), _MAX_HEADER_LINES))
        if any(run[n - 1][0].box.middle < it.middle < run[n][0].box.middle for it in wide_rules)
    ]
    if first is None or first > _MAX_HEADER_LINES:
        is_labelled = all(row[0].box.text.endswith(":") for row in run[:2])
        return 0 if is_labelled or len(run) < 2 else ruled[0] if ruled else _count_first_lines(run)
    if first == 0:
        # Figures can name columns too, and then have a rule under them and often no label.
        has_no_label = len(run) > 2 and run[0][0].box.left > max(r[0].box.right for r in run[1:])
        return 1 if has_no_label or (ruled == [1] and len(run) > 3) else 0
    # The labels just above the first figures name a section, or begin its row.
    values_start = run[first][1].box.left
    while first > 1 and len(run[first - 1]) == 1 and run[first - 1][0].box.right < values_start:
        if is_only_a_unit(run[first - 1][0].box.text):
            break
        first -= 1
    return max((n for n in ruled if n <= first), default=first) if first > 2 else first


def _count_first_lines(run: list[Row]) -> int:
    """Count the lines of a first row that is wrapped, and that a gap parts from the second."""
    for count, (upper, lower) in enumerate(
        pairwise(map(row_box, run[: _MAX_WRAPPED_LINES + 1])), 1
    ):
        if lower.top - upper.bottom > _MAX_WRAP_GAP * lower.height:
            return count if run[1][0].box.text[0].islower() else 1
    return 1


def _is_data(row: Row) -> bool:
    values = [it for it in row[1:] if it.is_figure]
    return any(
        any(map(str.isdigit, it.box.text)) and not _DATE.fullmatch(it.box.text) for it in values
    ) or (2 * len(values) >= len(row))


def _names(row: Row, below: list[Row]) -> bool:
    """Tell whether a line has words over columns of figures, as a line of wrapped names does."""
    later = [it for other in below[:_MAX_HEADER_LINES] if _is_data(other) for it in other[1:]]

    def is_over_figures(box: Line) -> bool:
        under = [it.is_figure for it in later if horizontal_gap(it.box, box) < 0]
        return sum(under) > max(1, len(under) / 2)

    words = sum(
        not it.is_figure and it.box.text[0].isalpha() and is_over_figures(it.box) for it in row
    )
    has_no_label = words > 0 and is_over_figures(row[0].box)
    return has_no_label or words > sum(it.is_figure for it in row)


def _find_table_columns(header: list[Row], body: list[Row]) -> list[Column]:
    """Find the columns by the body, and by the header where the body leaves some in doubt."""
    full = [row for row in body if len(row) > 1]
    if not full:
        return []
    values_start = min(row[1].box.left for row in full)
    labels = [row for row in body if len(row) == 1 and row[0].box.right < values_start]
    return find_columns([*full, *labels, *(row for row in header[-2:] if len(row) > 1)])


def _label_above(above: list[Row], first: Row, columns: Sequence[Column]) -> list[Row]:
    """Return the line above a table if it begins the first row's label."""
    if above and len(above[-1]) == 1 and first[0].box.text[0].islower():
        box = above[-1][0].box
        if (
            box.right < columns[1].left
            and first[0].box.top - box.bottom < _MAX_WRAP_GAP * box.height
        ):
            return above[-1:]
    return []


def _header_lines_above(
    above: list[Row], first: Row, columns: Sequence[Column], has_header: bool
) -> list[Row]:
    """Return the lines of one phrase that stand over a table's values, and so name them."""
    lines: list[Row] = []
    for row in reversed(above[-_MAX_HEADER_LINES:]):
        box = row_box(row)
        is_close = row_box(first).top - box.bottom < _MAX_HEADER_GAP * box.height
        is_over_values = (
            columns[0].right < box.left and box.right < columns[-1].right + 2 * box.height
        )
        is_title = abs(box.centre - (columns[0].left + columns[-1].right) / 2) < 2 * box.height
        if not (is_close and is_over_values) or is_title or CAPTION_LABEL.match(row[0].box.text):
            break
        if not has_header and box.left > columns[-1].right:
            break
        lines.insert(0, first := row)
    return lines[1:] if lines and is_only_a_unit(lines[0][0].box.text) else lines


def _group_between_rules(lines: list[Cells], rules: Sequence[Line]) -> list[Cells]:
    """Return a row for each space between rules, or nothing if the rules do not part each row."""
    bands: dict[int, list[Cells]] = {}
    for line in lines:
        middle = cells_box(line).middle
        bands.setdefault(sum(rule.middle < middle for rule in rules), []).append(line)
    if len(bands) < _MIN_RULED_ROWS:
        return []
    rows = list(map(merge_cells, bands.values()))
    has_stacked_figures = any(
        sum(it.is_figure for it in phrases) > 1 for row in rows for phrases in row.values()
    )
    has_section_label = any(
        len(band) > 1 and list(band[0]) == [0] and band[0][0][0].box.text.endswith(":")
        for band in bands.values()
    )
    is_regular = (
        median(sum(len(line) > 1 and 0 in line for line in band) for band in bands.values()) < 3
    )
    return rows if is_regular and not (has_stacked_figures or has_section_label) else []


def _is_unlabelled_total(last: Cells, phrase: Phrase, columns: Sequence[Column]) -> bool:
    is_close = phrase.box.top - cells_box(last).bottom < phrase.box.height
    is_under = bool(figure_columns(last).intersection(covered_columns(phrase.box, columns)))
    return phrase.is_figure and is_close and is_under


def _is_last_wrap(
    row: Cells, line: Cells, columns: Sequence[Column], rules: Sequence[Line]
) -> bool:
    ((column, (phrase, *_)),) = list(line.items())[:1]
    limit = (
        columns[column + 1].left
        if column + 1 < len(columns)
        else columns[column].right + phrase.box.height
    )
    if len(line) > 1 or phrase.box.right > limit or phrase.box.text[0] in "(^*":
        return False
    return len(join_wrapped_lines([row, line], columns, rules)) == 1
