"""The server offers a library over HTTP, and to other agents by MCP. It needs the `serve` extra."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ragkit.core.errors import ConfigError

if TYPE_CHECKING:
    from ragkit.server.app import create_app

__all__ = ["create_app"]


def __getattr__(name: str) -> Any:
    """Import `create_app` on first use, and name the extra if it is missing."""
    if name != "create_app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise ConfigError("The server needs FastAPI. Install ragkit with its `serve` extra.")
    from ragkit.server.app import create_app

    return create_app
