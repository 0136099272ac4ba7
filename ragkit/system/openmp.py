"""On macOS, the wheels of FAISS and PyTorch each bring OpenMP, and crash in one process.

Whichever is wanted first therefore keeps the other out.
"""

import sys

from ragkit.core.errors import ConfigError

_RUNTIMES_CLASH = sys.platform == "darwin"
_wants_pytorch = False


def reserve_for_pytorch(what: str) -> None:
    """Keep FAISS out of this process, or raise ConfigError if it is too late for that."""
    global _wants_pytorch
    if _RUNTIMES_CLASH and "faiss" in sys.modules and "torch" not in sys.modules:
        raise ConfigError(
            f"{what} needs PyTorch, which on macOS would crash a process that has loaded FAISS. "
            "Create it before the first search or sync, or import torch first."
        )
    _wants_pytorch = True


def can_load_faiss() -> bool:
    has_pytorch = _wants_pytorch or "torch" in sys.modules
    return not (_RUNTIMES_CLASH and has_pytorch) or "faiss" in sys.modules
