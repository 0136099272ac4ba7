"""A tool for each operation of an OpenAPI 3 file."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from ragkit.core.errors import ConfigError, LoadError
from ragkit.tools.fetching import MAX_BYTES, TIMEOUT, Fetcher, host_of
from ragkit.tools.openapi_file import operations_in, read_file
from ragkit.tools.tool import Toolkit


class OpenApiToolkit(Toolkit):
    """Calls go to `base_url` and nowhere else: a file does not choose where requests are sent.

    Only GET and HEAD operations are offered, unless `writes` is true or `operations` names others.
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
                for operation in operations_in(read_file(specification), headers or {})
            }
        except (AttributeError, LookupError, TypeError) as error:
            raise LoadError(f"The OpenAPI file is malformed ({error!r}). Check it.") from error
        usual = [name for name, operation in found.items() if writes or not operation.writes]
        chosen = usual if operations is None else list(operations)
        if not chosen or set(chosen) - found.keys():
            raise ConfigError(f"Choose operations= among those that can be called: {list(found)}.")
        super().__init__(found[name].as_tool(fetcher, base_url.rstrip("/")) for name in chosen)
