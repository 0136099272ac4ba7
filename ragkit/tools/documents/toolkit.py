"""Offer the document tools to an agent. Their text comes as hits, which it numbers and cites."""

from functools import cache, partial
from itertools import pairwise

from ragkit.chains.passages import as_hit
from ragkit.core.answers import Answer, Hit
from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import require_count
from ragkit.core.text import pluralize, trim
from ragkit.tools.decorator import tool
from ragkit.tools.documents.access import DocumentSource, LibraryAccess
from ragkit.tools.documents.definitions import DocumentTools
from ragkit.tools.documents.excerpts import PageExcerpt, table_context
from ragkit.tools.documents.grep import MatchList
from ragkit.tools.documents.listing import DocumentList
from ragkit.tools.documents.outline import Outline, OutlineEntry
from ragkit.tools.results import agent_tool
from ragkit.tools.sql import format_rows, format_tables
from ragkit.tools.tool import ToolError, Toolkit

_MIN_CHARACTERS = 100


class DocumentToolkit(Toolkit):
    """The tools with which a model searches a library, finds its way in it, reads and computes.

    They are `search_documents`, `read_page`, `list_documents`, `show_outline`, `read_section`,
    `read_table`, `grep`, `compute_from_tables`, `describe_tables` and `query_tables`.

    Args:
        library: The `Library` to search. If it is scoped, no tool sees outside the scope.
        k: The number of passages that a search returns.
        max_characters: About how much text the other tools give at a time. The default is a
            printed page, and suits a window of 4,096 tokens.

    Raises:
        ConfigError: `k` or `max_characters` is too small.
    """

    def __init__(self, library: DocumentSource, *, k: int = 4, max_characters: int = 3000) -> None:
        require_count("k", k)
        require_count("max_characters", max_characters, least=_MIN_CHARACTERS)

        @tool
        def search_documents(query: str) -> list[Hit]:
            """Search the documents, and get the passages that best match a question or keywords."""
            return library.search(query, k)

        @tool
        def compute_from_tables(question: str) -> Answer:
            """Count, add up, group, rank, filter or compare over all the rows of a table."""
            answer = library.ask(question)
            if answer.kind not in ("computed", "cell"):
                reason = " ".join(["No table gives that.", *answer.warnings[:1]])
                raise ToolError(f"{reason} Call describe_tables for SQL, or search_documents.")
            return answer

        tools = DocumentTools(library, max_characters)
        format_excerpt = partial(_format_excerpt, tools.access)
        super().__init__(
            [
                search_documents,
                agent_tool(tools.read_page, format_excerpt),
                agent_tool(tools.list_documents, _format_list),
                agent_tool(tools.show_outline, _format_outline),
                agent_tool(tools.read_section, format_excerpt),
                agent_tool(tools.read_table, format_excerpt),
                agent_tool(tools.grep, partial(_format_matches, tools.access)),
                compute_from_tables,
                agent_tool(tools.describe_tables, format_tables),
                agent_tool(tools.query_tables, format_rows),
            ]
        )


def _format_list(result: DocumentList) -> str:
    lines = [document.source for document in result.documents]
    if len(lines) < result.total:
        lines.append(f"({len(lines)} of {pluralize(result.total, 'document')}.)")
    return "\n".join(lines) or "No file has such a name. To find words in the text, call grep."


def _format_outline(result: Outline) -> str:
    def format_entry(entry: OutlineEntry) -> str:
        mark = f"Table {entry.number}:" if entry.level is None else "#" * entry.level
        return f"{mark} {entry.title}" + (f" (page {entry.page})" if entry.page else "")

    if not result.total:
        return "It has no headings and no tables. Use read_page."
    return "\n".join(map(format_entry, result.entries)) or "The outline ends before that offset."


def _format_excerpt(access: LibraryAccess, result: PageExcerpt) -> list[Hit | str]:
    where = [f"Page {result.page} of {result.page_count}."] if result.page else []
    hits = _as_hits(access.stored_document(result.source), result.start, result.text)
    return [*where, *hits] if hits else [*where, "It has no text."]


def _format_matches(access: LibraryAccess, result: MatchList) -> list[Hit | str]:
    if not result.total:
        return ["No document has exactly these words. Try fewer, or search_documents."]
    # In the order of the passages, or a small model mixes the two lists up.
    counts = [f"- {source} ({count:,})" for source, count in sorted(result.counts.items())]
    counts += ["- and more"] if len(counts) < result.document_count else []
    times, documents = pluralize(result.total, "time"), pluralize(result.document_count, "document")
    written: list[Hit | str] = ["\n".join([f"Found {times}, in {documents}:", *counts])]
    get_document = cache(access.stored_document)
    for match in result.matches:
        start, text = match.start - len(match.before), match.before + match.text + match.after
        written += _as_hits(get_document(match.source), start, text)
    return written


def _as_hits(document: Document, start: int, text: str) -> list[Hit]:
    """Return a hit for each page that a text is on, so that a citation names the right one."""
    end = start + len(text)
    if document.text[start:end] != text:
        raise ToolError(f"{document.source} changed while it was read. Call again.")
    cuts = [start, *(page.start for page in document.pages if start < page.start < end), end]
    spans = (trim(document.text, *span) for span in pairwise(cuts))
    return [as_hit(Chunk(document, a, b, table_context(document, a))) for a, b in spans if a < b]
