"""Each operation of an OpenAPI 3 file becomes a tool."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from ragkit.core.errors import ConfigError, LoadError
from ragkit.tools.fetching import MAX_BYTES, TIMEOUT, Fetcher, host_of
from ragkit.tools.openapi_file import read_file, read_operations
from ragkit.tools.tool import Toolkit


class OpenApiToolkit(Toolkit):
    """This toolkit has a tool for each operation of an OpenAPI 3 file.

    Args:
        specification: The file's path, or its parsed content.
        base_url: Where every call goes. The file does not choose where requests are sent.
        operations: The names of the operations to offer. By default, those that only read.
        writes: Whether the default also offers methods other than GET and HEAD.
        headers: Headers to send with each call, such as a key.
        max_bytes: The largest response to read.
        timeout: The most seconds for a call.

    Raises:
        LoadError: The file cannot be read, or is malformed.
        ConfigError: `base_url` or an operation's name is invalid.
    """

    def __init__(
        self,
        specification: str | os.PathLike[str] | Mapping[str, Any],
        *,
        base_url: str,
        operations: Iterable[str] | None = None,
        writes: bool = False,
        headers: Mapping[str, str] | None = None,
        max_bytes: int = MAX_BYTES,
        timeout: float = TIMEOUT,
    ) -> None:
        fetcher = Fetcher([host_of(base_url)], headers, max_bytes, timeout)
        try:
            found = {
                operation.name: operation
                for operation in read_operations(read_file(specification), headers or {})
            }
        except (AttributeError, LookupError, TypeError) as error:
            raise LoadError(f"The OpenAPI file is malformed ({error!r}). Check it.") from error
        default_names = [
            name for name, operation in found.items() if writes or not operation.writes
        ]
        chosen = default_names if operations is None else list(operations)
        if not chosen or set(chosen) - found.keys():
            raise ConfigError(f"Choose operations= among those that can be called: {list(found)}.")
        super().__init__(found[name].as_tool(fetcher, base_url.rstrip("/")) for name in chosen)
