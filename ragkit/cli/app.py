"""This module assembles the commands, and turns an error into a message and an exit code.

They use Click, since Typer takes a quarter of a second longer to start.
"""

import io
import logging
import os
import re
import sys
from typing import Any

import click

import ragkit
from ragkit.cli import (
    ask,
    bench,
    chat,
    extract,
    index,
    mcp,
    query,
    read,
    serve,
    summarize,
    terminal,
)
from ragkit.core.errors import RagkitError


class _CommandGroup(click.Group):
    """This group reports a command's error in one line, unless `--debug` is given."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            message = error.format_message()
            if (redacted := _redact_urls(message, ctx.meta["arguments"])) != message:
                raise click.UsageError(redacted, error.ctx) from None
            raise
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            terminal.note("\nStopped. The work that was finished is kept.")
            ctx.exit(130)
        except Exception as error:
            if ctx.meta.get("debug"):
                raise
            unexpected = f"{type(error).__name__}: {error}. Run it with --debug to see where."
            terminal.error(str(error) if isinstance(error, RagkitError) else unexpected)
            ctx.exit(1)


def _redact_urls(message: str, arguments: list[str]) -> str:
    """Hide database URLs, which may hold a password, as Click quotes a misplaced argument."""
    from ragkit.indexes.postgres.url import is_url

    for argument in arguments:
        if is_url(value := re.sub(r"^--[\w-]+=|^-\w", "", argument)):
            message = message.replace(value, "a URL").replace(repr(value)[1:-1], "a URL")
    return message


@click.group(
    cls=_CommandGroup,
    commands=[
        ask.ask,
        ask.search,
        query.query,
        chat.chat,
        summarize.summarize,
        extract.extract,
        index.index,
        index.status,
        index.compact,
        read.read,
        bench.bench,
        serve.serve,
        mcp.mcp,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(ragkit.__version__, message="ragkit %(version)s")
def app() -> None:
    """Ask a folder of documents a question, and get an answer with a checked citation."""


def main() -> None:
    """Run the `ragkit` command on `sys.argv`, and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe or a file its legacy code page, which lacks most of Unicode.
            is_chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    log = logging.getLogger("ragkit")
    log.setLevel(logging.INFO)
    log.addHandler(terminal.NoteHandler())
    app(prog_name="ragkit", windows_expand_args=False)  # a question's ? is no wildcard
