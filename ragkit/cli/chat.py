"""The `chat` command holds a conversation with a folder."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import options, results, terminal
from ragkit.core.answers import Answer
from ragkit.core.errors import RagkitError
from ragkit.core.text import pluralize

if TYPE_CHECKING:
    from ragkit.chains.combine.base import CombineChain
    from ragkit.chains.factory import ChainChoice
    from ragkit.library import Library
    from ragkit.memory import History, Session

_HELP = "/clear forgets this conversation, and /exit or Ctrl-D leaves."


@click.command()
@options.folder
@click.option("--session", metavar="NAME", help="Keep the conversation, and go on with it later.")
@click.option(
    "--history",
    metavar="LOCATION",
    help="A file or a postgresql:// URL for the sessions. Default: with the index.",
)
@options.searching
@options.answering
@options.rewriting
@options.embedding
@options.output
def chat(
    session: str | None,
    history: str | None,
    chain: "ChainChoice | None",
    verbose: bool,
    json: bool,
    **flags: Any,
) -> None:
    """Ask questions one after another. A follow-up may lean on those before it."""
    from ragkit.chains.factory import get_chain
    from ragkit.memory import Session

    combine_chain = get_chain(chain, options.take_model(flags))
    search_arguments = options.take_search_arguments(flags)
    with options.synced_library(**flags) as library:
        stored = None
        if history or session is not None:
            stored = _open_history(history, library)
        conversation = Session(
            library.qa(chain=combine_chain, **search_arguments), history=stored, id=session
        )
        failed = _run_chat(conversation, json=json, verbose=verbose, chain=combine_chain)
    if failed and not sys.stdin.isatty():
        raise click.exceptions.Exit(1)


def _open_history(history: str | None, library: "Library") -> "History":
    """Open the history that `--history` names, or else the one that is kept with the index."""
    from ragkit.indexes.postgres.url import is_url
    from ragkit.memory import PostgresHistory, SqliteHistory
    from ragkit.memory.location import history_of_index

    if not history:
        return history_of_index(library._location)
    return PostgresHistory(history) if is_url(history) else SqliteHistory(history)


def _run_chat(
    conversation: "Session[Answer]", *, json: bool, verbose: bool, chain: "CombineChain | None"
) -> bool:
    """Answer each line, and return whether any turn failed. A failed turn is not stored."""
    if asked := [message.text for message in conversation.messages if message.role == "user"]:
        terminal.note(f"Going on after {pluralize(len(asked), 'question')}. The last: {asked[-1]}")
    failed, live = False, results.streams(chain)
    for line in _read_lines():
        if line in ("/exit", "/quit"):
            break
        if line == "/clear":
            conversation.history.clear()
            terminal.note("The conversation is forgotten.")
        elif line.startswith("/") and line[1:].isalpha():
            terminal.note(_HELP)
        else:
            try:
                answer = results.run_and_print_answer(
                    conversation, line, json=json, verbose=verbose, live=live, indent=None
                )
                if not (chain or json):
                    results.suggest_a_model(answer)
            except RagkitError as error:
                if click.get_current_context().meta.get("debug"):
                    raise
                terminal.error(str(error))
                failed = True
            except KeyboardInterrupt:
                if not sys.stdin.isatty():
                    raise
                terminal.note("Stopped.")
            if not json:
                terminal.echo()
    return failed


def _read_lines() -> Iterator[str]:
    """Yield each line of standard input that is not blank, with a prompt in a terminal."""
    if not sys.stdin.isatty():
        yield from filter(None, (line.strip("\ufeff \t\r\n") for line in sys.stdin))
        return
    with suppress(ImportError):
        import readline  # noqa: F401 (importing it gives `input` its editing keys)
    terminal.note(f"Ask a question. {_HELP}")
    with suppress(EOFError):
        while True:
            if line := input("> " if sys.stdout.isatty() else "").strip():
                yield line
    terminal.note("")
