"""Cut a tool's result to a size, and say which call gives the rest."""

from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar

from pydantic import Field

T = TypeVar("T")

NextCall = dict[str, str | int | None]
"""The arguments with which the same tool goes on."""

Offset = Annotated[int, Field(ge=0, description="How many to skip.")]

_MAX_ITEMS = 100


def take_page(
    items: Iterable[T], size: Callable[[T], int], limit: int, max_items: int = _MAX_ITEMS
) -> tuple[list[T], bool]:
    """Return the first items whose sizes fit a limit, and whether more follow.

    The first is taken whatever its size, so that paging always goes on.
    """
    taken: list[T] = []
    for item in items:
        limit -= size(item)
        if taken and (limit < 0 or len(taken) == max_items):
            return taken, True
        taken.append(item)
    return taken, False


def find_cut(text: str, start: int, end: int, limit: int) -> int:
    """Return where to end `text[start:end]` so that it has at most `limit` characters.

    The cut follows a paragraph, a line or a word, if one ends in the last quarter of the limit.
    """
    if end - start <= limit:
        return end
    for separator in ("\n\n", "\n", " "):
        position = text.rfind(separator, start + limit * 3 // 4, start + limit)
        if position >= 0:
            return position + len(separator)
    return start + limit


def shorten(text: str, limit: int) -> str:
    """Return a text's first `limit` characters, with a mark if it had more."""
    return text if len(text) <= limit else f"{text[:limit]}… (cut)"
