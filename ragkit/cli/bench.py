"""The `bench` command measures search and answers."""

import itertools
import json as jsonlib
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ragkit.cli import bench_systems, options, terminal
from ragkit.core.errors import ConfigError
from ragkit.core.text import pluralize

if TYPE_CHECKING:
    from ragkit.evaluation import Judge, Report
    from ragkit.llms import Model

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]

_COUNT = click.IntRange(1)
_LIBRARY_FLAGS = ("limits", "password", "threads")


def _list_option(flag: str, name: str, metavar: str, help: str, callback: Any = None) -> _Decorator:
    callback = callback or bench_systems.split_commas
    return click.option(flag, name, multiple=True, metavar=metavar, callback=callback, help=help)


@click.command()
@click.argument("path", type=options.PATH_OR_NAME)
@_list_option(
    "--systems",
    "names",
    "NAME,...",
    "Of keyword, dense, hybrid and reranked, as by default, or none. "
    "With --model also queries, hypothetical and two-hop.",
    bench_systems.system_names,
)
@_list_option("--embedder", "embedders", "MODEL,...", "Embedders to compare. One may be default.")
@options.embedder_base_url
@_list_option(
    "--chunk-size",
    "sizes",
    "N,...",
    "Sizes to compare: tokens, default, or whole for one chunk a document.",
    bench_systems.chunk_sizes,
)
@_list_option("--reranker", "rerankers", "MODEL,...", "Rerankers to compare. One may be default.")
@click.option(
    "--retriever", multiple=True, metavar="MODULE:OBJECT", help="A system of your own. Repeatable."
)
@click.option("--run", multiple=True, type=options.PATH, help="A TREC run to score. Repeatable.")
@click.option("--split", metavar="NAME", help="Of a BEIR set. Default: test.")
@click.option("--questions", type=options.PATH, help="Default: PATH/questions.jsonl or .csv")
@click.option("--sample", type=_COUNT, metavar="N", help="Ask a random sample of the questions.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Of all that is random."
)
@click.option("--answers", is_flag=True, help="Score answers, citations and declines too.")
@options.answering
@click.option("--judge", metavar="PROVIDER:NAME", help="A model that judges the --answers.")
@click.option(
    "--write-questions",
    type=_COUNT,
    metavar="N",
    help="Have --model write them first, to --questions or to ./FOLDER-questions.jsonl.",
)
@click.option("--write-runs", type=options.PATH, help="A folder for TREC runs and judgements.")
@click.option("--html", type=options.PATH, help="A file for the report as a web page.")
@click.option(
    "--index",
    metavar="LOCATION",
    help="A folder or a postgresql:// URL for the indexes. Default: the cache.",
)
@click.option("--threads", type=_COUNT, metavar="N", help="Cores to use. Default: all.")
@options.reading
@options.output
def bench(path: str, json: bool, **flags: Any) -> None:
    """Compare ways to search, on a public data set or on your own folder.

    PATH is a BEIR folder, zip file or name, a SQuAD or HotpotQA file, or a folder of documents with
    a file of questions.
    """
    from ragkit.evaluation import evaluate, load_dataset

    model, judge = _models(flags)
    _validate_flags(flags, has_model=model is not None)
    with (
        terminal.progress_bars() as indexing,
        _question_bars() as progress,
        _warn_once_of_long_queries(),
    ):
        systems = _systems(flags, model, indexing)
        if flags["write_questions"]:
            flags["questions"] = _write_questions(Path(path).expanduser(), model, flags, indexing)
        reading = {key: flags[key] for key in ("split", "questions", "limits", "password")}
        dataset = load_dataset(path, **reading)
        _require_outside(dataset.corpus.folder, flags)
        if flags["sample"]:
            dataset = dataset.sample(flags["sample"], flags["seed"])
        report = evaluate(
            dataset,
            systems,
            answers=flags["answers"],
            judge=judge,
            seed=flags["seed"],
            progress=progress,
        )
    _print_report(report, json)
    if flags["write_runs"]:
        report.write_runs(flags["write_runs"])
    if flags["html"]:
        report.write_html(flags["html"])


def _models(flags: dict[str, Any]) -> tuple["Model | None", "Judge | None"]:
    """Return the model and the judge. They share their flags, unless their providers differ."""
    from ragkit.evaluation import Judge
    from ragkit.llms import get_model

    name, judge = flags["model"], flags["judge"]
    if not judge:
        return options.take_model(dict(flags)), None
    alone = name in (None, "", "none")
    shared = alone or name.partition(":")[0] == judge.partition(":")[0]
    judging = options.require_model({**flags, "model": judge}) if shared else get_model(judge)
    return None if alone else options.take_model(dict(flags)), Judge(judging)


def _validate_flags(flags: dict[str, Any], *, has_model: bool) -> None:
    for flag in ("judge", "chain", "reader", "verbose"):
        if flags[flag] and not flags["answers"]:
            raise click.UsageError(f"--{flag} goes with --answers.")
    needs = [f"--{flag.replace('_', '-')}" for flag in ("write_questions", "chain") if flags[flag]]
    needs += [f"The system {name}" for name in flags["names"] if name in bench_systems.REWRITING]
    if needs and not has_model:
        raise click.UsageError(f"{needs[0]} needs a language model. Name one with --model.")
    if flags["names"] == ["none"] and not (flags["retriever"] or flags["run"]):
        raise click.UsageError(
            "--systems none leaves nothing to measure. Add --retriever or --run."
        )


def _require_outside(documents: Path | None, flags: dict[str, Any]) -> None:
    """Refuse to write among the documents, where the next run would search the answers."""
    from ragkit.indexes.postgres.url import is_url

    for flag in ("html", "write_runs", "index"):
        place = flags[flag] and not is_url(flags[flag]) and Path(flags[flag]).expanduser().resolve()
        if not (documents and place and place.is_relative_to(documents)):
            continue
        if not any(part.startswith(".") for part in place.relative_to(documents).parts):
            raise click.UsageError(
                f"--{flag.replace('_', '-')} would write among the documents, and change the "
                f"next run's scores. Name a place outside {documents}."
            )


def _systems(flags: dict[str, Any], model: "Model | None", progress: Any) -> dict[str, Any]:
    # A model that is only in the environment must not start to run up a bill.
    source = click.get_current_context().get_parameter_source("model")
    for_rewriting = model and source is click.core.ParameterSource.COMMANDLINE
    for_rewriting = for_rewriting and not (flags["answers"] or flags["write_questions"])
    default_names = [*bench_systems.PLAIN, *(bench_systems.REWRITING if for_rewriting else ())]
    systems: dict[str, Any] = bench_systems.library_systems(
        [name for name in flags["names"] or default_names if name != "none"],
        flags["embedders"],
        flags["sizes"],
        flags["rerankers"],
        flags["embedder_base_url"],
        model=model,
        indexes=flags["index"],
        progress=progress,
        **{key: flags[key] for key in ("reader", "chain", "verbose", *_LIBRARY_FLAGS)},
    )
    for reference in flags["retriever"]:
        systems[reference] = bench_systems.import_system(reference)
    for file in flags["run"]:
        systems[f"run:{file}" if file.stem in systems else file.stem] = file
    return systems


def _write_questions(folder: Path, model: Any, flags: dict[str, Any], progress: Any) -> Path:
    from ragkit.evaluation import Corpus, LibrarySystem, write_questions
    from ragkit.evaluation.datasets.question_files import FILE_NAMES
    from ragkit.evaluation.report.report import write_text
    from ragkit.evaluation.systems.library import open_system

    file: Path = flags["questions"] or Path(f"{folder.resolve().name}-questions.jsonl")
    if (file := file.expanduser()).exists():
        raise ConfigError(
            f"{file} exists, and may hold your edits. Use it with --questions and without "
            "--write-questions, or name a new file with --questions."
        )
    if file.suffix != ".jsonl":
        raise click.UsageError(f"Questions are written as JSON Lines, so end {file} in .jsonl.")
    opening = {key: flags[key] for key in _LIBRARY_FLAGS}
    system = LibrarySystem("keyword", indexes=flags["index"], progress=progress, **opening)
    with open_system(system) as indexed:
        indexed.index(Corpus(list, folder=folder.resolve(), left_out=FILE_NAMES))
        rows = write_questions(indexed.library, model, flags["write_questions"], flags["seed"])
    write_text(file, (jsonlib.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    terminal.note(
        f"Saved {pluralize(len(rows), 'model-labelled question')} in {file}. "
        f"Check them, and pass --questions {file} from now on."
    )
    return file


@contextmanager
def _question_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that shows progress, if the output is a terminal."""
    from tqdm import tqdm

    bars: dict[str, Any] = {}

    def show(work: str, done: int, total: int) -> None:
        if work not in bars:
            bars[work] = tqdm(
                desc=work, total=total, unit="q", leave=False, delay=0.3, disable=None
            )
        bars[work].update()
        if done == total:
            bars.pop(work).close()

    try:
        yield show
    finally:
        for bar in bars.values():
            bar.close()


@contextmanager
def _warn_once_of_long_queries() -> Iterator[None]:
    """Log only the first query that is too long to rerank. The report counts the rest."""
    from ragkit.retrievers.refiners import log

    warnings = itertools.count()

    def passes(record: logging.LogRecord) -> bool:
        return not hasattr(record, "too_long_to_rerank") or next(warnings) == 0

    log.addFilter(passes)
    try:
        yield
    finally:
        log.removeFilter(passes)


def _print_report(report: "Report", json: bool) -> None:
    from ragkit.evaluation.report.tables import as_lines

    def style(text: str, how: str) -> str:
        return click.style(text, bold=True) if how == "strong" else click.style(text, dim=True)

    if json:
        terminal.print_json(report.to_json())
    else:
        width = min(shutil.get_terminal_size().columns, 80)
        click.echo("\n".join(as_lines(report.to_json(), width, style)))
