"""The name, the arguments and the description of each tool that reads a library.

A small model reads all of these at every step, so they are kept short.
"""

from functools import partial
from typing import Annotated

from pydantic import Field

from ragkit.tools.documents import excerpts, grep, listing, outline
from ragkit.tools.documents.access import DocumentSource, LibraryAccess
from ragkit.tools.documents.excerpts import PageExcerpt
from ragkit.tools.documents.grep import MatchList
from ragkit.tools.documents.listing import DocumentList
from ragkit.tools.documents.outline import Outline
from ragkit.tools.documents.tables import LibraryTables
from ragkit.tools.paging import Offset

Source = Annotated[str, Field(description="A document's name.")]
_Start = Annotated[int, Field(ge=0, description="The offset to go on from.")]


class DocumentTools:
    """The tools that read a library, as methods. Each result has about `max_characters` of text."""

    def __init__(self, library: DocumentSource, max_characters: int) -> None:
        self.access, self._limit = LibraryAccess(library), max_characters
        tables = LibraryTables(self.access, max_characters)
        self.describe_tables, self.query_tables = tables.describe_tables, tables.query_tables

    def list_documents(
        self,
        containing: Annotated[str, Field(description="Words in the name, not the text.")] = "",
        offset: Offset = 0,
    ) -> DocumentList:
        """List the documents' file names."""
        return listing.list_documents(self.access, containing, offset, self._limit)

    def show_outline(
        self,
        source: Source,
        depth: Annotated[int, Field(ge=0, description="Only so many levels of headings.")] = 0,
        offset: Offset = 0,
    ) -> Outline:
        """List the sections and tables that a document has."""
        document = self.access.document(source)
        name_in_sql = partial(self.access.catalog().name_of, document)
        return outline.show_outline(document, name_in_sql, depth, offset, self._limit)

    def read_section(
        self,
        source: Source,
        heading: Annotated[str, Field(description="As the outline gives it.")],
        start: _Start = 0,
    ) -> PageExcerpt:
        """Read what stands under a heading of a document."""
        return excerpts.read_section(self.access.document(source), heading, start, self._limit)

    def read_table(
        self,
        source: Source,
        number: Annotated[int, Field(description="As the outline gives it.")] = 1,
        start: _Start = 0,
    ) -> PageExcerpt:
        """Read a document's table as text."""
        return excerpts.read_table(self.access.document(source), number, start, self._limit)

    def read_page(
        self,
        source: Source,
        page: Annotated[int | None, Field(ge=1, description="For PDF files and slides.")] = None,
        start: Annotated[int | None, Field(ge=0, description="The offset to read from.")] = None,
    ) -> PageExcerpt:
        """Read a document: its beginning, one page, or on from an offset."""
        return excerpts.read_page(self.access.document(source), page, start, self._limit)

    def grep(
        self,
        text: Annotated[str, Field(description="A word or a phrase, in any case. Not a regex.")],
        source: Annotated[str, Field(description="Only this document or folder.")] = "",
        whole_words: Annotated[bool, Field(description="False also finds part of a word.")] = True,
        offset: Offset = 0,
    ) -> MatchList:
        """Find all documents that mention these exact words, and count and show the places."""
        return grep.grep(self.access, text, source, whole_words, offset, self._limit)
