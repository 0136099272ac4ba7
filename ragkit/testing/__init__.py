"""This package has stand-ins for testing code built on ragkit, and the tests of an index."""

import sys
from typing import TYPE_CHECKING

from ragkit.core.exports import lazy_exports

if TYPE_CHECKING:
    from ragkit.testing.contract import IndexContract
    from ragkit.testing.scripted import ScriptedModel
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "ragkit.testing.contract": ["IndexContract"],
            "ragkit.testing.scripted": ["ScriptedModel"],
        },
    )

if sys.modules.get("pytest"):  # so that an assertion that fails shows its values
    sys.modules["pytest"].register_assert_rewrite("ragkit.testing.contract")

__all__ = ["IndexContract", "ScriptedModel"]
