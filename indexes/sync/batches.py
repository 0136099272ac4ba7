"""Takes a stream a part at a time, so that memory does not grow with it."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

ENTRIES_AT_ONCE = 500  # half a megabyte, and one round trip to a database


def batches(items: Iterable[T], size: int = ENTRIES_AT_ONCE) -> Iterator[list[T]]:
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch


def alongside(
    items: Iterable[T], work: Callable[[Iterator[T]], Generator[R, None, None]]
) -> Generator[tuple[T, R], None, None]:
    """Each item with its result, where `work` gives those in order and may read ahead."""
    handed: deque[T] = deque()  # not `tee`, which holds on to dozens that both have passed

    def hand() -> Iterator[T]:
        for item in items:
            handed.append(item)
            yield item

    with closing(work(hand())) as results:
        for result in results:
            yield handed.popleft(), result
