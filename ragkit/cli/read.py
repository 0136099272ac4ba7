"""The `read` command shows what ragkit sees in a file."""

from pathlib import Path
from typing import Any

import click

from ragkit.cli import options, terminal
from ragkit.core.documents import Document


@click.command()
@click.argument("file", type=options.PATH)
@options.engines
@options.reading
@options.output
def read(
    file: Path, pdf_engine: str | None, html_engine: str | None, json: bool, **flags: Any
) -> None:
    """Show the text that ragkit sees in a file."""
    from ragkit.loaders.limits import make_load_options
    from ragkit.loaders.workers import load_in_worker

    loaders = options.make_loaders(pdf_engine, html_engine)
    document = load_in_worker(file.expanduser(), loaders, make_load_options(**flags))
    _print_text(document, json=json)
    for warning in document.warnings:
        terminal.note(warning)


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
