"""Lets a package import each name that it exports only when that name is asked for."""

import importlib
import sys
from collections.abc import Callable, Mapping, Sequence


def lazy_exports(
    package: str, names_by_module: Mapping[str, Sequence[str]]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`.

    mypy and editors need the same imports under `if TYPE_CHECKING:`. A test holds the two alike.
    """
    module = sys.modules[package]
    homes = {name: home for home, names in names_by_module.items() for name in names}

    def get(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        try:
            value = getattr(importlib.import_module(homes[name]), name)
        except AttributeError as error:  # `from` would drop it, and say that there is no such name
            raise ImportError(f"{package}.{name} failed to import: {error}") from error
        setattr(module, name, value)
        return value

    return get, lambda: sorted({*module.__all__, *(n for n in vars(module) if n.startswith("__"))})
