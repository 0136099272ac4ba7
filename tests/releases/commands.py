"""Describes the commands, their JSON, the HTTP routes and the MCP tools, as `records.py` does."""

import asyncio
import json
import os
import sys
import threading
from contextlib import chdir, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

import click
from kit import WordEmbedder, pdf, ragkit, write
from releases.records import call_line, names_line

from ragkit import Document, Library
from ragkit.cli.app import app
from ragkit.testing import ScriptedModel

_QUESTION = "How long is parental leave?"
_DATA_KEYS = {"metadata"}  # the keys below these come from the user's files


def describe_commands():
    """Describe each command's arguments and flags. A flag that takes a value ends in `=`."""
    return [
        line
        for name, command in {"": app, **app.commands}.items()
        for line in describe_command(f"ragkit {name}".strip(), command)
    ]


def describe_command(name, command):
    arguments, flags, repeatable, choices = [], [], [], []
    for parameter in command.params:
        mark = "" if parameter.required else "?"
        if isinstance(parameter, click.Argument):
            arguments.append(parameter.name.upper() + mark)
            continue
        for flag in parameter.opts + parameter.secondary_opts:
            flags.append(flag + ("" if parameter.is_flag else "=") + mark)
            if parameter.multiple:
                repeatable.append(flag)
            if isinstance(parameter.type, click.Choice):
                choices.append(names_line(f"{name} {flag}", parameter.type.choices))
    positional = [*arguments, "/"] if arguments else []
    lines = [call_line(name, [*positional, "*", *flags]), *choices]
    return [*lines, names_line(f"{name} repeatable", repeatable)] if repeatable else lines


def describe_json(scratch):
    """Run every command that has --json, and describe the keys that it prints."""
    question = {"question": _QUESTION, "answer": "20 weeks", "source": "leave.pdf"}
    files = {
        "docs/leave.pdf": pdf("Parental leave lasts 20 weeks."),
        "docs/parking.txt": "Parking costs 40 euros a month.",
        "docs/broken.pdf": b"%PDF-1.7\nThe rest was lost.",
        "docs/firmware.bin": bytes(range(256)),
        "questions.jsonl": json.dumps(question),
    }
    write(scratch, files)
    model, embedder = ["--model", "openai:scripted"], ["--embedder", "openai:words"]
    bench = ["--questions", "questions.jsonl", "--index", "bench", "--systems", "keyword,dense"]
    runs = {
        "index": ["docs", *embedder],
        "status": ["docs"],
        "status --check": ["docs"],
        "search": ["docs", _QUESTION, "--no-rerank", *embedder],
        "ask": ["docs", _QUESTION, "--no-rerank", *embedder, *model],
        "ask --each": ["docs", _QUESTION, "--no-rerank", *embedder, *model],
        "read": ["docs/leave.pdf"],
        "summarize": ["docs/leave.pdf", *model],
        "extract": ["docs", "--field", "weeks:integer", *model],
        "bench": ["docs", *bench, *embedder],
        "compact": ["docs"],
    }
    lines = []
    with chdir(scratch), _scripted_provider():
        for name, arguments in runs.items():
            printed = ragkit(*name.split(), *arguments, "--json").stdout
            lines += _describe_keys(f"ragkit {name}", _value_keys(json.loads(printed)))
    return lines


def describe_http(scratch):
    """Describe each route's parameters, request body and responses, from the OpenAPI document."""
    from ragkit.server import create_app

    with Library(index=scratch / "index", embedder=WordEmbedder()) as library:
        api = create_app(library, model=ScriptedModel([]), rerank=False, sync=False).openapi()
    lines = []
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            given = operation.get("parameters", [])
            names = [each["name"] + ("" if each.get("required") else "?") for each in given]
            lines.append(call_line(route, ["*", *names] if names else []))
            for content in operation.get("requestBody", {}).get("content", {}).values():
                lines += _describe_input(f"{route} body", content["schema"], api)
            for status, response in operation["responses"].items():
                content = response.get("content", {})
                if status == "200" and content:
                    lines.append(names_line(f"{route} {status} types", content))
                schema = content.get("application/json", {}).get("schema", {})
                if keys := list(_schema_keys(schema, api)):
                    lines.append(names_line(f"{route} {status}", {".".join(key) for key in keys}))
    return lines


def describe_mcp(scratch):
    """Start `ragkit mcp`, and describe each tool's arguments and result."""
    from mcp import Client, StdioServerParameters

    async def list_tools():
        arguments = ["-m", "ragkit", "mcp", str(scratch), "--no-sync", "--no-rerank"]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server, read_timeout_seconds=120) as client:
            return (await client.list_tools()).tools

    with Library(scratch, embedder=WordEmbedder()) as library:
        library.add(Document("Parental leave lasts 20 weeks.", "leave"))
    lines = []
    for tool in asyncio.run(list_tools()):
        lines += _describe_input(tool.name, tool.input_schema, tool.input_schema)
        keys = _schema_keys(tool.output_schema, tool.output_schema)
        lines += _describe_keys(f"{tool.name} result", keys)
    return lines


def _describe_keys(subject, keys):
    """Return a line for each object, from the paths of keys."""
    objects = {}
    for *parents, key in keys:
        objects.setdefault(f"{subject} {'.'.join(parents)}".strip(), set()).add(key)
    return [names_line(name, names) for name, names in objects.items()]


def _value_keys(value, path=()):
    if isinstance(value, list):
        for item in value:
            yield from _value_keys(item, (*path, "[]"))
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield (*path, key)
            if key not in _DATA_KEYS:
                yield from _value_keys(inner, (*path, key))


def _schema_keys(schema, root, path=()):
    for variant in _variants(schema, root):
        if "items" in variant:
            yield from _schema_keys(variant["items"], root, (*path, "[]"))
        for key, inner in variant.get("properties", {}).items():
            yield (*path, key)
            yield from _schema_keys(inner, root, (*path, key))


def _describe_input(subject, schema, root):
    """Return a line for each object in a request, and for each choice of values."""
    lines = []
    for variant in _variants(schema, root):
        if "enum" in variant:
            lines.append(names_line(subject, map(str, variant["enum"])))
        if "items" in variant:
            lines += _describe_input(f"{subject}.[]", variant["items"], root)
        if fields := variant.get("properties"):
            names = [name if name in variant.get("required", ()) else f"{name}?" for name in fields]
            lines.append(call_line(subject, ["*", *names]))
            for name, inner in fields.items():
                lines += _describe_input(f"{subject}.{name}", inner, root)
    return lines


def _variants(schema, root):
    """Yield the alternatives of a JSON schema, with references followed."""
    if "$ref" in schema:
        target = root
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        yield from _variants(target, root)
    elif alternatives := schema.get("anyOf") or schema.get("oneOf"):
        for alternative in alternatives:
            yield from _variants(alternative, root)
    else:
        yield schema


class _Provider(BaseHTTPRequestHandler):
    """Embeds and answers as OpenAI's API does, so that the commands load no model."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/embeddings"):
            vectors = WordEmbedder().embed_documents(request["input"])
            data = [{"index": n, "embedding": vector.tolist()} for n, vector in enumerate(vectors)]
            self._reply("application/json", json.dumps({"data": data}))
            return
        # "integer" is the type of the field to extract. One file gets no records, and so fails.
        prompt = json.dumps(request)
        wants_records = "integer" in prompt and "Parking" not in prompt
        text = '[{"weeks": 20}]' if wants_records else 'It lasts "20 weeks" [1].'
        chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}]}
        self._reply("text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")

    def do_GET(self):
        self._reply("application/json", "{}", 404)

    def log_message(self, *arguments):
        pass

    def _reply(self, content_type, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


@contextmanager
def _scripted_provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Provider) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            with patch.dict(os.environ, OPENAI_BASE_URL=url, OPENAI_API_KEY="unused"):
                yield
        finally:
            server.shutdown()
