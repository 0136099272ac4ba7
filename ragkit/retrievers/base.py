"""This module defines what a retriever is, how it runs in a pipe, and how it reads a query."""

import re
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from ragkit.core.answers import Hit
from ragkit.core.errors import ConfigError
from ragkit.core.events import Retrieved, Run
from ragkit.core.filters import Where
from ragkit.core.runnable import Runnable
from ragkit.core.text import clean

# A quotation mark that follows a letter or a digit, as in a 27" screen, opens no phrase.
_PHRASE = re.compile(r'(?<![A-Za-z0-9])["“„]([^"“”„]+)["”“]')


class Retriever(Protocol):
    """A retriever is any object that finds the best chunks for a query."""

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        """Find the chunks that best match a query.

        Args:
            query: The words to search for.
            k: The most hits to return.
            where: A filter on each document's metadata and `source`.

        Returns:
            Up to `k` hits that pass `where`, best first.
        """


class RetrieverStep(Runnable[str, list[Hit]]):
    """This base class makes a retriever a step of a pipe, which gives the five best hits."""

    @abstractmethod
    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        """Return up to `k` hits that pass `where`, best first."""

    def bind(self, *, k: int = 5, where: Where | None = None) -> Runnable[str, list[Hit]]:
        """Make a step that searches with another `k`, or with a filter.

        Args:
            k: The most hits to return.
            where: A filter on each document's metadata and `source`.

        Returns:
            A step from a query to its hits.
        """
        return SearchStep(lambda query: self.retrieve(query, k, where))

    @property
    def generates(self) -> bool:
        """A retriever writes no text, so this is false."""
        return False

    def run(self, query: str, /) -> Run[list[Hit]]:
        """Yield a `Retrieved` event, and return the five best hits for the query."""
        return self.bind().run(query)


class SearchStep(Runnable[str, list[Hit]]):
    """This step runs a search whose arguments are all fixed, apart from the query."""

    def __init__(self, search: Callable[[str], list[Hit]]) -> None:
        self._search = search

    @property
    def generates(self) -> bool:
        return False

    def run(self, query: str, /) -> Run[list[Hit]]:
        hits = self._search(query)
        yield Retrieved(query, hits)
        return hits


@dataclass(frozen=True)
class Query:
    """A parsed query has its words, and the quoted phrases that every hit must contain."""

    words: str  # the whole query, without its quotation marks
    phrases: tuple[str, ...]

    @staticmethod
    def parse(query: str) -> "Query":
        """Find the quoted phrases of a query, and raise ConfigError if it is blank."""
        if not isinstance(query, str) or not query.strip():
            raise ConfigError(f"A query needs some words, and {query!r} has none.")
        text = clean(query).strip()
        phrases = tuple(phrase.strip() for phrase in _PHRASE.findall(text) if phrase.strip())
        return Query(_PHRASE.sub(r"\1", text).strip() or text, phrases)

    def with_words(self, words: str) -> str:
        """Return a query for other words that requires this one's phrases, and no new ones."""
        unquoted = re.sub('["“”„]', " ", words)
        return " ".join([unquoted, *(f'"{phrase}"' for phrase in self.phrases)])
