"""A package imports each name that it exports only when that name is first used.

The libraries for this do not fit. lazy-loader finds names only inside the package, and several of
ours export values from `ragkit.core`. apipkg replaces the package's module object, and lazy-imports
takes longer to import than all of `import ragkit`.
"""

import importlib
import sys
from collections.abc import Callable, Mapping, Sequence


def lazy_exports(
    package: str, names_by_module: Mapping[str, Sequence[str]]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return the `__getattr__` and `__dir__` of a package.

    mypy and editors need the same imports under `if TYPE_CHECKING:`. A test checks that they match.
    """
    module = sys.modules[package]
    origins = {name: origin for origin, names in names_by_module.items() for name in names}

    def get(name: str) -> object:
        if name not in origins:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        try:
            value = getattr(importlib.import_module(origins[name]), name)
        except AttributeError as error:  # `from` would drop it, and say that there is no such name
            raise ImportError(f"{package}.{name} failed to import: {error}") from error
        setattr(module, name, value)
        return value

    return get, lambda: sorted({*module.__all__, *(n for n in vars(module) if n.startswith("__"))})
