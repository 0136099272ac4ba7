"""The `summarize` command summarises a file or a folder, with a language model or without."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ragkit.cli import options, results
from ragkit.core.answers import Answer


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
    """Summarise a file or a folder of any length, with citations.

    With no language model, this gives each document's title, headings and most central sentences.
    For a spreadsheet it gives the size, the columns and their ranges.
    """
    from ragkit.answering.checks import check_draft
    from ragkit.answering.overview import give_overview, holds_only_records
    from ragkit.chains import SummarizeChain
    from ragkit.core.runnable import Runnable
    from ragkit.core.runs import UsageTracker

    model = options.require_model(flags) if chain else options.take_model(flags)
    step: Runnable[Any, Answer] = Runnable.of(
        lambda documents: check_draft(give_overview(documents), (), UsageTracker())
    )
    documents, unread = options.load_documents(path, **flags)
    if model and not all(map(holds_only_records, documents)):
        step = SummarizeChain(model, chain=chain)
    with_warnings = step | (lambda answer: replace(answer, warnings=[*answer.warnings, *unread]))
    results.run_and_print_answer(
        with_warnings, documents, json=json, verbose=verbose, live=bool(model)
    )
