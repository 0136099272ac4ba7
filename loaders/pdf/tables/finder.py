"""Find a page's tables: first those in a grid of rules, then those that are only aligned."""

from ragkit.loaders.pdf.graphics import Graphics
from ragkit.loaders.pdf.lines import Line
from ragkit.loaders.pdf.tables.aligned import find_aligned_tables
from ragkit.loaders.pdf.tables.model import PageTable
from ragkit.loaders.pdf.tables.phrases import find_rows
from ragkit.loaders.pdf.tables.regions import split_at_gutters
from ragkit.loaders.pdf.tables.ruled import find_ruled_tables


def find_tables(words: list[Line], graphics: Graphics) -> list[PageTable]:
    """Return the tables that these words make. The boxes of OCR's lines will do for words."""
    tables = list(find_ruled_tables(words, graphics))
    taken = frozenset[Line]().union(*(table.words for table in tables))
    rows = find_rows([word for word in words if word not in taken], graphics.verticals)
    for region in split_at_gutters(rows):
        tables += find_aligned_tables(region, graphics)
    return tables
