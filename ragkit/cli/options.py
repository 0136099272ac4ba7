"""This module defines the flags that several commands share, and turns them into objects.

A command collects the flags that it only passes on in `**flags`. The `take_` functions remove their
own from that dictionary, and what is left goes to `Library`.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import terminal
from ragkit.cli.where import parse_where
from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, LoadError, StoreError

if TYPE_CHECKING:
    from ragkit.embeddings.factory import EmbedderChoice
    from ragkit.library import Library
    from ragkit.llms import Model
    from ragkit.loaders import Loader
    from ragkit.loaders.limits import Limits

HOSTED_EMBEDDERS = ("openai:", "ollama:")
_MAX_WARNINGS_IN_ERROR = 3

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class _Path(click.Path):
    """This path type refuses only a database URL, and without quoting it.

    The library explains any other wrong path better than Click does.
    """

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from ragkit.indexes.postgres.url import refuse_url

        try:
            refuse_url(value, "That of a database goes in --index.")
        except ConfigError as error:
            self.fail(str(error), param, ctx)
        return super().convert(value, param, ctx)


PATH = _Path(path_type=Path, readable=False)
PATH_OR_NAME = _Path(readable=False)  # stays a str, as it was typed


def _stack(*decorators: _Decorator) -> _Decorator:
    """Return one decorator that adds all of these options, in this order in the help."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _parse_limits(
    context: click.Context, option: click.Parameter, given: Sequence[str]
) -> "Limits":
    """Parse the `NAME=N` values of `--limit`."""
    from ragkit.loaders.limits import Limits

    names = [field.name for field in fields(Limits)]
    values: dict[str, Any] = {}
    try:
        for name, _, number in (limit.partition("=") for limit in given):
            if name not in names:
                raise ConfigError(f"{name!r} is no limit. They are {', '.join(names)}.")
            values[name] = float(number) if name == "seconds" else int(number)
        return Limits(**values)
    except ValueError as error:
        raise click.BadParameter(f"{name} takes a number, as in {name}=500.") from error
    except ConfigError as error:
        raise click.BadParameter(str(error)) from error


reading = _stack(
    click.option(
        "--limit",
        "limits",
        multiple=True,
        metavar="NAME=N",
        callback=_parse_limits,
        help="file_megabytes, unpacked_megabytes, depth, seconds or question_characters. "
        "Repeatable.",
    ),
    click.option(
        "--password",
        multiple=True,
        # Click's envvar= would split the variable at its spaces.
        callback=lambda context, option, given: [*given, os.environ.get("RAGKIT_PASSWORD", "")],
        help="For encrypted files. Repeatable. $RAGKIT_PASSWORD is tried too.",
    ),
)
folder = _stack(
    click.argument("folder", type=PATH),
    click.option(
        "--index",
        metavar="LOCATION",
        help="The index's folder, or a postgresql:// URL. Default: FOLDER/.ragkit",
    ),
)
embedder_base_url = click.option(
    "--embedder-base-url", metavar="URL", help="The embedder's server, if not the usual one."
)
embedding = _stack(
    click.option(
        "--embedder",
        metavar="MODEL",
        help="A model's name or folder, openai:NAME or ollama:NAME. Default: the index's.",
    ),
    embedder_base_url,
    click.option(
        "--threads", type=click.IntRange(1), metavar="N", help="Cores to use. Default: all."
    ),
)
filtering = click.option(
    "--where",
    multiple=True,
    metavar="CONDITION",
    callback=lambda context, option, conditions: parse_where(conditions),
    help="A filter, such as 'source=leases/*' or 'year>=2020'. Repeatable.",
)
syncing = click.option(
    "--sync/--no-sync", default=True, help="Look for changed files first, as by default."
)
searching = _stack(
    click.option(
        "-k", type=click.IntRange(1), default=5, metavar="N", help="Passages to find. Default: 5."
    ),
    filtering,
    click.option(
        "--mode",
        type=click.Choice(["hybrid", "keyword", "dense"]),
        default="hybrid",
        help="How to search. Default: hybrid.",
    ),
    click.option(
        "--rerank/--no-rerank", default=True, help="Reorder with a cross-encoder, as by default."
    ),
    syncing,
    click.option("--reranker", metavar="MODEL", help="A cross-encoder's name or folder."),
    reading,
)
model_choice = _stack(
    click.option(
        "--model",
        metavar="PROVIDER:NAME",
        envvar="RAGKIT_MODEL",
        help="local, or local:, ollama:, openai:, anthropic: or hf:NAME. auto, or auto: before one "
        "of those, asks it only what code is not sure of. Default: $RAGKIT_MODEL.",
    ),
    click.option("--base-url", metavar="URL", help="The model's server, if not the usual one."),
    click.option(
        "--context-window", type=click.IntRange(1), metavar="N", help="The model's, in tokens."
    ),
    click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="The longest reply."),
    click.option("--cache", type=PATH, metavar="FILE", help="Keep replies here, to reuse them."),
)
language_model = _stack(
    model_choice,
    click.option("--verbose", is_flag=True, help="Show each prompt, reply, time and token count."),
)
rewriting = click.option(
    "--rewrite",
    type=click.Choice(["queries", "hypothetical", "two-hop"]),
    help="Have the model write more queries for the search.",
)
answering = _stack(
    click.option("--reader", metavar="MODEL", help="A question-answering model's name or folder."),
    language_model,
    click.option(
        "--chain",
        type=click.Choice(["stuff", "map-reduce", "refine", "map-rerank"]),
        help="How a model reads the passages. Default: stuff if they fit, else map-reduce.",
    ),
)
engines = _stack(
    click.option("--pdf-engine", type=click.Choice(["pdfium", "pypdf"]), help="What reads PDF."),
    click.option(
        "--html-engine", type=click.Choice(["lexbor", "beautifulsoup"]), help="What parses HTML."
    ),
)
debug = click.option(
    "--debug",
    is_flag=True,
    expose_value=False,
    callback=lambda context, option, debug: context.meta.update(debug=debug),
    help="Show the traceback of an error.",
)
output = _stack(click.option("--json", is_flag=True, help="Print JSON."), debug)


def open_library(folder: Path, index: str | None, *, sync: bool, **flags: Any) -> "Library":
    """Open a folder's library. Without `sync`, the index must exist, and the folder need not."""
    from ragkit.indexes.location import DEFAULT_INDEX, holds_index, parse_location
    from ragkit.library import Library
    from ragkit.loaders.walk import require_folder

    if "embedder" in flags:
        flags["embedder"] = choose_embedder(flags["embedder"], flags.pop("embedder_base_url"))
    if sync:
        return Library(folder, index=index, **flags)
    path = folder / DEFAULT_INDEX if index is None else index
    if not holds_index(location := parse_location(path)):
        require_folder(folder.expanduser())
        raise StoreError(f"There is no index at {location} yet. Run `ragkit index` first.")
    return Library(index=path, **flags)


def choose_embedder(name: str | None, base_url: str | None) -> "EmbedderChoice | None":
    """Return the embedder that the flags name. If its server may be a surprise, say which it is."""
    if not (name and name.startswith(HOSTED_EMBEDDERS)):
        if base_url:
            raise click.UsageError(
                "--embedder-base-url goes with openai: or ollama: as --embedder."
            )
        return name
    from ragkit.embeddings.hosted import make_hosted_embedder

    embedder = make_hosted_embedder(name, base_url)
    if not base_url and click.get_current_context().params.get("base_url"):
        terminal.note(
            f"The documents' text goes to {embedder._client.endpoint.display_url} to be embedded, "
            "since --base-url is only the model's. Name another server with --embedder-base-url."
        )
    return embedder


def take_search_arguments(flags: dict[str, Any]) -> dict[str, Any]:
    """Remove the flags that say how to search, and return them as arguments for `Library.qa`."""
    return {key: flags.pop(key) for key in ("k", "where", "mode", "rerank", "rewrite")}


def take_model(flags: dict[str, Any]) -> "Model | None":
    """Remove the model's flags, and return the model. The name `none` means no model."""
    name = flags.pop("model")
    settings = {
        key: flags.pop(key) for key in ("base_url", "context_window", "max_tokens", "cache")
    }
    settings = {key: value for key, value in settings.items() if value is not None}
    if name and name != "none":
        from ragkit.llms import get_model

        return get_model(name, **settings)
    if settings:
        raise click.UsageError(f"--{next(iter(settings)).replace('_', '-')} goes with --model.")
    return None


def require_model(flags: dict[str, Any]) -> "Model":
    """Return the model as `take_model` does, for a command that cannot do without one."""
    if (model := take_model(flags)) is None:
        raise ConfigError(
            "This needs a language model. Add --model auto for one on this machine (a download of "
            "5 GB, once), or name another with --model or RAGKIT_MODEL."
        )
    return model


@contextmanager
def synced_library(*, sync: bool, **flags: Any) -> Iterator["Library"]:
    """Open a library, and run a quick sync with progress bars unless `sync` is off.

    Missing vectors are embedded for a moment at the end, when the results have been printed.
    """
    with open_library(sync=sync, **flags) as library:
        for warning in _quick_sync(library) if sync else ():
            terminal.note(warning)
        yield library
        library._follower.embed_some()


def _quick_sync(library: "Library") -> list[str]:
    """Sync, and return the warnings that will not come with the results anyway."""
    from ragkit.indexes.local.errors import ReadOnlyIndexError

    try:
        with terminal.progress_bars() as progress:
            report = library.sync(embed="quick", progress=progress)
    except ReadOnlyIndexError:
        return ["The index is read-only, so it lacks any changes since it was last synced."]
    stored = set(library.status().warnings if report.warnings else ())
    return [warning for warning in report.warnings if warning not in stored]


def make_loaders(pdf_engine: Any, html_engine: Any) -> dict[str, "Loader"]:
    """Return the loaders that `--pdf-engine` and `--html-engine` choose, by extension."""
    from ragkit.loaders import HtmlLoader, PdfLoader

    loaders: dict[str, Loader] = {}
    if pdf_engine:
        loaders[".pdf"] = PdfLoader(pdf_engine)
    if html_engine:
        loaders[".html"] = HtmlLoader(html_engine)
    return loaders


def load_documents(path: Path, **flags: Any) -> tuple[list[Document], list[str]]:
    """Load a file or a folder. Return the documents, and warnings about what was not read."""
    from ragkit.loaders import load_folder
    from ragkit.loaders.limits import make_load_options
    from ragkit.loaders.workers import load_in_worker

    unread: list[str] = []
    if path.expanduser().is_dir():
        documents = load_folder(path, on_unread=unread.append, **flags)
    else:
        documents = [load_in_worker(path.expanduser(), {}, make_load_options(**flags))]
    unread += (warning for document in documents for warning in document.warnings)
    if not any(document.text.strip() for document in documents):
        reasons = unread[:_MAX_WARNINGS_IN_ERROR]
        raise LoadError(" ".join([f"{path} holds no text that ragkit can read.", *reasons]))
    return documents, unread
