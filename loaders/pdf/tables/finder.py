"""Find a page's tables: first those in a grid of rules, then those that are only aligned."""

from ragkit.loaders.pdf.graphics import Graphics
from ragkit.loaders.pdf.lines import Line, contains, group_into_rows
from ragkit.loaders.pdf.tables.aligned import find_aligned_tables
from ragkit.loaders.pdf.tables.charts import find_charts
from ragkit.loaders.pdf.tables.model import PageTable
from ragkit.loaders.pdf.tables.phrases import find_rows
from ragkit.loaders.pdf.tables.regions import split_at_gutters
from ragkit.loaders.pdf.tables.ruled import find_ruled_tables

_MIN_ROWS_PASSED = 3


def find_tables(words: list[Line], graphics: Graphics) -> list[PageTable]:
    """Return the tables that these words make. The boxes of OCR's lines will do for words."""
    for chart in list(find_charts(words, graphics)):
        words = [word for word in words if not contains(chart, word)]
    tables = list(find_ruled_tables(words, graphics))
    taken = frozenset[Line]().union(*(table.words for table in tables))
    free = [word for word in words if word not in taken]
    rows = find_rows([it for it in free if not _runs_past_rows(it, free)], graphics.verticals)
    for region in split_at_gutters(rows):
        tables += find_aligned_tables(region, graphics)
    return tables


def _runs_past_rows(word: Line, words: list[Line]) -> bool:
    """Tell whether text was turned to run up beside other rows, as the title of an axis does."""
    if word.bottom - word.top < _MIN_ROWS_PASSED * (word.right - word.left) or len(word.text) < 3:
        return False
    beside = [it for it in words if word.top < it.middle < word.bottom and it.height < it.width]
    return len(group_into_rows(beside)) >= _MIN_ROWS_PASSED
