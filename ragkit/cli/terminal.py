"""Writes to the terminal. Whatever a document or a file name holds stays text."""

import json
import logging
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

import click

from ragkit.core.text import pluralize, printable

if TYPE_CHECKING:
    from ragkit.indexes.reports import OnProgress, Progress

_RAW_IN_JSON = re.compile("[\x7f-\x9f]")
_UNITS = {"reading": "file", "embedding": "chunk"}


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    click.secho(printable(text), err=err, **style)


def line(text: str, **style: Any) -> None:
    """For a text that names a file, so that a line break in the name can forge no other line."""
    say(text.replace("\n", "\ufffd"), **style)


def paragraph(text: str, indent: str = "", **style: Any) -> None:
    """One flowing paragraph. It is wrapped for a terminal, and stays one line in a pipe."""
    text = " ".join(text.split())
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, 100) - len(indent)
        text = textwrap.fill(text, max(width, 20), break_on_hyphens=False)
    say(textwrap.indent(text, indent), **style)


def note(text: str) -> None:
    line(text.lstrip("\n"), err=True, dim=True)


def error(text: str) -> None:
    say(f"Error: {text}", err=True, fg="red")


def print_json(value: object, indent: int | None = 2) -> None:
    """In UTF-8 whatever the locale, with the controls that JSON allows raw escaped too."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    click.echo(
        _RAW_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode(errors="replace")
    )


class LiveText:
    """Text as it arrives. Until then, a terminal shows how many calls a long chain has made."""

    def __init__(self) -> None:
        self._calls, self._counting, self._mid_line = 0, False, False

    def write(self, text: str) -> None:
        self._clear_count()
        click.echo(printable(text.replace("\r", "")), nl=False)
        self._mid_line = True

    def note(self, text: str) -> None:
        self._end_line()
        note(text)

    def count_call(self) -> None:
        self._calls += 1
        if sys.stderr.isatty() and not self._mid_line:
            click.secho(
                f"{pluralize(self._calls, 'model call')} done\r", nl=False, err=True, dim=True
            )
            self._counting = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._end_line()

    def _end_line(self) -> None:
        self._clear_count()
        if self._mid_line:
            click.echo()
            self._mid_line = False

    def _clear_count(self) -> None:
        if self._counting:
            click.echo("\x1b[K", nl=False, err=True)
            self._counting = False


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


@contextmanager
def counter(title: str, unit: str) -> Iterator[Callable[[], object]]:
    """A running count, if someone is watching."""
    from tqdm import tqdm

    with tqdm(desc=title, unit=f" {unit}s", leave=False, delay=0.3, disable=None) as bar:
        yield bar.update
