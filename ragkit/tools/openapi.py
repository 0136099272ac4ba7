"""A tool for each operation of an OpenAPI 3 file."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from ragkit.core.errors import ConfigError, LoadError
from ragkit.core.runs import log
from ragkit.tools.fetching import MAX_BYTES, TIMEOUT, Fetcher, host_of
from ragkit.tools.sheets import unique
from ragkit.tools.tool import Arguments, Tool, ToolError, Toolkit

_METHODS = ("get", "head", "post", "put", "patch", "delete")
_DEEPEST_REFERENCE = 4  # below that, a schema is left open, as some grow without bound
_NOT_FOR_A_MODEL = {"example", "examples", "xml", "externalDocs", "nullable", "discriminator"}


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
            found = {operation.name: operation for operation in _operations(_read(specification))}
        except (AttributeError, LookupError, TypeError) as error:
            raise LoadError(f"The OpenAPI file is malformed ({error!r}). Check it.") from error
        usual = [name for name, operation in found.items() if writes or not operation.writes]
        chosen = usual if operations is None else list(operations)
        if not chosen or set(chosen) - found.keys():
            raise ConfigError(f"Choose operations= among those that can be called: {list(found)}.")
        super().__init__(found[name].as_tool(fetcher, base_url.rstrip("/")) for name in chosen)


@dataclass(frozen=True)
class _Operation:
    name: str
    method: str
    path: str
    description: str
    parameters: Sequence[Mapping[str, Any]]  # a request body is one that is `in` the body

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "HEAD")

    def as_tool(self, fetcher: Fetcher, base_url: str) -> Tool:
        def call(arguments: Arguments) -> str:
            path, options = self._request(arguments)
            return fetcher.fetch(base_url + path, self.method, **options).text()

        fields = {
            p["name"]: {**p.get("schema", {}), **{k: p[k] for k in p.keys() & {"description"}}}
            for p in self.parameters
        }
        required = [p["name"] for p in self.parameters if p.get("required") or p["in"] == "path"]
        schema = {
            "type": "object",
            "properties": fields,
            "required": required,
            "additionalProperties": False,
        }
        return Tool(self.name, self.description, schema, call, side_effects=self.writes)

    def _request(self, arguments: Arguments) -> tuple[str, dict[str, Any]]:
        path, query, headers, body = self.path, {}, {}, None
        for parameter in self.parameters:
            if (value := arguments.get(name := parameter["name"])) is None:
                continue
            match parameter["in"]:
                case "path" if _plain(value) in ("", ".", ".."):
                    raise ToolError(f"{name} cannot be {value!r}.")
                case "path":
                    path = path.replace(f"{{{name}}}", quote(_plain(value), safe=""))
                case "query":
                    apart = isinstance(value, list) and parameter.get("explode", True)
                    query[name] = value if apart else _plain(value)
                case "header":
                    headers[name] = _plain(value)
                case "body":
                    body = value
        return path, {"params": query or None, "headers": headers, "json": body}


def _read(specification: str | os.PathLike[str] | Mapping[str, Any]) -> Mapping[str, Any]:
    import yaml

    document: Any = specification
    if not isinstance(specification, Mapping):
        try:
            data = Path(specification).expanduser().read_bytes()
            document = json.loads(data) if data.lstrip().startswith(b"{") else yaml.safe_load(data)
            document = json.loads(json.dumps(document, default=str))  # YAML has dates too
        except (OSError, TypeError, ValueError, yaml.YAMLError) as error:
            raise LoadError(f"{specification} cannot be read as JSON or YAML: {error}.") from error
    if not (isinstance(document, Mapping) and str(document.get("openapi")).startswith("3")):
        raise LoadError("That is no OpenAPI 3 file. Convert a Swagger 2 file first.")
    return document


def _operations(document: Mapping[str, Any]) -> Iterator[_Operation]:
    taken: set[str] = set()
    for path, item in document["paths"].items():
        item = _resolved(item, document) if "$ref" in item else item
        for method in (method for method in _METHODS if method in item and path.startswith("/")):
            operation = item[method]
            listed = _resolved(
                [*item.get("parameters", ()), *operation.get("parameters", ())], document
            )
            parameters = {p["name"]: p for p in listed if p["in"] != "cookie"}
            if body := _resolved(operation.get("requestBody"), document):
                forms = [form for kind, form in body["content"].items() if "json" in kind]
                if not forms:
                    log.warning("%s %s takes no JSON, so it is left out.", method.upper(), path)
                    continue
                name = unique("body", set(parameters))
                parameters[name] = body | {
                    "name": name,
                    "in": "body",
                    "schema": forms[0].get("schema", {}),
                }
            name = re.sub(
                r"[^A-Za-z0-9-]+", "_", operation.get("operationId") or f"{method} {path}"
            )
            about = " ".join(filter(None, map(operation.get, ("summary", "description"))))
            description = f"{about[:1000]} ({method.upper()} {path})".strip()
            name = unique(name.strip("_")[:60], taken)
            yield _Operation(name, method.upper(), path, description, list(parameters.values()))


def _resolved(
    part: Any, document: Mapping[str, Any], within: tuple[str, ...] = (), *, names: bool = False
) -> Any:
    """With each reference in place, and the habits of OpenAPI 3.0 turned into JSON schema."""
    if isinstance(part, list):
        return [_resolved(item, document, within) for item in part]
    if not isinstance(part, Mapping):
        return part
    if not names and isinstance(reference := part.get("$ref"), str):
        if not reference.startswith("#/"):
            raise LoadError(f"The OpenAPI file refers to {reference}. Bundle it into one file.")
        if reference in within or len(within) > _DEEPEST_REFERENCE:
            return {}
        target: Any = document
        for key in unquote(reference[2:]).split("/"):
            key = key.replace("~1", "/").replace("~0", "~")
            target = target[int(key) if isinstance(target, list) else key]
        return _resolved(target, document, (*within, reference))
    kept = {
        key: _resolved(value, document, within, names=key == "properties" and not names)
        for key, value in part.items()
        if names or key not in _NOT_FOR_A_MODEL
    }
    if not names and part.get("nullable") and isinstance(part.get("type"), str):
        kept["type"] = [part["type"], "null"]
    for bound in ("minimum", "maximum"):
        if isinstance(kept.get(flag := f"exclusive{bound.title()}"), bool) and kept.pop(flag):
            kept[flag] = kept.pop(bound)
    return kept


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_plain, value))
    return value if isinstance(value, str) else json.dumps(value)
