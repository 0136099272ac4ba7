"""The arguments that several commands share, and what they turn into."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import terminal
from ragkit.cli.where import parse_where
from ragkit.core.errors import ConfigError, StoreError

if TYPE_CHECKING:
    from ragkit.library import Library
    from ragkit.llms import Model
    from ragkit.loaders import Loader
    from ragkit.loaders.limits import Limits

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class _Path(click.Path):
    """The library explains a wrong one better than click. Only a URL stops here, unquoted."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from ragkit.indexes.postgres.url import refuse_url

        try:
            refuse_url(value, "That of a database goes in --index.")
        except ConfigError as error:
            self.fail(str(error), param, ctx)
        return super().convert(value, param, ctx)


PATH = _Path(path_type=Path, readable=False)
PATH_OR_NAME = _Path(readable=False)  # as it was typed


def _together(*decorators: _Decorator) -> _Decorator:
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def _limits(context: click.Context, option: click.Parameter, given: Sequence[str]) -> "Limits":
    from ragkit.loaders.limits import Limits

    names, values = [field.name for field in fields(Limits)], dict[str, Any]()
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


reading = _together(
    click.option(
        "--limit",
        "limits",
        multiple=True,
        metavar="NAME=N",
        callback=_limits,
        help="file_megabytes, unpacked_megabytes, depth, seconds or question_characters. "
        "Repeatable.",
    ),
    click.option(
        "--password",
        multiple=True,
        # Not by envvar=, as click would split it at spaces.
        callback=lambda context, option, given: [*given, os.environ.get("RAGKIT_PASSWORD", "")],
        help="For encrypted files. Repeatable. $RAGKIT_PASSWORD is tried too.",
    ),
)
folder = _together(
    click.argument("folder", type=PATH),
    click.option(
        "--index",
        metavar="LOCATION",
        help="The index's folder, or a postgresql:// URL. Default: FOLDER/.ragkit",
    ),
)
embedding = _together(
    click.option(
        "--embedder",
        metavar="MODEL",
        help="A model's name or folder, openai:NAME or ollama:NAME. Default: the index's.",
    ),
    click.option(
        "--threads", type=click.IntRange(1), metavar="N", help="Cores to use. Default: all."
    ),
)
searching = _together(
    click.option(
        "-k", type=click.IntRange(1), default=5, metavar="N", help="Passages to find. Default: 5."
    ),
    click.option(
        "--where",
        multiple=True,
        metavar="CONDITION",
        callback=lambda context, option, conditions: parse_where(conditions),
        help="A filter, such as 'source=leases/*' or 'year>=2020'. Repeatable.",
    ),
    click.option(
        "--mode",
        type=click.Choice(["hybrid", "keyword", "dense"]),
        default="hybrid",
        help="How to search. Default: hybrid.",
    ),
    click.option(
        "--rerank/--no-rerank", default=True, help="Reorder with a cross-encoder, as by default."
    ),
    click.option(
        "--sync/--no-sync", default=True, help="Look for changed files first, as by default."
    ),
    click.option("--reranker", metavar="MODEL", help="A cross-encoder's name or folder."),
    reading,
)
model_choice = _together(
    click.option(
        "--model",
        metavar="PROVIDER:NAME",
        envvar="RAGKIT_MODEL",
        help="A language model: ollama:, openai:, anthropic: or hf:. Default: $RAGKIT_MODEL.",
    ),
    click.option("--base-url", metavar="URL", help="The model's server, if not the usual one."),
    click.option(
        "--context-window", type=click.IntRange(1), metavar="N", help="The model's, in tokens."
    ),
    click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="The longest reply."),
)
modelled = _together(
    model_choice,
    click.option("--verbose", is_flag=True, help="Show each prompt, reply, time and token count."),
)
rewriting = click.option(
    "--rewrite",
    type=click.Choice(["queries", "hypothetical", "two-hop"]),
    help="Have the model write more queries for the search.",
)
answering = _together(
    click.option("--reader", metavar="MODEL", help="A question-answering model's name or folder."),
    modelled,
    click.option(
        "--chain",
        type=click.Choice(["stuff", "map-reduce", "refine", "map-rerank"]),
        help="How a model reads the passages. Default: stuff if they fit, else map-reduce.",
    ),
)
engines = _together(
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
output = _together(click.option("--json", is_flag=True, help="Print JSON."), debug)


def open_library(folder: Path, index: str | None, *, sync: bool, **parts: Any) -> "Library":
    """With no sync to come, the index must be there already, and the folder need not be."""
    from ragkit.indexes.location import DEFAULT_INDEX, as_location, holds_index
    from ragkit.library import Library
    from ragkit.loaders.walk import require_folder

    if sync:
        return Library(folder, index=index, **parts)
    given = folder / DEFAULT_INDEX if index is None else index
    if not holds_index(location := as_location(given)):
        require_folder(folder.expanduser())
        raise StoreError(f"There is no index at {location} yet. Run `ragkit index` first.")
    return Library(index=given, **parts)


def take_model(given: dict[str, Any]) -> "Model | None":
    """Take the model's flags out of a command's arguments. The name `none` means no model."""
    name = given.pop("model")
    settings = {key: given.pop(key) for key in ("base_url", "context_window", "max_tokens")}
    settings = {key: value for key, value in settings.items() if value is not None}
    if name and name != "none":
        from ragkit.llms import get_model

        return get_model(name, **settings)
    if settings:
        raise click.UsageError(f"--{next(iter(settings)).replace('_', '-')} goes with --model.")
    return None


def require_model(given: dict[str, Any]) -> "Model":
    if (model := take_model(given)) is None:
        raise ConfigError("This needs a language model. Name one with --model, or RAGKIT_MODEL.")
    return model


@contextmanager
def synced_library(*, sync: bool, **opening: Any) -> Iterator["Library"]:
    with open_library(sync=sync, **opening) as library:
        if sync:
            with terminal.progress_bars() as progress:
                report = library.sync(embed="quick", progress=progress)
            lasting = set(library.status().warnings if report.warnings else ())
            for warning in report.warnings:
                if warning not in lasting:  # those come with the results
                    terminal.note(warning)
        yield library


def chosen_loaders(pdf_engine: Any, html_engine: Any) -> dict[str, "Loader"]:
    from ragkit.loaders import HtmlLoader, PdfLoader

    loaders: dict[str, Loader] = {}
    if pdf_engine:
        loaders[".pdf"] = PdfLoader(pdf_engine)
    if html_engine:
        loaders[".html"] = HtmlLoader(html_engine)
    return loaders
