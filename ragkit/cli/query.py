"""The `query` command runs SQL on the tables of a folder, or lists them."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import options, tables, terminal
from ragkit.core.answers import NOT_SURE, Answer, QueryResult
from ragkit.core.errors import ConfigError
from ragkit.core.filters import Where
from ragkit.core.text import pluralize

if TYPE_CHECKING:
    from ragkit.library import Library
    from ragkit.tables.typed import TypedTable

_MAX_ROWS_SHOWN = 40


@click.command()
@options.folder
@click.argument("sql", required=False)
@options.filtering
@options.syncing
@options.reading
@click.option("--csv", is_flag=True, help="Print every row as CSV.")
@options.embedding
@options.output
def query(sql: str | None, where: Where | None, csv: bool, json: bool, **flags: Any) -> None:
    """Run a SELECT statement on the tables of a folder. With none, list the tables."""
    if csv and json:
        raise click.UsageError("--csv does not go with --json.")
    with options.synced_library(**flags) as library:
        if sql is not None:
            result = library.query(sql, where=where)
        elif not (found := library._catalog(where).tables()) and not (csv or json):
            terminal.echo("There are no tables.")
            return
        elif csv or json:
            result = _list_columns(found)
        else:
            _print_tables(found)
            return
    if json:
        terminal.print_json(asdict(result))
    elif csv:
        tables.print_csv([result.columns, *result.rows])
    else:
        _print_result(result)
    if result.truncated:
        terminal.note(f"The result was cut to its first {len(result.rows):,} rows.")


def print_whole_result(answer: Answer, library: "Library", where: Where | None) -> None:
    """Print every row of an answer's query as CSV, and its doubts beside that."""
    if not (answer.query and answer.table):
        reasons = " ".join(answer.warnings[:1])
        raise ConfigError(
            f"No query answers this, so there are no rows for --csv. {reasons}".strip()
        )
    whole = library.query(answer.query, where=where) if answer.table.truncated else answer.table
    tables.print_csv([answer.table.columns, *whole.rows])
    for note in [NOT_SURE] * (not answer.confident) + answer.warnings:
        terminal.note(note)


def _print_result(result: QueryResult) -> None:
    from ragkit.tables.display import with_equal_places

    rows = with_equal_places(result.rows[:_MAX_ROWS_SHOWN])
    tables.print_table([result.columns], rows, align_figures=True)
    if len(result.rows) > len(rows):
        terminal.echo(f"… and {len(result.rows) - len(rows):,} more rows. --csv prints all.")


def _print_tables(found: "list[TypedTable]") -> None:
    from ragkit.tables.descriptions import describe_values
    from ragkit.tables.engine import quote_name
    from ragkit.tables.provenance import describe_source

    for number, table in enumerate(found):
        size = f"{pluralize(table.row_count, 'row')} of {describe_source(table)}"
        terminal.echo("\n" * bool(number) + f"{quote_name(table.name)} ({size})", bold=True)
        columns = [[quote_name(it.name), it.kind, describe_values(it)] for it in table.columns]
        tables.print_table([], columns)
        for doubt in table.all_doubts:
            terminal.note(doubt)


def _list_columns(found: "list[TypedTable]") -> QueryResult:
    return QueryResult(
        columns=["table", "column", "heading", "type", "source"],
        rows=[
            [table.name, column.name, column.heading, column.kind, ", ".join(table.sources)]
            for table in found
            for column in table.columns
        ],
    )
