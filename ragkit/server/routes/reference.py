"""Renders the OpenAPI document as a page. FastAPI's own page loads its scripts from a CDN."""

import json
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from markdown_it import MarkdownIt

Json = Mapping[str, Any]

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ragkit API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs.css">
<main>{}</main>
</html>
"""
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
main { max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 3rem; border-bottom: 1px solid #8886 }
h3 { margin: 2.5rem 0 .5rem; font-family: ui-monospace, monospace }
table { display: block; overflow-x: auto; border-collapse: collapse; margin: 1rem 0 }
th, td { padding: .3rem 1.2rem .3rem 0; text-align: left; vertical-align: top }
td { border-top: 1px solid #8884 }
pre { padding: .75rem; overflow-x: auto; background: #8882; border-radius: 6px }
"""
_BOUNDS = {"minimum": "from {:,.9g}", "maximum": "to {:,.9g}", "maxLength": "up to {} characters"}


def router() -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/docs")
    def page(request: Request) -> Response:
        return HTMLResponse(_PAGE.format(_as_html("\n\n".join(_blocks(request.app.openapi())))))

    @routes.get("/docs.css")
    async def style() -> Response:
        return Response(_STYLE, media_type="text/css")

    return routes


def _as_html(text: str) -> str:
    markdown = MarkdownIt("js-default")
    tokens = markdown.parse(text)
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            token.attrSet("id", following.content.replace(" ", "-"))
    html: str = markdown.renderer.render(tokens, markdown.options, {})
    return html


def _blocks(api: Json) -> Iterator[str]:
    schemas = api["components"]["schemas"]
    yield f"# {api['info']['title']} {api['info']['version']}"
    yield "This page is made from [openapi.json](openapi.json)."
    if "securitySchemes" in api["components"]:
        yield "Every route needs the header `Authorization: Bearer TOKEN`."
    yield "## Routes"
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            yield f"### {method.upper()} {path}"
            yield from _operation(operation, schemas)
    yield "## Schemas"
    for name, schema in schemas.items():
        yield f"### {name}"
        yield schema.get("description", "")
        yield _fields(schema) if "properties" in schema else _type(schema)


def _operation(operation: Json, schemas: Json) -> Iterator[str]:
    yield operation.get("description", "")
    if parameters := operation.get("parameters"):
        required = [each["name"] for each in parameters if each["required"]]
        fields = {each["name"]: each["schema"] for each in parameters}
        yield _fields({"properties": fields, "required": required})
    if body := operation.get("requestBody"):
        schema = schemas[_name(body["content"]["application/json"]["schema"])]
        fields = schema["properties"]
        example = {name: it["examples"][0] for name, it in fields.items() if "examples" in it}
        yield f"```json\n{json.dumps(example)}\n```"
        yield schema.get("description", "")
        yield _fields(schema)
    rows = ["| Status | Content | Type |", "|---|---|---|"]
    for status, response in operation["responses"].items():
        for media_type, content in response.get("content", {}).items():
            rows.append(f"| {status} | {media_type} | {_type(content.get('schema', {}))} |")
    yield "\n".join(rows)


def _fields(schema: Json) -> str:
    rows = ["| Field | Type | |", "|---|---|---|"]
    required = schema.get("required", ())
    for name, field in sorted(schema["properties"].items(), key=lambda it: it[0] not in required):
        notes = ["Required." * (name in required), field.get("description", "")]
        rows.append(f"| `{name}` | {_type(field)} | {' '.join(' '.join(notes).split())} |")
    return "\n".join(rows)


def _type(schema: Json) -> str:
    if "$ref" in schema:
        return f"[{_name(schema)}](#{_name(schema)})"
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if values := schema.get("enum") or [schema.get("const")] * ("const" in schema):
        return " or ".join(f"`{json.dumps(value)}`" for value in values)
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    bounds = (words.format(schema[bound]) for bound, words in _BOUNDS.items() if bound in schema)
    return " ".join([schema.get("type", "any"), *bounds])


def _name(reference: Json) -> str:
    return str(reference["$ref"]).rpartition("/")[2]
