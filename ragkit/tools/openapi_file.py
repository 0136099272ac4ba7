"""This module reads the operations of an OpenAPI 3 file."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

from ragkit.core.errors import LoadError
from ragkit.core.runs import log
from ragkit.core.text import unique_name
from ragkit.tools.openapi_calls import Operation

_METHODS = ("get", "head", "post", "put", "patch", "delete")
_MAX_REFERENCE_DEPTH = 4  # below that, a schema is left open, as some grow without bound
_DROPPED_KEYS = {"example", "examples", "xml", "externalDocs", "nullable", "discriminator"}


class _Yaml(yaml.SafeLoader):
    """This loader reads booleans as YAML 1.2 does, so that `NO` and `on` stay words."""

    def construct_yaml_bool(self, node: Any) -> Any:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)


_Yaml.add_constructor("tag:yaml.org,2002:bool", _Yaml.construct_yaml_bool)


def read_file(specification: str | os.PathLike[str] | Mapping[str, Any]) -> Mapping[str, Any]:
    document: Any = specification
    if not isinstance(specification, Mapping):
        try:
            data = Path(specification).expanduser().read_bytes()
            document = (
                json.loads(data) if data.lstrip().startswith(b"{") else yaml.load(data, _Yaml)
            )
            document = json.loads(json.dumps(document, default=str))  # YAML has dates too
        except (OSError, TypeError, ValueError, yaml.YAMLError) as error:
            raise LoadError(f"{specification} cannot be read as JSON or YAML: {error}.") from error
    if not (isinstance(document, Mapping) and str(document.get("openapi")).startswith("3")):
        raise LoadError("That is no OpenAPI 3 file. Convert a Swagger 2 file first.")
    return document


def read_operations(document: Mapping[str, Any], supplied: Iterable[str]) -> Iterator[Operation]:
    taken: set[str] = set()
    for path, item in document["paths"].items():
        item = _resolve_references(item, document) if "$ref" in item else item
        for method in (method for method in _METHODS if method in item and path.startswith("/")):
            operation = item[method]
            listed = _resolve_references(
                [*item.get("parameters", ()), *operation.get("parameters", ())], document
            )
            parameters = _parameters_by_argument(listed, supplied)
            if body := _resolve_references(operation.get("requestBody"), document):
                forms = [form for kind, form in body["content"].items() if "json" in kind]
                if not forms:
                    log.warning("%s %s takes no JSON, so it is left out.", method.upper(), path)
                    continue
                name = unique_name("body", set(parameters))
                parameters[name] = body | {
                    "argument": name,
                    "name": name,
                    "in": "body",
                    "schema": forms[0].get("schema", {}),
                }
            name = re.sub(
                r"[^A-Za-z0-9-]+", "_", operation.get("operationId") or f"{method} {path}"
            )
            about = " ".join(filter(None, map(operation.get, ("summary", "description"))))
            description = f"{about[:1000]} ({method.upper()} {path})".strip()
            name = unique_name(name.strip("_")[:60], taken)
            yield Operation(name, method.upper(), path, description, list(parameters.values()))


def _parameters_by_argument(
    listed: Iterable[Mapping[str, Any]], supplied: Iterable[str]
) -> dict[str, Any]:
    """Give each parameter a unique argument name, leaving out the headers that the user set."""
    fixed, taken = {("header", name.lower()) for name in supplied}, set[str]()
    places = {(p["in"], p["name"]): p for p in listed if p["in"] != "cookie"}
    free = (p for (place, name), p in places.items() if (place, name.lower()) not in fixed)
    return {(name := unique_name(p["name"], taken)): {**p, "argument": name} for p in free}


def _resolve_references(
    part: Any, document: Mapping[str, Any], within: tuple[str, ...] = (), *, names: bool = False
) -> Any:
    """Inline each reference, and convert OpenAPI 3.0's keywords to JSON schema."""
    if isinstance(part, list):
        return [_resolve_references(item, document, within) for item in part]
    if not isinstance(part, Mapping):
        return part
    if not names and isinstance(reference := part.get("$ref"), str):
        if not reference.startswith("#/"):
            raise LoadError(f"The OpenAPI file refers to {reference}. Bundle it into one file.")
        if reference in within or len(within) > _MAX_REFERENCE_DEPTH:
            return {}
        target: Any = document
        for key in unquote(reference[2:]).split("/"):
            key = key.replace("~1", "/").replace("~0", "~")
            target = target[int(key) if isinstance(target, list) else key]
        return _resolve_references(target, document, (*within, reference))
    kept = {
        key: _resolve_references(value, document, within, names=key == "properties" and not names)
        for key, value in part.items()
        if names or key not in _DROPPED_KEYS
    }
    if not names and part.get("nullable") and isinstance(part.get("type"), str):
        kept["type"] = [part["type"], "null"]
    for bound in ("minimum", "maximum"):
        if isinstance(kept.get(flag := f"exclusive{bound.title()}"), bool) and kept.pop(flag):
            kept[flag] = kept.pop(bound)
    return kept
