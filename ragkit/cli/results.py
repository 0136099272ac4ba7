"""Shows answers, citations and hits to people."""

import sys
import textwrap
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from itertools import dropwhile
from typing import TypeVar

from ragkit.cli import terminal
from ragkit.core.answers import Answer, Citation, Hit
from ragkit.core.events import Finished, ModelFinished, Notice, Retrieved, Retrying, TextDelta
from ragkit.core.runnable import Runnable

In = TypeVar("In")
Out = TypeVar("Out")

_NEAREST = 3
_PREVIEW_CHARACTERS = 280
_STATUS_NOTES = {
    "referenced": "  (cited, with no quotation)",
    "inferred": "  (not cited by the model: found by its words)",
}


def answer_with(
    step: Runnable[In, Answer],
    input: In,
    *,
    json: bool,
    verbose: bool,
    live: bool = True,
    indent: int | None = 2,
) -> None:
    """Run a step and show its answer. If `live`, the text is shown as it is written."""
    live = live and not json and not (verbose and sys.stdout.isatty())
    answer = watch(step.verbose() if verbose else step, input, live=live)
    if json:
        terminal.print_json(asdict(answer), indent)
    else:
        if not live and "\n" in answer.text:  # its lines may be code or a list
            terminal.say(answer.text)
        elif not live:
            terminal.paragraph(answer.text, bold=True)
        _show_evidence(answer)
    for warning in answer.warnings:
        terminal.note(warning)


def watch(step: Runnable[In, Out], input: In, *, live: bool = False) -> Out:
    """The step's result. Meanwhile it tells of waits, and keeps a count of the model's calls."""
    with closing(step.events(input)) as events, terminal.LiveText() as text:
        for event in events:
            if isinstance(event, TextDelta) and live:
                text.write(event.text)
            elif isinstance(event, Retrying) and event.seconds >= 2:
                text.note(f"{event.reason} Waiting {event.seconds:.0f} seconds.")
            elif isinstance(event, ModelFinished):
                text.count_call()
            elif isinstance(event, Retrieved) and isinstance(input, str) and event.query != input:
                text.note(f"Searching for: {event.query}")
            elif isinstance(event, Notice):
                text.note(event.text)
    assert isinstance(event, Finished)
    result: Out = event.result
    return result


def _show_evidence(answer: Answer) -> None:
    for citation in answer.citations:
        terminal.say()
        number = f"[{citation.number}] " if citation.number is not None else ""
        if citation.status == "invalid":
            quote = f"“{citation.quote}” is not in {place(citation) or 'the passages'}"
            why = quote if citation.quote else "no such passage"
            terminal.paragraph(f"{number}Invalid: {why}", "  ", fg="red")
            continue
        if citation.status != "referenced" and citation.quote.split() != answer.text.split():
            terminal.paragraph(f"“{citation.quote}”", "  ")
        number = number if citation.status != "inferred" else ""
        terminal.say(
            f"  {number}{place(citation)}{_STATUS_NOTES.get(citation.status, '')}", fg="cyan"
        )
    if answer.abstained and answer.hits:
        terminal.say("\nThe nearest passages:\n")
        show_hits(answer.hits[:_NEAREST], whole=False)


def show_hits(hits: Sequence[Hit], *, whole: bool) -> None:
    for rank, hit in enumerate(hits, 1):
        if rank > 1:
            terminal.say()
        terminal.say(f"{rank}. {place(hit)}" + (f"  ({hit.score:.2f})" if whole else ""), fg="cyan")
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


def place(found: Hit | Citation) -> str:
    return ", ".join(filter(None, [found.source, found.location])).replace("\n", "\ufffd")
