"""Call PDFium quickly, where it is asked about each of a page's objects or letters."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any


@functools.cache
def unchecked(name: str) -> Callable[..., Any]:
    """Return a function of PDFium's that does not check its arguments, and so is 3 times as fast.

    It takes PDFium's handles and ctypes values, and a plain integer only where C has an `int`.
    """
    import pypdfium2.raw

    function = getattr(pypdfium2.raw, name)
    return ctypes.cast(function, ctypes.CFUNCTYPE(function.restype))
