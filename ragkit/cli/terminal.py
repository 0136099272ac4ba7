"""This module writes to the terminal. No control character in a document or a name gets through."""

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

_UNESCAPED_CONTROLS = re.compile("[\x7f-\x9f]")
_MAX_PARAGRAPH_WIDTH = 100
_MIN_PARAGRAPH_WIDTH = 20
_BAR_DELAY_SECONDS = 0.3  # so that no bar flashes up for work that is soon done
_UNIT_BY_STAGE = {"reading": "file", "embedding": "chunk"}


def echo(text: str = "", *, err: bool = False, **style: Any) -> None:
    """Print a text with its control characters replaced. `style` is as for `click.style`."""
    click.secho(printable(text), err=err, **style)


def echo_line(text: str, **style: Any) -> None:
    """Print a text as one line, so that a line break in a file's name cannot forge another."""
    echo(text.replace("\n", "\ufffd"), **style)


def echo_paragraph(text: str, indent: str = "", **style: Any) -> None:
    """Print a paragraph, wrapped in a terminal and on one line in a pipe."""
    text = " ".join(text.split())
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, _MAX_PARAGRAPH_WIDTH) - len(indent)
        text = textwrap.fill(text, max(width, _MIN_PARAGRAPH_WIDTH), break_on_hyphens=False)
    echo(textwrap.indent(text, indent), **style)


def note(text: str) -> None:
    """Print a remark or a warning to standard error."""
    echo_line(text.lstrip("\n"), err=True, dim=True)


def error(text: str) -> None:
    """Print an error's message to standard error."""
    echo(f"Error: {text}", err=True, fg="red")


def print_json(value: object, indent: int | None = 2) -> None:
    """Print JSON in UTF-8 whatever the locale, escaping even the controls that JSON allows."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    text = _UNESCAPED_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    click.echo(text.encode(errors="replace"))


class LiveText:
    """This prints text as it arrives. Until then, a terminal shows a count of the model's calls."""

    def __init__(self) -> None:
        self._calls = 0
        self._counting = False
        self._mid_line = False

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
    """This handler prints the library's log records as notes."""

    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def progress_bars() -> Iterator["OnProgress | None"]:
    """Yield a callback that draws a bar for each stage of a sync, or None outside a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    bars: dict[str, Any] = {}

    def show(progress: "Progress") -> None:
        from tqdm import tqdm

        if progress.stage not in bars:
            name, unit = progress.stage.capitalize(), _UNIT_BY_STAGE[progress.stage]
            bars[progress.stage] = tqdm(desc=name, unit=unit, leave=False, delay=_BAR_DELAY_SECONDS)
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
def progress_counter(title: str, unit: str) -> Iterator[Callable[[], object]]:
    """Yield a function that adds one to a running count, which only a terminal shows."""
    from tqdm import tqdm

    with tqdm(
        desc=title, unit=f" {unit}s", leave=False, delay=_BAR_DELAY_SECONDS, disable=None
    ) as bar:
        yield bar.update
