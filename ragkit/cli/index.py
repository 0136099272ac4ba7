"""These commands show and change what an index holds: `index`, `status` and `compact`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import options, terminal
from ragkit.core.text import pluralize

if TYPE_CHECKING:
    from ragkit.indexes import Problem, Status

_MAX_SKIPPED_SHOWN = 5


@click.command()
@options.folder
@click.option("--keywords-only", is_flag=True, help="Leave the vectors for later.")
@click.option("--strict", is_flag=True, help="Exit 1 if a file fails.")
@click.option("--metadata", type=options.PATH, help="A CSV or JSON table of metadata by path.")
@click.option("--ray", metavar="ADDRESS|local", help="Read, split and embed on a Ray cluster.")
@options.engines
@options.reading
@options.embedding
@options.output
def index(
    keywords_only: bool,
    strict: bool,
    ray: str | None,
    pdf_engine: str | None,
    html_engine: str | None,
    json: bool,
    **flags: Any,
) -> None:
    """Read, split and embed whatever has changed in a folder."""
    loaders = options.make_loaders(pdf_engine, html_engine)
    library = options.open_library(sync=True, loaders=loaders, **flags)
    with library, terminal.progress_bars() as progress:
        report = library.sync(embed="none" if keywords_only else "all", progress=progress, ray=ray)
    if json:
        terminal.print_json(asdict(report))
    else:
        terminal.echo(
            f"{report.added:,} added, {report.updated:,} updated, {report.removed:,} removed, "
            f"{report.unchanged:,} unchanged; {pluralize(report.embedded, 'chunk')} embedded"
            + (f", {report.missing_vectors:,} without a vector." if report.missing_vectors else ".")
        )
        _print_problems(report.failed, report.skipped[:_MAX_SKIPPED_SHOWN], report.warnings)
        if (more := len(report.skipped) - _MAX_SKIPPED_SHOWN) > 0:
            terminal.echo(f"{more:,} more were skipped. `ragkit status` lists them.")
    if strict and report.failed:
        raise click.exceptions.Exit(1)


@click.command()
@options.folder
@click.option("--check", is_flag=True, help="Verify the whole index, and exit 1 on damage.")
@options.output
def status(folder: Path, index: str | None, check: bool, json: bool) -> None:
    """Show what the index holds, and which files it lacks and why."""
    with options.open_library(folder, index, sync=False) as library:
        damage = library.check() if check else []
        state = None if damage else library.status()  # a damaged index's counts mean nothing
        fields = [] if damage else library.metadata_fields()
    if json:
        checked = {"damage": damage} if check else {}
        terminal.print_json((asdict(state) | {"fields": fields} if state else {}) | checked)
    elif state:
        _print_status(state, fields)
        if check:
            terminal.echo("The index is sound.")
    for fault in damage:
        terminal.error(fault)
    if damage:
        raise click.exceptions.Exit(1)


@click.command()
@options.folder
@options.output
def compact(folder: Path, index: str | None, json: bool) -> None:
    """Drop what the index no longer uses, and all traces of removed text."""
    with options.open_library(folder, index, sync=False) as library:
        freed = library.compact()
    if json:
        terminal.print_json({"freed_bytes": freed})
    else:
        terminal.echo(f"Compacted. {freed / 1e6:,.1f} MB freed.")


def _print_status(state: "Status", fields: Sequence[str]) -> None:
    missing = f" ({state.missing_vectors:,} without a vector)" if state.missing_vectors else ""
    terminal.echo(f"Documents  {state.documents:,}")
    terminal.echo(f"Chunks     {state.chunks:,}{missing}")
    terminal.echo(f"Embedder   {state.embedder or '-'}")
    if state.revision:
        terminal.echo(f"Revision   {state.revision}")
    terminal.echo(f"Splitter   {state.splitter or '-'}")
    terminal.echo_line(f"Fields     {', '.join(fields)}")
    _print_problems(state.failed, state.skipped, state.warnings)


def _print_problems(
    failed: Sequence["Problem"], skipped: Sequence["Problem"], warnings: Sequence[str]
) -> None:
    for problem in failed:
        terminal.echo_line(f"Failed: {problem.reason}", fg="red")
    for warning in warnings:
        terminal.echo_line(f"Warning: {warning}", fg="yellow")
    for problem in skipped:
        terminal.echo_line(f"Skipped: {problem.reason}", dim=True)
