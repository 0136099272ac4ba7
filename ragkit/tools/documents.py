"""These tools search a library and read in it. An agent numbers their hits, to be cited."""

from typing import Protocol

from ragkit.chains.passages import as_hit
from ragkit.core.answers import Answer, Hit
from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import require_count
from ragkit.core.sentences import sentence_breaks
from ragkit.core.text import fold, trim
from ragkit.loaders.splitters.packing import SizeLimit, pack
from ragkit.tools.decorator import tool
from ragkit.tools.outline import outline_tools
from ragkit.tools.tool import Tool, ToolError, Toolkit

_MAX_LISTED = 50
_PAGE_CHARACTERS = 3000  # characters, about a printed page


class DocumentSource(Protocol):
    """The part of a `Library` that the tools use."""

    def search(self, query: str, k: int) -> list[Hit]: ...

    def document(self, source: str) -> Document: ...

    def sources(self) -> list[str]: ...

    def ask(self, question: str) -> Answer: ...


class DocumentToolkit(Toolkit):
    """This toolkit lets a model search a library, find its way in it, and read.

    Its tools are `search_documents`, `read_page`, `list_documents`, `show_outline`, `read_section`,
    `read_table` and `compute_from_tables`.

    Args:
        library: The library to search. If it is scoped, no tool sees outside the scope.
        k: The number of passages that a search returns.
    """

    def __init__(self, library: DocumentSource, *, k: int = 4) -> None:
        require_count("k", k)

        @tool
        def search_documents(query: str) -> list[Hit]:
            """Search the documents, and get the passages that best match a question or keywords."""
            return library.search(query, k)

        @tool
        def read_page(source: str, page: int = 1) -> list[Hit | str]:
            """Read one page of a document.

            Args:
                source: The document's file name or path, as a passage gives it.
                page: From 1.
            """
            document = library.document(source)
            pages = _pages(document)
            if page not in pages:
                raise ToolError(f"{source} has the pages 1 to {max(pages, default=1)}.")
            start, end = trim(document.text, *pages[page])
            where = f"Page {page} of {max(pages)}."
            return (
                [where, as_hit(Chunk(document, start, end))]
                if start < end
                else [f"{where} It has no text."]
            )

        listing, outline = _listing_tool(library), outline_tools(library.document)
        super().__init__([search_documents, read_page, listing, *outline, _computing_tool(library)])


def _listing_tool(library: DocumentSource) -> Tool:
    @tool
    def list_documents(containing: str = "") -> str:
        """List the documents' names.

        Args:
            containing: Words that the names must have, if any.
        """
        words = fold(containing).split()
        sources = [it for it in library.sources() if all(word in fold(it) for word in words)]
        more = [f"({len(sources) - _MAX_LISTED:,} more)"] if len(sources) > _MAX_LISTED else []
        return "\n".join([*sources[:_MAX_LISTED], *more]) or "No document has such a name."

    return list_documents


def _computing_tool(library: DocumentSource) -> Tool:
    @tool
    def compute_from_tables(question: str) -> Answer:
        """Count, add up, group, rank, filter or compare over all the rows of a table."""
        answer = library.ask(question)
        if answer.kind not in ("computed", "cell"):
            raise ToolError(" ".join(["No table gives that.", *answer.warnings[:1]]))
        return answer

    return compute_from_tables


def _pages(document: Document) -> dict[int, tuple[int, int]]:
    if document.pages:
        return {page.number: (page.start, page.end) for page in document.pages}
    text, end = document.text, len(document.text)
    return dict(
        enumerate(
            pack(text, 0, end, SizeLimit(len, _PAGE_CHARACTERS), sentence_breaks(text, 0, end)), 1
        )
    )
