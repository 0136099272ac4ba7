"""A zip archive is read as one document, with a section for each file in it."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass

from ragkit.core.causes import LoadWarning, PasswordError, cause_of
from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.archives import Archive
from ragkit.loaders.attachments import (
    current_rules,
    left_out_message,
    load_attachment,
    path_of,
    reason_to_leave_out,
    shared_unpacking_limit,
)
from ragkit.loaders.builder import Builder
from ragkit.loaders.exclusions import ENVIRONMENT_MARKS
from ragkit.loaders.ignore_rules import IGNORE_FILE, IgnoreRules
from ragkit.loaders.limits import TooLargeForMemoryError, current_options
from ragkit.loaders.office.blocks import write_blocks
from ragkit.system.memory import fits_in_memory

# Prose packs about 3 to 1 and a log about 20 to 1. What packs far better repeats itself, and would
# let a small file take minutes and gigabytes.
_MAX_PACKING_RATIO = 50
_ALWAYS_UNPACKED = 100_000_000  # bytes, which take a few seconds whatever they hold
_MEMORY_PER_BYTE = 8  # for a file's bytes, its own text, and the copies in the archive's text


@dataclass(frozen=True)
class ZipLoader:
    """This loads the files in a zip archive. Each one's path is a heading, which citations name."""

    def __call__(self, data: bytes, source: str) -> Document:
        archive, builder = Archive(data, source), Builder()
        locked, too_large = [], []
        room = max(_ALWAYS_UNPACKED, _MAX_PACKING_RATIO * len(data))
        with shared_unpacking_limit(archive.unpacked_size, source):
            for name in _names_to_read(archive, builder.warnings):
                if error := _size_error(f"{name} in {source}", archive.size(name), room):
                    too_large.append(error)
                    continue
                room -= archive.size(name)
                try:
                    content = archive.read(name)
                except PasswordError:
                    locked.append(name)
                    continue
                except LoadError as damage:
                    builder.warnings.append(f"{name} was left out: {damage}")
                    continue
                if blocks := load_attachment(content, name, source, builder.warnings, below=1):
                    builder.heading(name, 1)
                    write_blocks(builder, blocks)
        if too_large and not builder.document(source, {}).text:
            raise too_large[0]
        builder.warnings += (LoadWarning(str(error), cause_of(error)) for error in too_large)
        if locked:
            problem = f"{source} needs a password for {', '.join(locked)}. Pass --password."
            if not builder.document(source, {}).text:
                raise PasswordError(problem)
            builder.warnings.append(LoadWarning(problem, "password"))
        return builder.document(source, {"format": "zip"})


def _size_error(name: str, size: int, room: int) -> LoadError | None:
    """Return why a file is too large to unpack, going by the size that the archive declares."""
    if (allowed := current_options().limits).is_too_large(size):
        return allowed.exceeded(name, "file_megabytes")
    if size > room:
        return LoadError(
            f"{name} is not read: with its {size / 1e6:,.0f} MB, the archive unpacks to over "
            f"{_MAX_PACKING_RATIO} times its size. Unpack it, or leave it out with .ragkitignore."
        )
    return None if fits_in_memory(_MEMORY_PER_BYTE * size) else TooLargeForMemoryError.of(name)


def _names_to_read(archive: Archive, warnings: list[str]) -> list[str]:
    """Return the files that would be read of a folder, and warn of those that are excluded."""
    names, path = archive.file_names(), path_of(archive.source)
    rules = _with_own_rules(current_rules(), archive, path)
    marks = (name.partition(mark) for name in names for mark in ENVIRONMENT_MARKS)
    environments = tuple({folder for folder, mark, _ in marks if mark and folder.endswith("/")})
    by_reason = defaultdict[str, list[str]](list)
    for name in filter(_is_visible, names):
        reason = reason_to_leave_out(_normalize(name), path, rules)
        by_reason["in a virtual environment" if name.startswith(environments) else reason].append(
            name
        )
    kept = by_reason.pop("", [])
    warnings += (left_out_message(left, archive.source, why) for why, left in by_reason.items())
    return kept


def _with_own_rules(rules: IgnoreRules, archive: Archive, path: str) -> IgnoreRules:
    """Add the ignore files that were packed with the rest."""
    for name in archive.file_names():
        if posixpath.basename(name) == IGNORE_FILE:
            prefix = f"{path}/{_normalize(name).removesuffix(IGNORE_FILE)}"
            rules = rules.with_content(archive.read(name), name, prefix)
    return rules


def _normalize(name: str) -> str:
    return posixpath.normpath(f"/{name}").lstrip("/")


def _is_visible(name: str) -> bool:
    """Tell a person's file from a hidden one, and from the copies that macOS adds."""
    parts = [part for part in name.split("/") if part not in (".", "..")]
    return not any(part.startswith((".", "~$")) or part == "__MACOSX" for part in parts)
