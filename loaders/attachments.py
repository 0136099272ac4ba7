"""A file that is stored within another is read as a part of it."""

import contextvars
from collections.abc import Iterator
from contextlib import contextmanager

from ragkit.core.causes import LoadWarning, cause_of
from ragkit.core.errors import LoadError
from ragkit.loaders import limits
from ragkit.loaders.office.blocks import Block, blocks_from_document

_depth = contextvars.ContextVar("depth", default=0)
_unpacked_sizes: contextvars.ContextVar[list[int]] = contextvars.ContextVar("unpacked_sizes")


def load_attachment(
    data: bytes, name: str, source: str, warnings: list[str], below: int = 0
) -> list[Block]:
    """Return a file's blocks, with headings `below` levels deeper, or warn if it is unreadable."""
    from ragkit.loaders.registry import load  # which imports the loaders that come here

    allowed, token = limits.current_options().limits, _depth.set(_depth.get() + 1)
    try:
        if _depth.get() > allowed.depth:
            raise allowed.exceeded(name, "depth")
        document = load(data, source=name)
    except LoadError as error:
        warnings.append(
            LoadWarning(f"A file within {source} was left out: {error}", cause_of(error))
        )
        return []
    finally:
        _depth.reset(token)
    warnings.extend(
        LoadWarning(f"Within {source}: {warning}", cause_of(warning))
        for warning in document.warnings
    )
    return list(blocks_from_document(document, below))


@contextmanager
def shared_unpacking_limit(size: int, source: str) -> Iterator[None]:
    """Count an archive's size with those of all the archives in the same outermost one."""
    sizes, allowed = _unpacked_sizes.get([0]), limits.current_options().limits
    sizes[0] += size
    if sizes[0] > allowed.unpacked_megabytes * 1e6:
        raise allowed.exceeded(source, "unpacked_megabytes")
    token = _unpacked_sizes.set(sizes)
    try:
        yield
    finally:
        _unpacked_sizes.reset(token)
