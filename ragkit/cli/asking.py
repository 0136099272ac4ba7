"""The commands that put a question to a folder: `ask` and `search`."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from itertools import dropwhile
from typing import TYPE_CHECKING, Annotated

import typer

from ragkit.cli import options, terminal
from ragkit.core.answers import Answer, Citation, Hit

if TYPE_CHECKING:
    from ragkit.library import Library

_NEAREST = 3
_PREVIEW_CHARACTERS = 280


def ask(
    folder: options.Folder,
    question: Annotated[str, typer.Argument(help="What you want to know.")],
    k: options.K = 5,
    where: options.Conditions = None,
    mode: options.Mode = "hybrid",
    no_rerank: options.NoRerank = False,
    no_sync: options.NoSync = False,
    index: options.Index = None,
    embedder: options.Embedder = None,
    reranker: options.Reranker = None,
    reader: Annotated[str | None, typer.Option(help="A reader model's name or folder.")] = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Answer a question, with the sentence, the file and the page."""
    conditions = options.parse_where(where)
    parts = {"embedder": embedder, "reranker": reranker, "reader": reader, "threads": threads}
    with options.open_library(folder, index, sync=not no_sync, **parts) as library:
        if not no_sync:
            _quick_sync(library)
        answer = library.ask(question, k=k, mode=mode, where=conditions, rerank=not no_rerank)
    if json:
        terminal.print_json(asdict(answer))
    else:
        _show_answer(answer)
    for warning in answer.warnings:
        terminal.note(warning)


def search(
    folder: options.Folder,
    query: Annotated[
        str, typer.Argument(help='Words to look for. A "phrase" must occur as it is.')
    ],
    k: options.K = 5,
    where: options.Conditions = None,
    mode: options.Mode = "hybrid",
    no_rerank: options.NoRerank = False,
    no_sync: options.NoSync = False,
    diversity: Annotated[
        float | None, typer.Option(min=0, max=1, help="Trade score for variety (MMR).")
    ] = None,
    min_score: Annotated[float | None, typer.Option(help="Leave out lower scores.")] = None,
    index: options.Index = None,
    embedder: options.Embedder = None,
    reranker: options.Reranker = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Show the passages that best match a query."""
    from ragkit.indexes.status import gaps
    from ragkit.library import NONE_PASSES

    conditions = options.parse_where(where)
    parts = {"embedder": embedder, "reranker": reranker, "threads": threads}
    with options.open_library(folder, index, sync=not no_sync, **parts) as library:
        if not no_sync:
            _quick_sync(library)
        hits = library.search(
            query,
            k,
            mode=mode,
            where=conditions,
            rerank=not no_rerank,
            diversity=diversity,
            min_score=min_score,
        )
        warnings = gaps(library.status(), vectors_matter=mode == "hybrid")
        if not hits and conditions and not library.scoped(conditions).status().documents:
            warnings.append(NONE_PASSES)
    if json:
        terminal.print_json({"hits": [asdict(hit) for hit in hits]})
    elif hits:
        _show_hits(hits, whole=True)
    else:
        terminal.say("No passage matches.")
    for warning in warnings:
        terminal.note(warning)


def _quick_sync(library: "Library") -> None:
    with terminal.progress_bars() as progress:
        report = library.sync(embed="quick", progress=progress)
    lasting = set(library.status().warnings)  # these come with the results
    for warning in report.warnings:
        if warning not in lasting:
            terminal.note(warning)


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
