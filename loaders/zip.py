"""A zip archive is read as one document, with a section for each file in it."""

from dataclasses import dataclass

from ragkit.core.causes import LoadWarning, PasswordError
from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.archives import Archive
from ragkit.loaders.attachments import load_attachment, shared_unpacking_limit
from ragkit.loaders.builder import Builder
from ragkit.loaders.office.blocks import write_blocks


@dataclass(frozen=True)
class ZipLoader:
    """This loads the files in a zip archive. Each one's path is a heading, which citations name."""

    def __call__(self, data: bytes, source: str) -> Document:
        archive, builder = Archive(data, source), Builder()
        locked = []
        with shared_unpacking_limit(archive.unpacked_size, source):
            for name in filter(_is_visible, archive.file_names()):
                try:
                    content = archive.read(name)
                except PasswordError:
                    locked.append(name)
                    continue
                except LoadError as error:
                    builder.warnings.append(f"{name} was left out: {error}")
                    continue
                if blocks := load_attachment(content, name, source, builder.warnings, below=1):
                    builder.heading(name, 1)
                    write_blocks(builder, blocks)
        if locked:
            problem = f"{source} needs a password for {', '.join(locked)}. Pass --password."
            if not builder.document(source, {}).text:
                raise PasswordError(problem)
            builder.warnings.append(LoadWarning(problem, "password"))
        return builder.document(source, {"format": "zip"})


def _is_visible(name: str) -> bool:
    """Tell a person's file from a hidden one, and from the copies that macOS adds."""
    parts = [part for part in name.split("/") if part not in (".", "..")]
    return not any(part.startswith((".", "~$")) or part == "__MACOSX" for part in parts)
