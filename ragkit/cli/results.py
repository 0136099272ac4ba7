"""This module prints answers, citations and hits."""

import sys
import textwrap
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from itertools import dropwhile
from typing import TYPE_CHECKING, TypeVar

from ragkit.cli import terminal
from ragkit.core.answers import NOT_SURE, SAYS_OTHERWISE, Answer, Citation, Hit
from ragkit.core.events import (
    BestEvidence,
    Finished,
    ModelFinished,
    Notice,
    Retrieved,
    Retrying,
    TextDelta,
)
from ragkit.core.runnable import Runnable
from ragkit.core.text import is_aligned, readable, shorten

if TYPE_CHECKING:
    from ragkit.chains.combine.base import CombineChain

In = TypeVar("In")
Out = TypeVar("Out")

_NEAREST_HITS = 3  # shown when there is no answer
_MIN_NOTED_WAIT_SECONDS = 2  # a shorter wait is over before it could be read about
_MAX_PLACES = 5
_MAX_PREVIEW_CHARACTERS = 280
_STATUS_NOTES = {
    "referenced": "  (cited, with no quotation)",
    "inferred": "  (not cited by the model: passage by its words)",
}


def run_and_print_answer(
    step: Runnable[In, Answer],
    input: In,
    *,
    json: bool,
    verbose: bool,
    live: bool = True,
    indent: int | None = 2,
) -> Answer:
    """Run a step, and print and return its answer. If `live`, text is printed as it is written."""
    live = live and not json and not (verbose and sys.stdout.isatty())
    answer = run_with_progress(step.verbose() if verbose else step, input, live=live)
    if json:
        terminal.print_json(asdict(answer), indent)
    else:
        _print_answer(answer, was_streamed=live)
    for warning in answer.warnings:
        terminal.note(warning)
    return answer


def streams(chain: "CombineChain | None") -> bool:
    """Tell whether answers come word by word. Those of code and of `auto` come whole."""
    return chain is not None and not chain.model._is_auto


def suggest_a_model(answer: Answer) -> None:
    """Say how to have a language model try a question that code is not sure of."""
    if answer.hits and not answer.confident:
        terminal.note("To have a language model try, add --model auto (a download of 5 GB, once).")


def run_with_progress(step: Runnable[In, Out], input: In, *, live: bool = False) -> Out:
    """Run a step and return its result, meanwhile noting waits and counting the model's calls."""
    with closing(step.events(input)) as events, terminal.LiveText() as text:
        for event in events:
            if isinstance(event, TextDelta) and live:
                text.write(event.text)
            elif isinstance(event, Retrying) and event.seconds >= _MIN_NOTED_WAIT_SECONDS:
                text.note(f"{event.reason} Waiting {event.seconds:.0f} seconds.")
            elif isinstance(event, ModelFinished):
                text.count_call()
            elif isinstance(event, Retrieved) and isinstance(input, str) and event.query != input:
                text.note(f"Searching for: {event.query}")
            elif isinstance(event, BestEvidence):
                best = event.citations[0]
                text.note(
                    f"Not sure, so the model is reading. So far, in {_format_location(best)}:"
                )
                text.note(f"  “{_one_line(readable(best.quote))}”")
            elif isinstance(event, Notice):
                text.note(event.text)
    assert isinstance(event, Finished)
    result: Out = event.result
    return result


def _print_answer(answer: Answer, *, was_streamed: bool) -> None:
    """Print whether an answer is unsure, its text, its citations and what says otherwise."""
    if answer.citations and not answer.confident:
        terminal.echo(f"  {NOT_SURE}" if was_streamed else f"{NOT_SURE}\n", fg="yellow")
    passages = [readable(citation.quote) for citation in answer.citations]
    if was_streamed:
        _print_citations(answer)
    elif answer.kind in ("passage", "list") and answer.text == "\n\n".join(passages):
        for number, (citation, passage) in enumerate(zip(answer.citations, passages, strict=True)):
            _print_text(f"\n{passage}" if number else passage, bold=answer.confident)
            terminal.echo(f"  {_format_location(citation)}", fg="cyan")
    else:
        _print_text(answer.text, bold=answer.confident)
        _print_citations(answer)
    for conflict in answer.conflicts:
        terminal.echo(f"\n{SAYS_OTHERWISE}:", fg="yellow")
        terminal.echo_paragraph(f"“{readable(conflict.quote)}”", "  ")
        terminal.echo(f"  {_format_location(conflict)}", fg="cyan")
    if answer.abstained and answer.hits:
        terminal.echo("\nThe nearest passages:\n")
        print_hits(answer.hits[:_NEAREST_HITS], whole=False)


def _print_text(text: str, *, bold: bool) -> None:
    """Print a text with its prose wrapped. Code and the items of a list keep their lines."""
    for line in text.split("\n"):
        if "```" in text or is_aligned(text) or line[:1].isspace() or not line:
            terminal.echo(line)
        else:
            terminal.echo_paragraph(line, bold=bold)


def _print_citations(answer: Answer) -> None:
    if answer.calculation:
        terminal.echo_paragraph(f"Calculation: {answer.calculation}", "  ")
    if answer.query:
        terminal.echo(f"  Query: {answer.query}", dim=True)
    if (answer.query and answer.kind != "cell") or is_aligned(answer.text):
        _print_places(answer.citations)
        return
    for citation in answer.citations:
        terminal.echo()
        number = f"[{citation.number}] " if citation.number is not None else ""
        if citation.status == "invalid":
            quote = f"“{citation.quote}” is not in {_format_location(citation) or 'the passages'}"
            why = quote if citation.quote else "no such passage"
            terminal.echo_paragraph(f"{number}Invalid: {why}", "  ", fg="red")
            continue
        if citation.status != "referenced" and _adds_to(answer, citation):
            terminal.echo_paragraph(f"“{readable(citation.quote)}”", "  ")
        number = number if citation.status != "inferred" else ""
        terminal.echo(
            f"  {number}{_format_location(citation)}{_STATUS_NOTES.get(citation.status, '')}",
            fg="cyan",
        )


def _print_places(citations: Sequence[Citation]) -> None:
    """Print where the first of a query's rows stand, with a line for each document."""
    for source in dict.fromkeys(citation.source for citation in citations):
        places = list(dict.fromkeys(it.location for it in citations if it.source == source))
        shown = [*places[:_MAX_PLACES], *["…"] * (len(places) > _MAX_PLACES)]
        terminal.echo_paragraph(", ".join(filter(None, [source, *shown])), "  ", fg="cyan")


def _adds_to(answer: Answer, citation: Citation) -> bool:
    """Tell whether a quote is worth printing, which it is not if the answer is that passage."""
    quote, text = (" ".join(it.split()) for it in (readable(citation.quote), answer.text))
    return quote not in text if answer.kind in ("passage", "list", "yes-no") else quote != text


def print_hits(hits: Sequence[Hit], *, whole: bool) -> None:
    """Print hits by rank: `whole` and with their scores, or else only how each begins."""
    for rank, hit in enumerate(hits, 1):
        if rank > 1:
            terminal.echo()
        score = f"  ({hit.score:.2f})" if whole else ""
        terminal.echo(f"{rank}. {_format_location(hit)}{score}", fg="cyan")
        if hit.copies:
            terminal.echo_paragraph(f"Also in {', '.join(hit.copies)}", "   ", dim=True)
        if whole:
            terminal.echo(textwrap.indent(hit.text, "   "))
        else:
            terminal.echo_paragraph(_format_preview(hit), "   ")


def _format_preview(hit: Hit) -> str:
    """Return how a passage begins, without the headings that would run into its first sentence."""
    headings = ["", *hit.context.split(" > ")]
    lines = dropwhile(lambda line: line.strip("# ") in headings, hit.text.splitlines())
    return _one_line(readable(" ".join(lines) or hit.text))


def _one_line(text: str) -> str:
    return shorten(" ".join(text.split()), _MAX_PREVIEW_CHARACTERS)


def _format_location(passage: Hit | Citation) -> str:
    return ", ".join(filter(None, [passage.source, passage.location])).replace("\n", "\ufffd")
