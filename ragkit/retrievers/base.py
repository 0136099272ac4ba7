"""The seam for retrievers, and what makes one a step of a pipe."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Protocol

from ragkit.core.answers import Hit
from ragkit.core.events import Retrieved, Run
from ragkit.core.filters import Where
from ragkit.core.runnable import Runnable


class Retriever(Protocol):
    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        """Up to `k` hits that pass `where`, best first."""


class Search(Runnable[str, list[Hit]]):
    """A search with all but its query settled."""

    def __init__(self, find: Callable[[str], list[Hit]]) -> None:
        self._find = find

    @property
    def generates(self) -> bool:
        return False

    def run(self, query: str, /) -> Run[list[Hit]]:
        hits = self._find(query)
        yield Retrieved(query, hits)
        return hits


class RetrieverStep(Runnable[str, list[Hit]]):
    """As a step, a retriever gives its five best hits. `bind` sets another `k`, or a filter."""

    @abstractmethod
    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]: ...

    def bind(self, *, k: int = 5, where: Where | None = None) -> Runnable[str, list[Hit]]:
        return Search(lambda query: self.retrieve(query, k, where))

    @property
    def generates(self) -> bool:
        return False

    def run(self, query: str, /) -> Run[list[Hit]]:
        return self.bind().run(query)
