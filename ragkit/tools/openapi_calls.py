"""An operation becomes a tool, and the tool's arguments become a request."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ragkit.tools.fetching import Fetcher
from ragkit.tools.tool import Arguments, Tool, ToolError


@dataclass(frozen=True)
class Operation:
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
            p["argument"]: {**p.get("schema", {}), **{k: p[k] for k in p.keys() & {"description"}}}
            for p in self.parameters
        }
        required = [
            p["argument"] for p in self.parameters if p.get("required") or p["in"] == "path"
        ]
        schema = {
            "type": "object",
            "properties": fields,
            "required": required,
            "additionalProperties": False,
        }
        return Tool(self.name, self.description, schema, call, side_effects=self.writes)

    def _request(self, arguments: Arguments) -> tuple[str, dict[str, Any]]:
        path, query, headers, body = self.path, dict[str, Any](), {}, None
        for parameter in self.parameters:
            if (value := arguments.get(parameter["argument"])) is None:
                continue
            name = parameter["name"]
            match parameter["in"]:
                case "path" if _parameter_text(value) in ("", ".", ".."):
                    raise ToolError(f"{name} cannot be {value!r}.")
                case "path":
                    path = path.replace(f"{{{name}}}", quote(_parameter_text(value), safe=""))
                case "query":
                    query |= _query_parameters(parameter, value)
                case "header":
                    headers[name] = _parameter_text(value)
                case "body":
                    body = value
        return path, {"params": query or None, "headers": headers, "json": body}


def _query_parameters(parameter: Mapping[str, Any], value: Any) -> dict[str, Any]:
    name, style = parameter["name"], parameter.get("style", "form")
    explode = parameter.get("explode", style == "form")
    if isinstance(value, Mapping) and style == "deepObject":
        return {f"{name}[{key}]": _parameter_text(item) for key, item in value.items()}
    if isinstance(value, Mapping) and explode:
        return {key: _parameter_text(item) for key, item in value.items()}
    if isinstance(value, list):
        between = {"pipeDelimited": "|", "spaceDelimited": " "}.get(style, ",")
        return {name: value if explode else between.join(map(_parameter_text, value))}
    return {name: _parameter_text(value)}


def _parameter_text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_parameter_text, value))
    return value if isinstance(value, str) else json.dumps(value)
