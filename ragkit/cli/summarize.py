"""The commands that have a model read all of a file or a folder: `summarize` and `extract`."""

import json as json_text
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from ragkit.cli import options, results, tables, terminal
from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, LoadError, ModelError

_FIELD_TYPES: dict[str, dict[str, Any]] = {
    "text": {"type": ["string", "null"]},
    "number": {"type": ["number", "null"]},
    "integer": {"type": ["integer", "null"]},
    "boolean": {"type": ["boolean", "null"]},
    "date": {"type": ["string", "null"], "format": "date"},
    "list": {"type": "array", "items": {"type": "string"}},
}


@click.command()
@click.argument("path", type=options.PATH)
@options.modelled
@options.reading
@click.option(
    "--chain",
    type=click.Choice(["stuff", "map-reduce", "refine"]),
    help="Default: stuff if the text fits, else map-reduce.",
)
@options.output
def summarize(path: Path, chain: Any, verbose: bool, json: bool, **given: Any) -> None:
    """Summarise a file or a folder of any length, with citations."""
    from ragkit.chains import SummarizeChain

    step = SummarizeChain(options.require_model(given), chain=chain)
    documents, unread = _read(path, **given)
    warned = step | (lambda answer: replace(answer, warnings=[*answer.warnings, *unread]))
    results.answer_with(warned, documents, json=json, verbose=verbose)


@click.command()
@click.argument("path", type=options.PATH)
@click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="NAME[:TYPE[:ABOUT]]",
    help=f"A record's field. TYPE is one of {', '.join(_FIELD_TYPES)}. Repeatable.",
)
@click.option(
    "--schema", type=options.PATH, help="A JSON schema of one record, in place of fields."
)
@options.modelled
@options.reading
@click.option("--csv", is_flag=True, help="Print CSV.")
@options.output
def extract(
    path: Path,
    fields: Sequence[str],
    schema: Path | None,
    csv: bool,
    verbose: bool,
    json: bool,
    **given: Any,
) -> None:
    """Pull typed records out of a file or a folder, each with its source."""
    from ragkit.chains import ExtractChain

    if bool(fields) == bool(schema):
        raise click.UsageError("Describe a record with --field, or with --schema.")
    if csv and json:
        raise click.UsageError("Choose --csv or --json.")
    shape = _read_schema(schema) if schema else _schema_of(fields)
    step: ExtractChain[Any] = ExtractChain(options.require_model(given), shape)
    documents, unread = _read(path, **given)
    found = results.watch(step.verbose() if verbose else step, documents)
    found = replace(found, warnings=[*found.warnings, *unread])
    if json:
        records = [{"source": record.source, **asdict(record)} for record in found.records]
        terminal.print_json(asdict(found) | {"records": records})
    else:
        names = [*shape.get("properties", ()), *(name for r in found.records for name in r.value)]
        names = list(dict.fromkeys(names))
        rows = [[r.source, r.citation.location, *map(r.value.get, names)] for r in found.records]
        (tables.show_csv if csv else tables.show_table)(
            [*("_" * (own in names) + own for own in ("source", "location")), *names], rows
        )
    for warning in found.warnings:
        terminal.note(warning)
    if found.failed and not found.records:
        raise ModelError("The model gave no usable records. Try a larger one.")


def _read(path: Path, **terms: Any) -> tuple[list[Document], list[str]]:
    """The documents, and what could not be read."""
    from ragkit.loaders import load_folder
    from ragkit.loaders.limits import make_load_options
    from ragkit.loaders.workers import load_in_worker

    unread: list[str] = []
    if path.expanduser().is_dir():
        documents = load_folder(path, on_unread=unread.append, **terms)
    else:
        documents = [load_in_worker(path.expanduser(), {}, make_load_options(**terms))]
    unread += (warning for document in documents for warning in document.warnings)
    if not any(document.text.strip() for document in documents):
        raise LoadError(" ".join([f"{path} holds no text that ragkit can read.", *unread[:3]]))
    return documents, unread


def _schema_of(fields: Sequence[str]) -> dict[str, Any]:
    properties = {}
    for field in fields:
        name, _, rest = field.partition(":")
        kind, _, about = rest.partition(":")
        if not name or (kind or "text") not in _FIELD_TYPES:
            types = ", ".join(_FIELD_TYPES)
            raise click.UsageError(f"A field is NAME or NAME:TYPE, with a TYPE among {types}.")
        properties[name] = {
            **_FIELD_TYPES[kind or "text"],
            **({"description": about} if about else {}),
        }
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _read_schema(path: Path) -> dict[str, Any]:
    try:
        return dict(json_text.loads(path.expanduser().read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise ConfigError(f"{path} cannot be read as a JSON schema: {error}.") from error
