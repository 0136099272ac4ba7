"""The `summarize` command has a model summarise a file or a folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ragkit.cli import options, results


@click.command()
@click.argument("path", type=options.PATH)
@options.language_model
@options.reading
@click.option(
    "--chain",
    type=click.Choice(["stuff", "map-reduce", "refine"]),
    help="Default: stuff if the text fits, else map-reduce.",
)
@options.output
def summarize(path: Path, chain: Any, verbose: bool, json: bool, **flags: Any) -> None:
    """Summarise a file or a folder of any length, with citations."""
    from ragkit.chains import SummarizeChain

    step = SummarizeChain(options.require_model(flags), chain=chain)
    documents, unread = options.load_documents(path, **flags)
    with_warnings = step | (lambda answer: replace(answer, warnings=[*answer.warnings, *unread]))
    results.run_and_print_answer(with_warnings, documents, json=json, verbose=verbose)
