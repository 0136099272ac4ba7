"""Bring a local index's files up to date when it is first opened, whether it is new or of 0.1."""

from pathlib import Path

from ragkit.indexes.local.database import Catalogue
from ragkit.indexes.local.errors import translate_errors
from ragkit.indexes.local.writes import UNERASED
from ragkit.loaders.exclusions import index_files
from ragkit.system.cloud import mark_ignored
from ragkit.system.files import make_private

DEFAULT_INDEX = ".ragkit"
_DONE = "made_private"


def migrate_files(location: Path, catalogue: Catalogue) -> None:
    """Make an index private and local to this machine, and have removed text erased, once."""
    with catalogue.read() as snapshot:
        if _DONE in snapshot.settings():
            return
        is_used = snapshot.stamp[0] > 0
    with translate_errors(location):
        names = {path.name for path in location.iterdir() if not path.name.startswith(".")}
    own = index_files(names | {"write.lock"})
    for name in own:
        make_private(location / name)
    if location.name == DEFAULT_INDEX or names <= own:  # Any other folder is the user's.
        make_private(location)
    if location.name == DEFAULT_INDEX:
        mark_ignored(location)
    with catalogue.write() as transaction:
        transaction.set_settings({_DONE: True, UNERASED: is_used or None})
