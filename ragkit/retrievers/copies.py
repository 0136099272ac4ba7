"""Merge the hits that are copies of each other, so that one text takes one place."""

from dataclasses import dataclass, replace

from ragkit.core.answers import Hit
from ragkit.core.filters import Where
from ragkit.retrievers.base import Retriever

_DEPTH = 100  # The first stage ranks this many in any case.


@dataclass(frozen=True)
class CopyMergingRetriever:
    """This retriever gives the best hit with each text, and lists its other sources."""

    retriever: Retriever

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        kept: list[Hit] = []
        places: dict[tuple[str, str], int] = {}
        for hit in self.retriever.retrieve(query, max(2 * k, _DEPTH), where):
            # The same rows under another header, or words under another title, say something else.
            place = places.setdefault((hit.context, " ".join(hit.text.split())), len(kept))
            if place == len(kept) or hit.source == kept[place].source:
                kept.append(hit)
            elif hit.source not in kept[place].copies:
                kept[place] = replace(kept[place], copies=(*kept[place].copies, hit.source))
        return kept[:k]
