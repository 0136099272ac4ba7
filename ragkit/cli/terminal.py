"""Writes to the terminal. Whatever a document or a file name holds stays text."""

import json
import logging
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ragkit.indexes.reports import OnProgress, Progress

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")
_UNITS = {"reading": "file", "embedding": "chunk"}


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    click.secho(_CONTROL.sub("\ufffd", text), err=err, **style)


def paragraph(text: str, indent: str = "", **style: Any) -> None:
    """One flowing paragraph. It is wrapped for a terminal, and stays one line in a pipe."""
    text = " ".join(text.split())
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, 100) - len(indent)
        text = textwrap.fill(text, max(width, 20), break_on_hyphens=False)
    say(textwrap.indent(text, indent), **style)


def note(text: str) -> None:
    say(text, err=True, dim=True)


def error(text: str) -> None:
    say(f"Error: {text}", err=True, fg="red")


def print_json(value: object) -> None:
    """In UTF-8 whatever the locale, with the controls that JSON allows raw escaped too."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    click.echo(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode(errors="replace"))


class NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def progress_bars() -> Iterator["OnProgress | None"]:
    """A bar for each stage of a sync, if someone is watching."""
    if not sys.stderr.isatty():
        yield None
        return
    bars: dict[str, Any] = {}

    def show(progress: "Progress") -> None:
        from tqdm import tqdm

        if progress.stage not in bars:
            name, unit = progress.stage.capitalize(), _UNITS[progress.stage]
            bars[progress.stage] = tqdm(desc=name, unit=unit, leave=False, delay=0.3)
        bar = bars[progress.stage]
        bar.total = progress.total
        bar.update(progress.done - bar.n)
        if progress.done == progress.total:
            bar.close()

    try:
        yield show
    finally:
        for bar in bars.values():
            bar.close()
