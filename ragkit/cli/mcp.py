"""The `mcp` command offers a folder to other agents."""

import os
import signal
import sys
from contextlib import ExitStack, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import options, terminal
from ragkit.core.errors import ConfigError
from ragkit.core.filters import Where

if TYPE_CHECKING:
    from ragkit.chains.factory import ChainChoice


@click.command()
@options.folder
@options.searching
@options.answering
@options.embedding
@options.debug
def mcp(
    folder: Path,
    where: Where | None,
    sync: bool,
    chain: "ChainChoice | None",
    verbose: bool,
    **flags: Any,
) -> None:
    """Give an agent tools to search, ask, read and query, by MCP over standard input and output."""
    if not (find_spec("mcp") and find_spec("PIL")):
        raise ConfigError(
            "This needs the MCP SDK and Pillow. Install ragkit with its `serve` extra."
        )
    from ragkit.chains.factory import get_chain
    from ragkit.server.config import ServerConfig
    from ragkit.server.mcp.server import DocumentServer

    search_defaults = {key: flags.pop(key) for key in ("k", "mode", "rerank")}
    with ExitStack() as stack:
        with redirect_stdout(sys.stderr):  # a model may print as it loads
            combine_chain = get_chain(chain, options.take_model(flags))
            library = stack.enter_context(options.open_library(folder, sync=sync, **flags))
        config = ServerConfig(
            library.scoped(where) if where else library, combine_chain, search_defaults, verbose
        )
        if sys.stdin.isatty():
            terminal.note("Waiting for an MCP client, whose settings should name this command.")
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # else Ctrl-C would wait for a line of input
        DocumentServer(config, folder.expanduser().resolve(), sync=sync).run()
    os._exit(0)  # Python would wait for a thread that is in a download or a model call
