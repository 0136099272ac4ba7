"""These tools show a document's headings and tables, and read one of them whole."""

from collections.abc import Callable

from ragkit.chains.passages import as_hit
from ragkit.core.answers import Hit
from ragkit.core.documents import Chunk, Document, Table
from ragkit.core.text import fold, trim
from ragkit.tools.decorator import tool
from ragkit.tools.tool import Tool, ToolError

_MAX_TITLE_LENGTH = 100


def outline_tools(get_document: Callable[[str], Document]) -> list[Tool]:
    @tool
    def show_outline(source: str) -> str:
        """Show the headings and the numbered tables of the document with this name."""
        document = get_document(source)
        lines = [(h.start, f"{'#' * h.level} {h.title}") for h in document.headings]
        for number, table in enumerate(document.tables, 1):
            lines.append((table.start, f"Table {number}: {_title_of(document, table)}"))
        return "\n".join(line for _, line in sorted(lines)) or "It has no headings and no tables."

    @tool
    def read_section(source: str, heading: str) -> Hit:
        """Read what stands under a heading of a document."""
        document, wanted = get_document(source), fold(heading).strip("# ")
        matches = [it for it in document.headings if wanted and wanted in fold(it.title)]
        if not matches:
            raise ToolError(f"{source} has no such heading. show_outline lists those it has.")
        chosen = min(matches, key=lambda it: len(it.title))
        later = (h for h in document.headings if h.start > chosen.start and h.level <= chosen.level)
        end = next((it.start for it in later), len(document.text))
        return as_hit(Chunk(document, *trim(document.text, chosen.start, end)))

    @tool
    def read_table(source: str, number: int = 1) -> Hit:
        """Read a document's table, by its number in the outline."""
        document = get_document(source)
        if not 1 <= number <= len(document.tables):
            raise ToolError(
                f"{source} has {len(document.tables)} tables, and so no number {number}."
            )
        table = document.tables[number - 1]
        context = " ".join(filter(None, [table.name, table.caption, table.unit]))
        return as_hit(Chunk(document, table.start, table.end, context))

    return [show_outline, read_section, read_table]


def _title_of(document: Document, table: Table) -> str:
    first_row = document.text[table.start : min(table.end, table.start + _MAX_TITLE_LENGTH)]
    return table.caption or table.name or first_row.partition("\n")[0]
