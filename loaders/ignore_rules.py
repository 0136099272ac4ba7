"""A `.ragkitignore` file has the syntax of `.gitignore`, and may stand in any subfolder."""

from dataclasses import dataclass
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
    """These are the rules that hold in one folder.

    Attributes:
        specs: Each file's patterns, with its folder's prefix. The innermost comes first.
        exceptions: The lines that begin with `!`.
    """

    specs: tuple[tuple[str, "GitIgnoreSpec"], ...] = ()
    exceptions: tuple[str, ...] = ()

    def with_file(self, path: Path, prefix: str) -> "IgnoreRules":
        from pathspec import GitIgnoreSpec

        if not path.is_file():  # Reading a pipe would never end.
            raise LoadError(f"{IGNORE_FILE} is not a regular file, so replace it with one")
        lines = composed(decode(path.read_bytes(), str(path)).text).splitlines()
        try:
            spec = GitIgnoreSpec.from_lines(lines)
        except ValueError as error:
            raise LoadError(f"{IGNORE_FILE} has a faulty pattern ({error})") from error
        exceptions = (line for line in lines if line.startswith("!"))
        return IgnoreRules(((composed(prefix), spec), *self.specs), (*self.exceptions, *exceptions))

    def is_ignored(self, source: str) -> bool | None:
        """Return True if a rule lists a source, False if one with `!` does, and else None."""
        for prefix, spec in self.specs:
            if (
                verdict := spec.check_file(composed(source).removeprefix(prefix)).include
            ) is not None:
                return verdict
        return None

    def has_exception_within(self, folder_name: str) -> bool:
        return any(f"{composed(folder_name)}/" in line for line in self.exceptions)
