"""An index remembers why a file gave no text, so that it is not read again in vain."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

from ragkit.core.version import __version__
from ragkit.indexes.store import UnreadFile
from ragkit.indexes.sync.rereading import LOADER_VERSIONS
from ragkit.loaders import ocr
from ragkit.loaders.limits import LoadOptions

Retry = Literal["any sync", "full sync", "change"]
"""A file is tried again at the next sync, at the next full one, or only once something changes."""


@dataclass(frozen=True)
class Failure:
    """This is what an unread file's `signature` holds.

    Attributes:
        file: The file's signature, or an empty string if its times could not be trusted.
        file_hash: The hash of its bytes, if they were all read.
        conditions: All else that the outcome may depend on.
        retry: When it is tried again.
    """

    file: str = ""
    file_hash: str = ""
    conditions: str = ""
    retry: Retry = "any sync"

    @staticmethod
    def of(unread: UnreadFile | None) -> "Failure":
        try:
            return Failure(**json.loads(unread.signature)) if unread else _NONE
        except (ValueError, TypeError):  # There is none, or it is another release's.
            return Failure()

    def encode(self) -> str:
        return "" if self.retry == "any sync" else json.dumps(asdict(self))

    def still_holds(self, conditions: str, *, quick: bool) -> bool:
        """Tell whether the same bytes would fare no better in this sync."""
        is_settled = self.retry == "change" or (quick and self.retry == "full sync")
        return is_settled and self.conditions == conditions


_NONE = Failure()


def describe_conditions(options: LoadOptions, loaders_hash: str) -> str:
    """Describe what a failure may be due to, without even a password's hash."""
    limits = options.limits
    sizes = f"{limits.file_megabytes}/{limits.unpacked_megabytes}/{limits.depth}/{limits.seconds:g}"
    extras = "/passwords" * bool(options.passwords) + "/ocr" * ocr.is_installed()
    return f"{__version__}/{sum(LOADER_VERSIONS.values())}/{loaders_hash}/{sizes}{extras}"
