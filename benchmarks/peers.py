"""Scores LangChain, LlamaIndex and Haystack beside ragkit, on any set that `ragkit bench` reads.

python benchmarks/peers.py DATASET --peer PEER_VENV/bin/python

Each system's figures are saved as it ends. The table holds all that are saved for this sample.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragkit.evaluation import (
    Corpus,
    Dataset,
    LibrarySystem,
    Passage,
    Report,
    evaluate,
    load_dataset,
)
from ragkit.evaluation.significance import p_value

WORKER = Path(__file__).resolve().parent / "recipes" / "worker.py"
PEERS = {"langchain": "LangChain", "llamaindex": "LlamaIndex", "haystack": "Haystack"}
TOOLKITS = ["ragkit", *PEERS]
VARIANTS = ["dense", "hybrid", "reranked"]
DEFAULT = "ragkit-reranked"
METRICS = {  # the first is tested against ragkit's default
    "beir": ["ndcg@10", "recall@100"],
    "squad": ["answer@4", "answer@1"],
    "hotpotqa": ["all@5", "ndcg@10"],
    "folder": ["success@5", "ndcg@10"],
}


class Peer(subprocess.Popen[str]):
    """A process of the other environment. Sources are paths from its working directory."""

    def __init__(self, python: Path, name: str, folder: Path | None) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        super().__init__([python.absolute(), WORKER, name], cwd=folder, text=True, **pipes)

    def call(self, *request: object) -> Any:
        with suppress(BrokenPipeError):
            print(json.dumps(request), file=self.stdin, flush=True)
        if not (reply := self.stdout.readline()):
            sys.exit(f"{self.args[-1]} failed. Has --peer all of recipes/requirements.txt?")
        return json.loads(reply)


@dataclass
class Variant:
    """One way to search a peer's index, as a system for `evaluate`."""

    peer: Peer
    name: str
    index_seconds: float = 0

    def index(self, corpus: Corpus) -> None:
        self.index_seconds = self.peer.call("prepare", self.name)

    def search(self, query: str, k: int) -> list[Passage]:
        found = enumerate(self.peer.call("search", self.name, query, k))
        return [Passage(source, text, -rank, page=page) for rank, (source, text, page) in found]


def material(corpus: Corpus) -> tuple[list[str], dict[str, str]]:
    """Return the files for a peer's own readers, or else the texts, each under its title."""
    if corpus.folder is None:
        return [], {d.id: f"{d.title}\n\n{d.text}" if d.title else d.text for d in corpus.documents}
    paths = (path.relative_to(corpus.folder) for path in corpus.folder.rglob("*") if path.is_file())
    shown = {path.as_posix() for path in paths if not any(part[0] == "." for part in path.parts)}
    files = sorted(shown - set(corpus.left_out))
    if others := [file for file in files if not file.lower().endswith((".pdf", ".txt", ".md"))]:
        sys.exit(f"The recipes read PDF, text and Markdown files. Take {others[0]} out.")
    return files, {}


def run_ragkit(dataset: Dataset, options: argparse.Namespace) -> Iterator[tuple[Report, dict]]:
    for variant in options.variants:
        mode = "dense" if variant == "dense" else "hybrid"
        system = LibrarySystem(mode, rerank=variant == "reranked", indexes=options.index)
        yield evaluate(dataset, {f"ragkit-{variant}": system}, seed=options.seed), {}


def run_peer(
    toolkit: str, dataset: Dataset, options: argparse.Namespace
) -> Iterator[tuple[Report, dict]]:
    files, texts = material(dataset.corpus)
    with Peer(options.peer, PEERS[toolkit], dataset.corpus.folder) as peer:
        facts = peer.call("index", files, texts)
        for variant in options.variants:
            name, system = f"{toolkit}-{variant}", Variant(peer, variant)
            report = evaluate(dataset, {name: system}, seed=options.seed)
            # The variants share one index, so `evaluate` did not see it being built.
            report.systems[name]["index_seconds"] = system.index_seconds
            yield report, facts


def save(report: Report, facts: dict[str, Any], folder: Path) -> None:
    ((name, figures),) = report.systems.items()
    by_question = {metric: report.per_question(name, metric) for metric in figures["counts"]}
    report.write_runs(folder)
    saved = report.to_json() | facts | {"per_question": by_question}
    (folder / f"{name}.json").write_text(json.dumps(saved))
    print(f"Saved {folder / name}.json", file=sys.stderr)


def table(folder: Path, metrics: Sequence[str]) -> Iterator[str]:
    files = (folder / f"{toolkit}-{variant}.json" for toolkit in TOOLKITS for variant in VARIANTS)
    saved = {file.stem: json.loads(file.read_bytes()) for file in files if file.exists()}
    columns = ["System", *metrics, f"p against {DEFAULT}", "Median ms", "p95 ms", "Index s"]
    yield f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|"
    for name, run in saved.items():
        figures, p = run["systems"][name], None
        if name != DEFAULT and DEFAULT in saved and metrics[0] in figures:
            ours, theirs = (each["per_question"][metrics[0]] for each in (saved[DEFAULT], run))
            p = p_value([ours[id] - theirs[id] for id in ours], run["seed"])
        cells = [
            *(cell(figures.get(metric), ".3f") for metric in metrics),
            cell(p, ".3f"),
            *(cell(figures[f"latency_{share}_ms"], ",.0f") for share in ("median", "p95")),
            cell(figures["index_seconds"], ",.1f") + " (earlier)" * figures["index_reused"],
        ]
        yield f"| {name} | {' | '.join(cells)} |"


def cell(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset")
    parser.add_argument("--peer", type=Path, help="a Python with recipes/requirements.txt")
    parser.add_argument("--only", nargs="*", choices=TOOLKITS, default=TOOLKITS)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--split", help="of a BEIR set")
    parser.add_argument("--sample", type=int, help="ask the sample that `ragkit bench` would")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--index", type=Path, help="for ragkit's indexes; by default its cache")
    parser.add_argument("--out", type=Path, default=Path("build/peers"))
    options = parser.parse_args()
    if PEERS.keys() & options.only and not (options.peer and options.peer.is_file()):
        parser.error("--peer must be the path of the peers' Python")

    dataset = load_dataset(options.dataset, split=options.split)
    sample = f"{options.sample}-seed-{options.seed}" if options.sample else None
    if options.sample:
        dataset = dataset.sample(options.sample, options.seed)
    folder = options.out / "-".join(filter(None, [dataset.name, dataset.split, sample]))
    folder.mkdir(parents=True, exist_ok=True)
    for toolkit in options.only:
        ours = toolkit == "ragkit"
        runs = run_ragkit(dataset, options) if ours else run_peer(toolkit, dataset, options)
        for report, facts in runs:
            save(report, facts, folder)
    print(*table(folder, METRICS[dataset.kind]), sep="\n")


if __name__ == "__main__":
    main()
