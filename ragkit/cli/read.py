"""The `read` command shows what ragkit sees in a file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ragkit.cli import options, terminal
from ragkit.cli.tables import print_csv, print_table
from ragkit.core.cells import cell_value
from ragkit.core.documents import Document, Table
from ragkit.core.text import pluralize


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--tables", is_flag=True, help="Show only the tables, numbered and aligned.")
@click.option("--table", type=click.IntRange(1), metavar="N", help="Show only this table.")
@click.option("--csv", is_flag=True, help="Print a table as CSV.")
@options.engines
@options.reading
@options.output
def read(
    file: Path,
    tables: bool,
    table: int | None,
    csv: bool,
    pdf_engine: str | None,
    html_engine: str | None,
    json: bool,
    **flags: Any,
) -> None:
    """Show the text or the tables that ragkit sees in a file."""
    from ragkit.loaders.limits import make_load_options
    from ragkit.loaders.workers import load_in_worker

    if csv and json:
        raise click.UsageError("Choose --csv or --json.")
    loaders = options.make_loaders(pdf_engine, html_engine)
    document = load_in_worker(file.expanduser(), loaders, make_load_options(**flags))
    if csv:
        _print_table_as_csv(document, _choose_tables(document, table))
    elif tables or table:
        _print_tables(document, _choose_tables(document, table), json=json)
    else:
        _print_text(document, json=json)
    for warning in document.warnings:
        terminal.note(warning)


def _choose_tables(document: Document, number: int | None) -> dict[int, Table]:
    numbered = dict(enumerate(document.tables, 1))
    if number is None:
        return numbered
    if number not in numbered:
        raise click.UsageError(
            f"{document.source} has {pluralize(len(numbered), 'table')}, so there is no table "
            f"{number}. List them with --tables."
        )
    return {number: numbered[number]}


def _print_table_as_csv(document: Document, chosen: dict[int, Table]) -> None:
    if len(chosen) != 1:
        raise click.UsageError(
            f"{document.source} has {pluralize(len(chosen), 'table')}, and CSV holds one. "
            "List them with --tables, and choose with --table N."
        )
    (table,) = chosen.values()
    print_csv(map(cell_value, row) for row in document.cells(table))


def _print_tables(document: Document, chosen: dict[int, Table], *, json: bool) -> None:
    if json:
        records = [_describe_table(document, *numbered) for numbered in chosen.items()]
        terminal.print_json({"source": document.source, "tables": records})
        return
    if not chosen:
        terminal.note(f"No table was found in {document.source}.")
    for count, (number, table) in enumerate(chosen.items()):
        if count:
            terminal.echo("")
        place = document.location_at(table.start, table.end)
        terminal.echo(f"[table {number}{f', {place}' if place else ''}]", fg="cyan")
        unit = f"({table.unit})" if table.unit not in table.caption else ""
        if title := f"{table.caption} {unit}".strip():
            terminal.echo(title)
        rows = [list(map(cell_value, row)) for row in document.cells(table)]
        print_table(rows[: table.header_rows], rows[table.header_rows :], align_figures=True)


def _describe_table(document: Document, number: int, table: Table) -> dict[str, Any]:
    return {
        "number": number,
        "page": document.page_at(table.start),
        "location": document.location_at(table.start, table.end),
        **{name: getattr(table, name) for name in ("name", "caption", "unit", "header_rows")},
        "start": table.start,
        "end": table.end,
        "cells": [list(map(asdict, row)) for row in document.cells(table)],
    }


def _print_text(document: Document, *, json: bool) -> None:
    """Print a document's text page by page, or in one part if it has no pages."""
    parts: list[tuple[int | None, str]] = [(None, document.text)]
    if document.pages:
        parts = [(page.number, document.text[page.start : page.end]) for page in document.pages]
    if json:
        records = [{"page": page, "text": text} for page, text in parts]
        terminal.print_json({"source": document.source, "parts": records})
        return
    for page, text in parts:
        if page is not None:
            terminal.echo(f"[page {page}]", fg="cyan")
        terminal.echo(text)
