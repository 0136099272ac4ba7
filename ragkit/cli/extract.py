"""The `extract` command has a model pull typed records out of a file or a folder."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from json import loads
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import options, results, tables, terminal
from ragkit.core.errors import ConfigError, ModelError

if TYPE_CHECKING:
    from ragkit.chains import Record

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
@options.language_model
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
    **flags: Any,
) -> None:
    """Pull typed records out of a file or a folder, each with its source."""
    from ragkit.chains import ExtractChain

    if bool(fields) == bool(schema):
        raise click.UsageError("Describe a record with --field, or with --schema.")
    if csv and json:
        raise click.UsageError("Choose --csv or --json.")
    record_schema = _read_schema(schema) if schema else _build_schema(fields)
    step: ExtractChain[Any] = ExtractChain(options.require_model(flags), record_schema)
    documents, unread = options.load_documents(path, **flags)
    extraction = results.run_with_progress(step.verbose() if verbose else step, documents)
    extraction = replace(extraction, warnings=[*extraction.warnings, *unread])
    if json:
        records = [{"source": record.source, **asdict(record)} for record in extraction.records]
        terminal.print_json(asdict(extraction) | {"records": records})
    else:
        header, rows = _tabulate(extraction.records, record_schema)
        if csv:
            tables.print_csv([header, *rows])
        else:
            tables.print_table([header], rows)
    for warning in extraction.warnings:
        terminal.note(warning)
    if extraction.failed and not extraction.records:
        raise ModelError("The model gave no usable records. Try a larger one.")


def _tabulate(
    records: Sequence["Record[Any]"], schema: dict[str, Any]
) -> tuple[list[str], list[list[object]]]:
    """Return a header, and a row for each record: its source, its location and its fields."""
    found = [name for record in records for name in record.value]
    names = list(dict.fromkeys([*schema.get("properties", ()), *found]))
    # A field of the user's keeps its name, so ours gives way.
    origin = [f"_{name}" if name in names else name for name in ("source", "location")]
    rows = [
        [record.source, record.citation.location, *map(record.value.get, names)]
        for record in records
    ]
    return [*origin, *names], rows


def _build_schema(fields: Sequence[str]) -> dict[str, Any]:
    """Return the JSON schema of a record with the fields that `--field` describes."""
    properties = {}
    for field in fields:
        name, _, rest = field.partition(":")
        type_name, _, description = rest.partition(":")
        field_type = _FIELD_TYPES.get(type_name or "text")
        if not name or field_type is None:
            types = ", ".join(_FIELD_TYPES)
            raise click.UsageError(f"A field is NAME or NAME:TYPE, with a TYPE among {types}.")
        properties[name] = dict(field_type)
        if description:
            properties[name]["description"] = description
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _read_schema(path: Path) -> dict[str, Any]:
    try:
        return dict(loads(path.expanduser().read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise ConfigError(f"{path} cannot be read as a JSON schema: {error}.") from error
