"""The command that measures search and answers: `bench`."""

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
_OPENING = ("limits", "password", "threads")


def _several(flag: str, name: str, metavar: str, help: str, callback: Any = None) -> _Decorator:
    callback = callback or bench_systems.listed
    return click.option(flag, name, multiple=True, metavar=metavar, callback=callback, help=help)


@click.command()
@click.argument("path", type=options.PATH_OR_NAME)
@_several(
    "--systems",
    "names",
    "NAME,...",
    "Of keyword, dense, hybrid and reranked, as by default, or none. "
    "With --model also queries, hypothetical and two-hop.",
    bench_systems.system_names,
)
@_several("--embedder", "embedders", "MODEL,...", "Embedders to compare. One may be default.")
@_several(
    "--chunk-size",
    "sizes",
    "N,...",
    "Sizes to compare: tokens, default, or whole for one chunk a document.",
    bench_systems.chunk_sizes,
)
@_several("--reranker", "rerankers", "MODEL,...", "Rerankers to compare. One may be default.")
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
def bench(path: str, json: bool, **given: Any) -> None:
    """Compare ways to search, on a public data set or on your own folder.

    PATH is a BEIR folder, zip file or name, a SQuAD or HotpotQA file, or a folder of documents with
    a file of questions.
    """
    from ragkit.evaluation import evaluate, load_dataset

    model, judge = _models(given)
    _require_sense(given, has_model=model is not None)
    with terminal.progress_bars() as indexing, _question_bars() as progress, _one_warning():
        systems = _systems(given, model, indexing)
        if given["write_questions"]:
            given["questions"] = _write_questions(Path(path).expanduser(), model, given, indexing)
        reading = {key: given[key] for key in ("split", "questions", "limits", "password")}
        dataset = load_dataset(path, **reading)
        _require_outside(dataset.corpus.folder, given)
        if given["sample"]:
            dataset = dataset.sample(given["sample"], given["seed"])
        report = evaluate(
            dataset,
            systems,
            answers=given["answers"],
            judge=judge,
            seed=given["seed"],
            progress=progress,
        )
    _show(report, json)
    if given["write_runs"]:
        report.write_runs(given["write_runs"])
    if given["html"]:
        report.write_html(given["html"])


def _models(given: dict[str, Any]) -> tuple["Model | None", "Judge | None"]:
    """The flags for --model are the judge's too, unless that is on another provider's server."""
    from ragkit.evaluation import Judge
    from ragkit.llms import get_model

    name, judge = given["model"], given["judge"]
    if not judge:
        return options.take_model(dict(given)), None
    alone = name in (None, "", "none")
    shared = alone or name.partition(":")[0] == judge.partition(":")[0]
    judging = options.require_model({**given, "model": judge}) if shared else get_model(judge)
    return None if alone else options.take_model(dict(given)), Judge(judging)


def _require_sense(given: dict[str, Any], *, has_model: bool) -> None:
    for flag in ("judge", "chain", "reader", "verbose"):
        if given[flag] and not given["answers"]:
            raise click.UsageError(f"--{flag} goes with --answers.")
    needs = [f"--{flag.replace('_', '-')}" for flag in ("write_questions", "chain") if given[flag]]
    needs += [f"The system {name}" for name in given["names"] if name in bench_systems.REWRITING]
    if needs and not has_model:
        raise click.UsageError(f"{needs[0]} needs a language model. Name one with --model.")
    if given["names"] == ["none"] and not (given["retriever"] or given["run"]):
        raise click.UsageError(
            "--systems none leaves nothing to measure. Add --retriever or --run."
        )


def _require_outside(documents: Path | None, given: dict[str, Any]) -> None:
    """A report holds the questions with their answers, and the next run would search it."""
    from ragkit.indexes.postgres.url import is_url

    for flag in ("html", "write_runs", "index"):
        place = given[flag] and not is_url(given[flag]) and Path(given[flag]).expanduser().resolve()
        if not (documents and place and place.is_relative_to(documents)):
            continue
        if not any(part.startswith(".") for part in place.relative_to(documents).parts):
            raise click.UsageError(
                f"--{flag.replace('_', '-')} would write among the documents, and change the "
                f"next run's scores. Name a place outside {documents}."
            )


def _systems(given: dict[str, Any], model: "Model | None", progress: Any) -> dict[str, Any]:
    # A model that is only in the environment must not start to run up a bill.
    source = click.get_current_context().get_parameter_source("model")
    for_rewriting = model and source is click.core.ParameterSource.COMMANDLINE
    for_rewriting = for_rewriting and not (given["answers"] or given["write_questions"])
    usual = [*bench_systems.PLAIN, *(bench_systems.REWRITING if for_rewriting else ())]
    systems: dict[str, Any] = bench_systems.library_systems(
        [name for name in given["names"] or usual if name != "none"],
        given["embedders"],
        given["sizes"],
        given["rerankers"],
        model=model,
        indexes=given["index"],
        progress=progress,
        **{key: given[key] for key in ("reader", "chain", "verbose", *_OPENING)},
    )
    for reference in given["retriever"]:
        systems[reference] = bench_systems.imported(reference)
    for file in given["run"]:
        systems[f"run:{file}" if file.stem in systems else file.stem] = file
    return systems


def _write_questions(folder: Path, model: Any, given: dict[str, Any], progress: Any) -> Path:
    from ragkit.evaluation import Corpus, LibrarySystem, write_questions
    from ragkit.evaluation.datasets.question_files import FILE_NAMES
    from ragkit.evaluation.report.report import write_text
    from ragkit.evaluation.systems.library import open_system

    file: Path = given["questions"] or Path(f"{folder.resolve().name}-questions.jsonl")
    if (file := file.expanduser()).exists():
        raise ConfigError(
            f"{file} exists, and may hold your edits. Use it with --questions and without "
            "--write-questions, or name a new file with --questions."
        )
    if file.suffix != ".jsonl":
        raise click.UsageError(f"Questions are written as JSON Lines, so end {file} in .jsonl.")
    opening = {key: given[key] for key in _OPENING}
    system = LibrarySystem("keyword", indexes=given["index"], progress=progress, **opening)
    with open_system(system) as at_work:
        at_work.index(Corpus(list, folder=folder.resolve(), left_out=FILE_NAMES))
        rows = write_questions(at_work.library, model, given["write_questions"], given["seed"])
    write_text(file, (jsonlib.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    terminal.note(
        f"Saved {pluralize(len(rows), 'model-labelled question')} in {file}. "
        f"Check them, and pass --questions {file} from now on."
    )
    return file


@contextmanager
def _question_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for the work in hand, if someone is watching."""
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
def _one_warning() -> Iterator[None]:
    """A set may have thousands of queries that are too long to rerank. The report counts them."""
    from ragkit.retrievers.refiners import TOO_LONG_TO_RERANK, log

    warnings = itertools.count()

    def passes(record: logging.LogRecord) -> bool:
        return record.msg != TOO_LONG_TO_RERANK or next(warnings) == 0

    log.addFilter(passes)
    try:
        yield
    finally:
        log.removeFilter(passes)


def _show(report: "Report", json: bool) -> None:
    from ragkit.evaluation.report.tables import as_lines

    def style(text: str, how: str) -> str:
        return click.style(text, bold=True) if how == "strong" else click.style(text, dim=True)

    if json:
        terminal.print_json(report.to_json())
    else:
        width = min(shutil.get_terminal_size().columns, 80)
        click.echo("\n".join(as_lines(report.to_json(), width, style)))
