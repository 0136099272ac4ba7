"""A file that is stored within another is read as a part of it."""

import contextvars
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ragkit.core.causes import LoadWarning, cause_of
from ragkit.core.errors import LoadError
from ragkit.loaders import limits
from ragkit.loaders.exclusions import PACKAGES
from ragkit.loaders.ignore_rules import IGNORE_FILE, IgnoreRules
from ragkit.loaders.office.blocks import Block, blocks_from_document
from ragkit.loaders.secret_files import describe_secret_file

_MAX_NAMED = 3  # of the files that are left out for one reason

_outer_path = contextvars.ContextVar("outer_path", default="")
_depth = contextvars.ContextVar("depth", default=0)
_unpacked_sizes: contextvars.ContextVar[list[int]] = contextvars.ContextVar("unpacked_sizes")


def load_attachment(
    data: bytes, name: str, source: str, warnings: list[str], below: int = 0
) -> list[Block]:
    """Return a file's blocks, with headings `below` levels deeper, or warn that it is left out."""
    from ragkit.loaders.registry import load  # which imports the loaders that come here

    allowed, token = limits.current_options().limits, _depth.set(_depth.get() + 1)
    path_token = _outer_path.set(f"{path_of(source)}/")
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
        _outer_path.reset(path_token)
    if what := describe_secret_file(document):
        warnings.append(f"A file within {source} was left out: {name} is {what}.")
        return []
    warnings.extend(
        LoadWarning(f"Within {source}: {warning}", cause_of(warning))
        for warning in document.warnings
    )
    return list(blocks_from_document(document, below))


def path_of(source: str) -> str:
    """Return the path of the file that is being loaded, through any files that hold it."""
    return _outer_path.get() + source


def current_rules() -> IgnoreRules:
    """Return the rules of the folder that the file being loaded is in."""
    return IgnoreRules(limits.current_options().ignore_files)


def reason_to_leave_out(name: str, container: str, rules: IgnoreRules) -> str:
    """Say why a file within another is not to be read, or else return an empty string."""
    if rules.is_member_ignored(container, name):
        return f"listed in {IGNORE_FILE}"
    return "among installed packages" if PACKAGES in name.split("/") else ""


def left_out_message(names: Sequence[str], source: str, reason: str) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return f"Left out of {source}, as {reason}: {', '.join(names[:_MAX_NAMED])}{more}."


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
