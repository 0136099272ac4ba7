"""Puts the commands together, and turns an error into a sentence and an exit code."""

import functools
import inspect
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

import ragkit
from ragkit.cli import asking, indexing, terminal
from ragkit.core.errors import RagkitError

_DEBUG = inspect.Parameter(
    "debug",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")],
)

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, add_completion=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"ragkit {ragkit.__version__}")
        raise typer.Exit


@app.callback()
def _ragkit(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Ask a folder of documents a question, and get an answer with a checked citation."""


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with a `--debug` flag, and with no traceback unless that is given."""

    @functools.wraps(command)
    def run(*, debug: bool, **arguments: Any) -> None:
        try:
            command(**arguments)
        except (typer.Exit, typer.BadParameter, BrokenPipeError):
            raise
        except Exception as error:
            if debug:
                raise
            unforeseen = f"{type(error).__name__}: {error}. Run it with --debug to see where."
            terminal.error(str(error) if isinstance(error, RagkitError) else unforeseen)
            raise typer.Exit(1) from error

    signature = inspect.signature(command)
    parameters = [*signature.parameters.values(), _DEBUG]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {**command.__annotations__, "debug": _DEBUG.annotation}
    return run


for _command in (asking.ask, asking.search, indexing.index, indexing.status, indexing.read):
    app.command()(_guarded(_command))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    log = logging.getLogger("ragkit")
    log.setLevel(logging.INFO)
    log.addHandler(terminal.NoteHandler())
    app(prog_name="ragkit")
