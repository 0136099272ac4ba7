"""The `serve` command serves a folder over HTTP."""

import logging
import os
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ragkit.cli import options, terminal
from ragkit.core.errors import ConfigError
from ragkit.core.filters import Where

_APP_FLAGS = (
    "chain",
    "k",
    "mode",
    "rerank",
    "concurrency",
    "verbose",
    "origins",
    "allow_uploads",
    "max_upload_mb",
    "history",
)


@click.command()
@options.folder
@click.option("--host", default="127.0.0.1", help="Where to listen. Default: 127.0.0.1.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="Default: 8000. With 0, any that is free.",
)
@click.option(
    "--token",
    envvar="RAGKIT_TOKEN",
    help="What clients must send. Default: $RAGKIT_TOKEN, or else the one in the printed link.",
)
@click.option("--no-token", is_flag=True, help="Let in every user of this machine.")
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    default=8,
    metavar="N",
    help="Questions to work on at once. Default: 8.",
)
@click.option(
    "--allow-origin",
    "origins",
    multiple=True,
    metavar="URL",
    help="Another site whose pages may call the server. Repeatable.",
)
@click.option("--allow-uploads", is_flag=True, help="Let people add files, and delete those again.")
@click.option(
    "--max-upload-mb",
    type=click.IntRange(1),
    default=100,
    metavar="N",
    help="The largest file that can be uploaded. Default: 100.",
)
@click.option(
    "--no-history",
    "history",
    flag_value=False,
    default=True,
    help="Keep conversations in memory, and not with the index.",
)
@options.searching
@options.answering
@options.embedding
@options.output
def serve(
    folder: Path,
    host: str,
    port: int,
    token: str | None,
    no_token: bool,
    where: Where | None,
    sync: bool,
    json: bool,
    **flags: Any,
) -> None:
    """Answer in a browser and over HTTP, and follow the folder's changes."""
    from ragkit.llms import get_model
    from ragkit.server import create_app  # It names the extra if that is missing.
    from ragkit.server.guard import is_loopback
    from ragkit.server.listener import AppServer, format_url, listen
    from ragkit.server.tokens import default_token

    context = click.get_current_context()
    if no_token and context.get_parameter_source("token") is ParameterSource.COMMANDLINE:
        raise click.UsageError("Pass either --token or --no-token.")
    if no_token and not is_loopback(host):
        raise ConfigError(
            f"On {host or 'every address'}, other machines could read the documents. "
            "Leave out --no-token, or --host."
        )
    if context.meta.get("debug"):
        _show_tracebacks()
    app_arguments = {key: flags.pop(key) for key in _APP_FLAGS}
    if not flags["model"] and not (auto := get_model("auto"))._needs_download():
        app_arguments["spare_model"] = auto
    app_arguments["model"] = options.take_model(flags)
    try:
        with (
            listen(host, port) as listener,
            options.open_library(folder, sync=sync, **flags) as library,
        ):
            served = library.scoped(where) if where else library
            made = default_token(folder, where) if token is None and not no_token else None
            token = None if no_token else made or token
            app = create_app(served, folder=folder, sync=sync, token=token, **app_arguments)
            _print_link(format_url(listener), made, needs_token=bool(token), json=json)
            AppServer(app).run([listener])
    except KeyboardInterrupt:
        terminal.note("Stopped. The work that was finished is kept.")
        os._exit(130)  # Python would wait for a thread that is in a download or a model call


def _print_link(url: str, made_token: str | None, *, needs_token: bool, json: bool) -> None:
    """Print where the server is. A token that the user chose is kept out of the output."""
    link = f"{url}/#token={made_token}" if made_token else url
    if json:
        terminal.print_json({"url": url, "link": link, "token": made_token}, indent=None)
        return
    terminal.echo(f"Serving at {link}")
    if made_token:
        terminal.note("Open that link in a browser. Other clients send its token as their API key.")
    elif needs_token:
        terminal.note(f"Open {url}/#token=YOUR_TOKEN in a browser.")
    terminal.note(f"{url}/docs describes the API. Ctrl-C stops the server.")


def _show_tracebacks() -> None:
    """Log the tracebacks of errors in requests and syncs, which never end the command."""
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: bool(record.exc_info))
    logging.getLogger("ragkit").addHandler(handler)
