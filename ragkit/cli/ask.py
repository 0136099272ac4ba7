"""These commands put a question to a folder: `ask` and `search`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ragkit.cli import options, results, terminal
from ragkit.cli.query import print_whole_result
from ragkit.core.filters import Where

if TYPE_CHECKING:
    from ragkit.chains.factory import ChainChoice
    from ragkit.retrievers.pipeline import Mode, Rewrite


@click.command()
@options.folder
@click.argument("questions", nargs=-1, required=True, metavar="QUESTION...")
@options.searching
@options.answering
@options.rewriting
@click.option("--each", is_flag=True, help="Ask every document one or more questions, for a table.")
@click.option(
    "--csv", is_flag=True, help="Print the rows of a query's result, or of --each, as CSV."
)
@click.option("--save", type=options.PATH, help="A .csv or .xlsx file for the table of --each.")
@options.embedding
@options.output
def ask(
    questions: tuple[str, ...],
    chain: "ChainChoice | None",
    each: bool,
    csv: bool,
    save: Path | None,
    verbose: bool,
    json: bool,
    **flags: Any,
) -> None:
    """Answer a question, with the sentence, the file and the page."""
    if csv and json:
        raise click.UsageError("--csv does not go with --json.")
    if len(questions) > 1 and not each:
        raise click.UsageError("Put the question in quotes. Several questions need --each.")
    if save and not each:
        raise click.UsageError("--save is for the table of --each.")
    question = questions[0]
    model, combine_chain = options.take_model(flags), None
    if model is not None or chain is not None:  # Importing the chains takes a tenth of an answer.
        from ragkit.chains.factory import get_chain

        combine_chain = get_chain(chain, model)
    search_arguments = options.take_search_arguments(flags)
    with options.synced_library(**flags) as library:
        if each:
            from ragkit.cli.review import print_review

            library._follower.embed_as_searches_need()
            review = library.ask_each(
                questions, chain=combine_chain, verbose=verbose, **search_arguments
            )
            print_review(review, json=json, csv=csv, save=save)
            return
        qa = library.qa(chain=combine_chain, **search_arguments)
        if csv:
            answer = results.run_with_progress(qa.verbose() if verbose else qa, question)
            print_whole_result(answer, library, search_arguments["where"])
        else:
            live = results.streams(combine_chain)
            answer = results.run_and_print_answer(
                qa, question, json=json, verbose=verbose, live=live
            )
            if not (combine_chain or json):
                results.suggest_a_model(answer)


@click.command()
@options.folder
@click.argument("query")
@options.searching
@click.option(
    "--diversity", type=click.FloatRange(0, 1), metavar="X", help="Trade score for variety."
)
@click.option("--min-score", type=float, metavar="X", help="Leave out lower scores.")
@click.option("--exact", is_flag=True, help="Correct no typing error, and merge no copies.")
@options.rewriting
@options.model_choice
@options.embedding
@options.output
def search(
    query: str,
    k: int,
    where: Where | None,
    mode: "Mode",
    rerank: bool,
    diversity: float | None,
    min_score: float | None,
    exact: bool,
    rewrite: "Rewrite | None",
    json: bool,
    **flags: Any,
) -> None:
    """Show the best passages. Each must hold any "phrase in quotes"."""
    from ragkit.indexes.status import coverage_warnings
    from ragkit.retrievers.pipeline import NO_DOCUMENT_PASSES_FILTER

    if not rewrite:
        if click.get_current_context().get_parameter_source("model") is ParameterSource.COMMANDLINE:
            raise click.UsageError("A search uses --model only with --rewrite.")
        flags["model"] = None
    model = options.take_model(flags)
    with options.synced_library(**flags) as library:
        hits = library.search(
            query,
            k,
            mode=mode,
            where=where,
            rerank=rerank,
            diversity=diversity,
            min_score=min_score,
            exact=exact,
            rewrite=rewrite,
            model=model,
        )
        warnings = coverage_warnings(library.status(), vectors_matter=mode == "hybrid")
        if not hits and where and not library.scoped(where).status().documents:
            warnings.append(NO_DOCUMENT_PASSES_FILTER)
        if json:
            terminal.print_json({"hits": [asdict(hit) for hit in hits]})
        elif hits:
            results.print_hits(hits, whole=True)
        else:
            terminal.echo("No passage matches.")
        for warning in warnings:
            terminal.note(warning)
