"""The flags of `ragkit bench` become the systems to compare, each with a name of its own."""

import functools
import importlib
import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import options
from ragkit.core.errors import ConfigError

if TYPE_CHECKING:
    from ragkit.evaluation import LibrarySystem

PLAIN: dict[str, dict[str, Any]] = {
    "keyword": {"mode": "keyword", "rerank": False},
    "dense": {"mode": "dense", "rerank": False},
    "hybrid": {"rerank": False},
    "reranked": {},
}
REWRITING = {name: {"rewrite": name} for name in ("queries", "hypothetical", "two-hop")}


def split_commas(
    context: click.Context, option: click.Parameter, given: Sequence[str]
) -> list[str]:
    """Collect the values of an option that may be repeated, or list them with commas."""
    values = (value.strip() for each in given for value in each.split(","))
    return list(dict.fromkeys(filter(None, values)))


def system_names(
    context: click.Context, option: click.Parameter, given: Sequence[str]
) -> list[str]:
    known = [*PLAIN, *REWRITING, "none"]
    for name in (names := split_commas(context, option, given)):
        if name not in known:
            raise click.BadParameter(f"{name!r} is not one of {', '.join(known)}.")
    return names


def chunk_sizes(context: click.Context, option: click.Parameter, given: Sequence[str]) -> list[str]:
    for size in (sizes := split_commas(context, option, given)):
        if size not in ("default", "whole") and not (size.isdecimal() and int(size)):
            raise click.BadParameter(f"{size!r} is not a number of tokens, whole or default.")
    return sizes


def library_systems(
    names: Sequence[str],
    embedders: Sequence[str],
    sizes: Sequence[str],
    rerankers: Sequence[str],
    embedder_base_url: str | None,
    **shared: Any,
) -> dict[str, "LibrarySystem"]:
    """Build each system with each value that bears on it. A name shows the values that vary."""
    from ragkit.evaluation import LibrarySystem
    from ragkit.loaders import SentenceSplitter

    systems, choose = {}, functools.cache(options.choose_embedder)
    for name in names:
        settings = {**PLAIN, **REWRITING}[name]
        choices = (
            _choices(embedders[:1] if name == "keyword" else embedders),
            _choices(sizes),
            _choices(rerankers if settings.get("rerank", True) else ()),
        )
        for (embedder, a), (size, b), (reranker, c) in product(*choices):
            is_hosted = bool(embedder and embedder.startswith(options.HOSTED_EMBEDDERS))
            chosen = choose(embedder, embedder_base_url) if is_hosted else embedder
            splitter: Any = SentenceSplitter(int(size)) if size and size != "whole" else size
            systems["/".join(filter(None, [name, a, b, c]))] = LibrarySystem(
                embedder=chosen, splitter=splitter, reranker=reranker, **settings, **shared
            )
    return systems


def import_system(reference: str) -> Any:
    """Import what `module:object` names. A class or a function is called to make the system."""
    name, _, attribute = reference.partition(":")
    if not name or not attribute:
        raise click.UsageError(f"--retriever takes module:object, and not {reference!r}.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        raise ConfigError(
            f"{name} cannot be imported: {error}. It must be installed, or in the current folder."
        ) from error
    if (found := getattr(module, attribute, None)) is None:
        raise ConfigError(f"The module {name} has no {attribute}.")
    is_maker = isinstance(found, type) or (callable(found) and not hasattr(found, "search"))
    return found() if is_maker else found


def _choices(values: Sequence[str]) -> list[tuple[str | None, str]]:
    """Pair each value, which is None for the default, with what it adds to a system's name."""
    short = [value.rstrip("/").rpartition("/")[2] for value in values]
    labels = [""] if len(values) < 2 else short if len({*short}) == len(short) else values
    chosen = [None if value == "default" else value for value in values or ["default"]]
    return list(zip(chosen, labels, strict=True))
