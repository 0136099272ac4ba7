"""The commands that put a question to a folder: `ask` and `search`."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import dropwhile
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import options, terminal
from ragkit.core.answers import Answer, Citation, Hit
from ragkit.core.filters import Where

if TYPE_CHECKING:
    from ragkit.library import Library, Mode

_NEAREST = 3
_PREVIEW_CHARACTERS = 280


@click.command()
@options.folder
@click.argument("question")
@options.searching
@click.option("--reader", metavar="MODEL", help="A question-answering model's name or folder.")
@options.embedding
@options.output
def ask(
    question: str,
    k: int,
    where: Where | None,
    mode: "Mode",
    rerank: bool,
    json: bool,
    **opening: Any,
) -> None:
    """Answer a question, with the sentence, the file and the page."""
    with _synced(**opening) as library:
        answer = library.ask(question, k=k, mode=mode, where=where, rerank=rerank)
    if json:
        terminal.print_json(asdict(answer))
    else:
        _show_answer(answer)
    for warning in answer.warnings:
        terminal.note(warning)


@click.command()
@options.folder
@click.argument("query")
@options.searching
@click.option(
    "--diversity", type=click.FloatRange(0, 1), metavar="X", help="Trade score for variety."
)
@click.option("--min-score", type=float, metavar="X", help="Leave out lower scores.")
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
    json: bool,
    **opening: Any,
) -> None:
    """Show the best passages. Each must hold any "phrase in quotes"."""
    from ragkit.indexes.status import gaps
    from ragkit.library import NONE_PASSES

    with _synced(**opening) as library:
        hits = library.search(
            query,
            k,
            mode=mode,
            where=where,
            rerank=rerank,
            diversity=diversity,
            min_score=min_score,
        )
        warnings = gaps(library.status(), vectors_matter=mode == "hybrid")
        if not hits and where and not library.scoped(where).status().documents:
            warnings.append(NONE_PASSES)
    if json:
        terminal.print_json({"hits": [asdict(hit) for hit in hits]})
    elif hits:
        _show_hits(hits, whole=True)
    else:
        terminal.say("No passage matches.")
    for warning in warnings:
        terminal.note(warning)


@contextmanager
def _synced(*, sync: bool, **opening: Any) -> Iterator["Library"]:
    with options.open_library(sync=sync, **opening) as library:
        if sync:
            with terminal.progress_bars() as progress:
                report = library.sync(embed="quick", progress=progress)
            lasting = set(library.status().warnings if report.warnings else ())
            for warning in report.warnings:
                if warning not in lasting:  # those come with the results
                    terminal.note(warning)
        yield library


def _show_answer(answer: Answer) -> None:
    if "\n" in answer.text:  # a passage, whose lines may be code or a list
        terminal.say(answer.text)
    else:
        terminal.paragraph(answer.text, bold=True)
    for citation in answer.citations:
        terminal.say()
        if citation.quote.split() != answer.text.split():
            terminal.paragraph(f"“{citation.quote}”", "  ")
        terminal.say(f"  {_place(citation)}", fg="cyan")
    if answer.abstained and answer.hits:
        terminal.say("\nThe nearest passages:\n")
        _show_hits(answer.hits[:_NEAREST], whole=False)


def _show_hits(hits: Sequence[Hit], *, whole: bool) -> None:
    for rank, hit in enumerate(hits, 1):
        if rank > 1:
            terminal.say()
        terminal.say(
            f"{rank}. {_place(hit)}" + (f"  ({hit.score:.2f})" if whole else ""), fg="cyan"
        )
        if whole:
            terminal.say(textwrap.indent(hit.text, "   "))
        else:
            terminal.paragraph(_preview(hit), "   ")


def _preview(hit: Hit) -> str:
    """How a passage begins, without the headings that would run into its first sentence."""
    headings = ["", *hit.context.split(" > ")]
    lines = dropwhile(lambda line: line.strip("# ") in headings, hit.text.splitlines())
    text = " ".join((" ".join(lines) or hit.text).split())
    return text[:_PREVIEW_CHARACTERS] + "…" * (len(text) > _PREVIEW_CHARACTERS)


def _place(found: Hit | Citation) -> str:
    return f"{found.source}, {found.location}" if found.location else found.source
