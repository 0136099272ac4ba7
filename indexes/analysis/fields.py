"""The terms by which a chunk is found, in either kind of store."""

from pathlib import PurePosixPath
from typing import NamedTuple

from ragkit.indexes.analysis.terms import terms

LAYOUT = 3  # raise it when the terms change, and old indexes rebuild their keywords
HEADING_WEIGHT = 0.6


class ChunkText(NamedTuple):
    id: int
    source: str
    language: str
    context: str
    text: str

    def words(self) -> list[str]:
        name = self.source.removesuffix(PurePosixPath(self.source).suffix)
        return terms(f"{name}\n{self.context}\n{self.text}", self.language)

    def heading(self) -> list[str]:
        """Of the nearest one."""
        return terms(self.context.rpartition(" > ")[2], self.language)
