"""The command that holds a conversation with a folder: `chat`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import options, results, terminal
from ragkit.core.answers import Answer
from ragkit.core.errors import RagkitError
from ragkit.core.text import pluralize

if TYPE_CHECKING:
    from ragkit.chains.factory import ChainChoice
    from ragkit.memory import History, Session

_HISTORY_FILE = "chats.sqlite"
_COMMANDS = "/clear forgets this conversation, and /exit or Ctrl-D leaves."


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
    **given: Any,
) -> None:
    """Ask questions one after another. A follow-up may lean on those before it."""
    from ragkit.chains.factory import get_chain
    from ragkit.memory import Session

    combine = get_chain(chain, options.take_model(given))
    asking = {key: given.pop(key) for key in ("k", "where", "mode", "rerank", "rewrite")}
    with options.synced_library(**given) as library:
        is_kept = history or session is not None
        log = _open_history(history, given["index"], given["folder"]) if is_kept else None
        conversation = Session(library.qa(chain=combine, **asking), history=log, id=session)
        failed = _converse(conversation, json=json, verbose=verbose, live=bool(combine))
    if failed and not sys.stdin.isatty():
        raise click.exceptions.Exit(1)


def _open_history(history: str | None, index: str | None, folder: Path) -> "History":
    from ragkit.indexes.location import DEFAULT_INDEX
    from ragkit.indexes.postgres.url import is_url
    from ragkit.memory import PostgresHistory, SqliteHistory

    if (named := history or index) and is_url(named):
        return PostgresHistory(named)
    return SqliteHistory(history or Path(index or folder / DEFAULT_INDEX, _HISTORY_FILE))


def _converse(conversation: "Session[Answer]", **showing: bool) -> bool:
    """Whether any turn failed. One that does is not stored, and the chat goes on."""
    if asked := [message.text for message in conversation.messages if message.role == "user"]:
        terminal.note(f"Going on after {pluralize(len(asked), 'question')}. The last: {asked[-1]}")
    failed = False
    for line in _lines():
        if line in ("/exit", "/quit"):
            break
        if line == "/clear":
            conversation.history.clear()
            terminal.note("The conversation is forgotten.")
        elif line.startswith("/") and line[1:].isalpha():
            terminal.note(_COMMANDS)
        else:
            try:
                results.answer_with(conversation, line, indent=None, **showing)
            except RagkitError as error:
                if click.get_current_context().meta.get("debug"):
                    raise
                terminal.error(str(error))
                failed = True
            except KeyboardInterrupt:
                if not sys.stdin.isatty():
                    raise
                terminal.note("Stopped.")
            if not showing["json"]:
                terminal.say()
    return failed


def _lines() -> Iterator[str]:
    if not sys.stdin.isatty():
        yield from filter(None, (line.strip("\ufeff \t\r\n") for line in sys.stdin))
        return
    with suppress(ImportError):
        import readline  # noqa: F401 (importing it gives `input` its editing keys)
    terminal.note(f"Ask a question. {_COMMANDS}")
    with suppress(EOFError):
        while True:
            if line := input("> " if sys.stdout.isatty() else "").strip():
                yield line
    terminal.note("")
