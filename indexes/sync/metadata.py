"""Users give metadata to a folder's files by a function, a dict or a sidecar table.

It outlives the sync that gave it, so a later sync that names none loses nothing. A table inside the
folder is remembered and read again. What came from anywhere else is kept as it was stored.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ragkit.core.errors import ConfigError, LoadError
from ragkit.core.metadata import Metadata, normalize_metadata
from ragkit.core.text import composed, pluralize
from ragkit.loaders.metadata_columns import column_warnings
from ragkit.loaders.metadata_table import as_source, read_metadata_table

MetadataChoice = Callable[[str], Metadata | None] | Mapping[str, Metadata] | str | os.PathLike[str]


class GivenMetadata:
    """This looks up the metadata that the user gives to each file."""

    def __init__(
        self, named: MetadataChoice | None, folder: Path, stored: dict[str, Any] | None
    ) -> None:
        self.setting = stored
        self.table_path: Path | None = None
        self._table: Mapping[str, Metadata] = {}
        self._lookup: Callable[[str], Metadata | None] | None = None
        if named is None:
            remembered = (
                (folder / stored["table"]).resolve() if stored and stored["table"] else None
            )
            if remembered and remembered.is_relative_to(folder) and remembered.is_file():
                self._use_table(remembered, folder)
        elif isinstance(named, str | os.PathLike):
            self._use_table(Path(named).expanduser().resolve(), folder)
        elif isinstance(named, Mapping):
            rows = {as_source(str(key)): normalize_metadata(row, key) for key, row in named.items()}
            self._use_rows(rows)
            self.setting = {"table": None} if named else None
        else:
            self._lookup, self.setting = named, {"table": None}

    @property
    def fields(self) -> set[str]:
        """The fields of a table or a dict. A function's are known only as it is called."""
        return {name for row in self._table.values() for name in row}

    def metadata_for(self, source: str, stored: Metadata) -> Metadata:
        """Return a source's metadata. `stored` is what it was given before."""
        if self._lookup is None:
            return stored
        try:
            return normalize_metadata(self._lookup(source) or {}, source)
        except Exception as error:
            raise LoadError(
                f"The metadata function failed on {source} ({type(error).__name__}: {error})."
            ) from error

    def warnings(self, present: Iterable[str], added: Collection[str]) -> list[str]:
        warnings = column_warnings(self._table)
        found = set(map(composed, present)) if self._table else set()
        if absent := [source for source in self._table if composed(source) not in found]:
            warnings.append(
                f"The metadata names {pluralize(len(absent), 'file')} that the folder lacks, "
                "such as "
                f"{absent[0]}. Paths are relative to the folder."
            )
        if self.setting and not self._lookup and added:
            warnings.append(
                f"{pluralize(len(added), 'new file')}, such as {min(added)}, got none of the "
                "metadata that this index was given before. Pass it again (metadata=)."
            )
        return warnings

    def _use_rows(self, rows: Mapping[str, Metadata]) -> None:
        by_source = {composed(source): row for source, row in rows.items()}
        self._table, self._lookup = rows, lambda source: by_source.get(composed(source))

    def _use_table(self, path: Path, folder: Path) -> None:
        self.table_path = path
        self._use_rows(read_metadata_table(path))
        inside = path.is_relative_to(folder)
        self.setting = {"table": path.relative_to(folder).as_posix() if inside else None}


def require_metadata_choice(named: object) -> None:
    if not (named is None or callable(named) or isinstance(named, str | os.PathLike | Mapping)):
        raise ConfigError(
            f"metadata= takes a function of the source, a dict by source or a table's path, "
            f"not a {type(named).__name__}."
        )
