"""Puts the commands together, and turns an error into a sentence and an exit code."""

import io
import logging
import os
import re
import sys
from typing import Any

import click

import ragkit
from ragkit.cli import ask as asking
from ragkit.cli import bench as benching
from ragkit.cli import chat as chatting
from ragkit.cli import index as indexing
from ragkit.cli import mcp, terminal
from ragkit.cli import serve as serving
from ragkit.cli import summarize as digesting
from ragkit.core.errors import RagkitError


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            told = error.format_message()
            if (safe := _without_urls(told, ctx.meta["arguments"])) != told:
                raise click.UsageError(safe, error.ctx) from None
            raise
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            terminal.note("\nStopped. The work that was finished is kept.")
            ctx.exit(130)
        except Exception as error:
            if ctx.meta.get("debug"):
                raise
            unforeseen = f"{type(error).__name__}: {error}. Run it with --debug to see where."
            terminal.error(str(error) if isinstance(error, RagkitError) else unforeseen)
            ctx.exit(1)


def _without_urls(message: str, arguments: list[str]) -> str:
    """Click quotes an argument that is out of place, and a database's URL may hold a password."""
    from ragkit.indexes.postgres.url import is_url

    for argument in arguments:
        if is_url(given := re.sub(r"^--[\w-]+=|^-\w", "", argument)):
            message = message.replace(given, "a URL").replace(repr(given)[1:-1], "a URL")
    return message


@click.group(
    cls=_Commands,
    commands=[
        asking.ask,
        asking.search,
        chatting.chat,
        digesting.summarize,
        digesting.extract,
        indexing.index,
        indexing.status,
        indexing.compact,
        indexing.read,
        benching.bench,
        serving.serve,
        mcp.mcp,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(ragkit.__version__, message="ragkit %(version)s")
def app() -> None:
    """Ask a folder of documents a question, and get an answer with a checked citation."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    log = logging.getLogger("ragkit")
    log.setLevel(logging.INFO)
    log.addHandler(terminal.NoteHandler())
    app(prog_name="ragkit", windows_expand_args=False)  # a question's ? is no wildcard
