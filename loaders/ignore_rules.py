"""A `.ragkitignore` file has the syntax of `.gitignore`, and may stand in any subfolder."""

import functools
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ragkit.core.errors import LoadError
from ragkit.core.text import composed
from ragkit.loaders.text.decoding import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILE = ".ragkitignore"


@dataclass(frozen=True)
class IgnoreRules:
    """The rules of some ignore files.

    Attributes:
        files: Each file's text by its folder's prefix, such as `hr/`.
    """

    files: Mapping[str, str] = field(default_factory=dict)

    def with_file(self, path: Path, prefix: str) -> "IgnoreRules":
        if not path.is_file():  # Reading a pipe would never end.
            raise LoadError(f"{IGNORE_FILE} is not a regular file, so replace it with one")
        return self.with_content(path.read_bytes(), str(path), prefix)

    def with_content(self, data: bytes, name: str, prefix: str) -> "IgnoreRules":
        text = composed(decode(data, name).text)
        try:
            _compile(text)
        except ValueError as error:
            raise LoadError(f"{IGNORE_FILE} has a faulty pattern ({error})") from error
        return IgnoreRules({**self.files, composed(prefix): text})

    def is_ignored(self, source: str) -> bool | None:
        """Return True if a rule lists a source, False if one with `!` does, and else None."""
        for prefix in sorted(self.files, reverse=True):  # The innermost folder's comes first.
            if (path := composed(source)).startswith(prefix):
                verdict = _compile(self.files[prefix]).check_file(path[len(prefix) :]).include
                if verdict is not None:
                    return verdict
        return None

    def is_member_ignored(self, container: str, name: str) -> bool:
        """Tell whether a rule lists a file within another: under it, or as if it were unpacked."""
        verdict = self.is_ignored(f"{container}/{name}")
        if verdict is None:
            verdict = self.is_ignored(posixpath.join(posixpath.dirname(container), name))
        return bool(verdict)

    def has_exception_within(self, folder_name: str) -> bool:
        lines = (line for text in self.files.values() for line in text.splitlines())
        return any(line.startswith("!") and f"{composed(folder_name)}/" in line for line in lines)


@functools.lru_cache(maxsize=256)
def _compile(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(text.splitlines())
