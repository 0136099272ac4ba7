"""A report's figures are laid out in tables, for the terminal and the web page alike."""

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ragkit.core.text import pluralize, printable

Summary = Mapping[str, Any]  # a report as JSON
Systems = Mapping[str, Mapping[str, Any]]
TextStyler = Callable[[str, Literal["strong", "faint"]], str]

_SEARCH = {  # the first that a set has is its headline
    "beir": ["ndcg@10", "recall@10", "recall@100", "mrr", "map"],
    "squad": ["answer@4", "answer@1", "ndcg@10", "recall@10", "mrr"],
    "hotpotqa": ["all@5", "all@2", "all@10", "ndcg@10", "recall@10"],
    "folder": ["success@5", "success@1", "ndcg@10", "mrr", "answer@4"],
}
_ANSWERS = ["f1", "em", "true_citations", "correctness", "faithfulness"]
_GRADES = ["right", "confident", "right_when_confident"]
_DECLINES = ["wrong_declines", "missed_declines", "off_topic_declines"]
_LESS_IS_BETTER = {"wrong_declines", "missed_declines"}
_LABELS = {
    "ndcg@10": "nDCG@10",
    "recall@10": "R@10",
    "recall@100": "R@100",
    "mrr": "MRR",
    "map": "MAP",
    "f1": "F1",
    "em": "EM",
    "true_citations": "true cites",
    "right_when_confident": "right if so",
    "correctness": "correct",
    "faithfulness": "faithful",
    "wrong_declines": "wrong",
    "missed_declines": "missed",
    "off_topic_declines": "off topic",
}
_MEANINGS = {
    "answer@4": "a right answer's text is in the top 4 chunks",
    "success@5": "an evidence {unit} is in the top 5 {unit}s",
    "all@5": "every supporting paragraph is in the top 5",
    "true_citations": "the quote stands where it is said to",
    "right": "by the rule for the question's kind",
    "right_when_confident": "the share of the confident answers that are right",
    "wrong_declines": "answerable, and declined",
    "missed_declines": "unanswerable, and answered",
    "off_topic_declines": "declined when asked of the half of the articles that lacks its own",
}


@dataclass(frozen=True)
class ReportCell:
    text: str
    best: bool = False
    faint: bool = False


@dataclass(frozen=True)
class ReportTable:
    """In this table the first column names the systems, and its heading is the title."""

    header: Sequence[str]
    rows: Sequence[Sequence[ReportCell]]
    caption: str


ReportColumn = tuple[str, Mapping[str, ReportCell]]


def label(metric: str) -> str:
    return _LABELS.get(metric, metric.removeprefix("right:"))


def search_metrics(kind: str, systems: Systems) -> list[str]:
    return _measured(_SEARCH[kind], systems)


def best_system(systems: Systems, metric: str) -> str:
    """Return the name of the best system by a metric. MRR settles a tie."""
    scored = [name for name in systems if metric in systems[name]]
    return max(scored, key=lambda name: (systems[name][metric], systems[name].get("mrr", 0)))


def subtitle(summary: Summary) -> str:
    dataset = summary["dataset"]
    kind = "model-labelled question" if dataset["labelled_by"] else "question"
    parts = [f"{dataset['split']} split"] if dataset["split"] else []
    parts.append(pluralize(dataset["questions"], kind))
    if dataset["unanswerable"]:
        parts.append(f"{dataset['unanswerable']:,} of them unanswerable")
    return ", ".join([*parts, f"judged by {dataset['unit']}"])


def notes(summary: Summary) -> list[str]:
    models = [name.removeprefix("model:") for name in summary["dataset"]["labelled_by"]]
    warning = (
        f"Model-labelled, by {', '.join(models)}. Questions written from a passage share its "
        "words, which flatters keyword search."
    )
    return [warning, *summary["notes"]] if models else list(summary["notes"])


def tables(summary: Summary) -> list[ReportTable]:
    systems = summary["systems"]
    kinds = sorted(
        {name for scores in systems.values() for name in scores if name.startswith("right:")}
    )
    made = [
        _quality("Search", search_metrics(summary["dataset"]["kind"], systems), summary),
        _quality("Answers", _measured(_ANSWERS, systems), summary),
        _quality("Trust", _measured(_GRADES, systems), summary),
        _quality("Right, by kind", kinds, summary),
        _quality("Declines", _measured(_DECLINES, systems), summary),
        _speed(summary),
    ]
    return [table for table in made if table.rows]


def as_lines(
    summary: Summary, width: int = 80, style: TextStyler = lambda text, how: text
) -> Iterator[str]:
    def faint(text: str) -> list[str]:
        wrapped = textwrap.wrap(_one_line(text), width, break_on_hyphens=False)
        return [style(line, "faint") for line in wrapped]

    def format_row(row: Sequence[ReportCell], widths: Sequence[int]) -> str:
        texts = []
        for number, (cell, room) in enumerate(zip(row, widths, strict=True)):
            text = (str.rjust if number else str.ljust)(_one_line(cell.text), room)
            marked = cell.best or cell.faint
            texts.append(style(text, "strong" if cell.best else "faint") if marked else text)
        return "  ".join(texts).rstrip()

    yield f"{style(_one_line(summary['dataset']['name']), 'strong')}: {subtitle(summary)}"
    made = tables(summary)
    names = max((len(table.header[0]) for table in made), default=0)
    names = max(names, *map(len, summary["systems"]))
    for table in made:
        header = [ReportCell(text, best=not number) for number, text in enumerate(table.header)]
        columns = zip(header, *table.rows, strict=True)
        widths = [names, *(max(len(cell.text) for cell in column) for column in list(columns)[1:])]
        yield from ("", format_row(header, widths))
        yield style("─" * (sum(widths) + 2 * len(widths) - 2), "faint")
        yield from (format_row(row, widths) for row in table.rows)
        yield from faint(table.caption)
    if all_notes := notes(summary):
        yield ""
    for note in all_notes:
        yield from faint(note)


def milliseconds(value: float) -> str:
    if value >= 1000:
        return _seconds(value / 1000)
    return f"{value:.0f} ms" if value >= 10 else f"{value:.{1 if value >= 0.1 else 2}f} ms"


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\ufffd")


def _measured(metrics: Sequence[str], systems: Systems) -> list[str]:
    return [metric for metric in metrics if any(metric in each for each in systems.values())]


def _quality(title: str, metrics: Sequence[str], summary: Summary) -> ReportTable:
    systems, unit = summary["systems"], summary["dataset"]["unit"]
    columns = [_scores(metric, systems) for metric in metrics]
    captions = [f"{label(m)}: {_MEANINGS[m].format(unit=unit)}." for m in metrics if m in _MEANINGS]
    if metrics and metrics[0] in (summary["headline"], "f1"):
        columns[1:1] = significance = _significance_columns(metrics[0], summary)
        if len(significance) > 1:
            captions.append(
                "p: of a paired test against the best. Over 0.05, the gap may be chance."
            )
    return _table(title, columns, systems, captions)


def _scores(metric: str, systems: Systems) -> ReportColumn:
    texts = {name: f"{each[metric]:.3f}" for name, each in systems.items() if metric in each}
    best = (min if metric in _LESS_IS_BETTER else max)(texts.values())
    differ = len({*texts.values()}) > 1
    return label(metric), {
        name: ReportCell(t, best=differ and t == best) for name, t in texts.items()
    }


def _significance_columns(metric: str, summary: Summary) -> list[ReportColumn]:
    systems = summary["systems"]
    spans = {
        name: ReportCell("{:.3f}–{:.3f}".format(*each["intervals"][metric]), faint=True)
        for name, each in systems.items()
        if metric in each
    }
    best = best_system(systems, metric)
    p_values = {best: ReportCell("best", faint=True)}
    for test in summary["comparisons"]:
        if test["metric"] == metric and best in (pair := [test["first"], test["second"]]):
            pair.remove(best)
            p_values[pair[0]] = ReportCell(
                "<0.001" if test["p"] < 0.001 else f"{test['p']:.3f}", faint=True
            )
    return [("95% CI", spans), ("p", p_values)] if len(p_values) > 1 else [("95% CI", spans)]


def _speed(summary: Summary) -> ReportTable:
    systems = summary["systems"]
    figures: list[tuple[str, str, Callable[[float], str]]] = [
        ("search", "latency_median_ms", milliseconds),
        ("p95", "latency_p95_ms", milliseconds),
        ("answer", "answer_latency_median_ms", milliseconds),
        ("p95", "answer_latency_p95_ms", milliseconds),
        ("indexing", "index_seconds", _seconds),
        ("size", "index_bytes", _size),
    ]
    columns = [
        (
            title,
            {
                n: ReportCell(show(each[key]))
                for n, each in systems.items()
                if each.get(key) is not None
            },
        )
        for title, key, show in figures
    ]
    captions = [f"Median and 95th percentile, warm. A search is for k={summary['latency_k']}."]
    if any(each["index_reused"] for each in systems.values()):
        captions.append("An index that was reused shows its first build's time.")
    return _table("Speed", [column for column in columns if column[1]], systems, captions)


def _table(
    title: str, columns: Sequence[ReportColumn], systems: Systems, captions: list[str]
) -> ReportTable:
    rows = [
        [ReportCell(name), *(cells.get(name, ReportCell("–", faint=True)) for _, cells in columns)]
        for name in systems
        if any(name in cells for _, cells in columns)
    ]
    return ReportTable([title, *(heading for heading, _ in columns)], rows, " ".join(captions))


def _seconds(value: float) -> str:
    return f"{value:.1f} s" if value < 100 else f"{value:,.0f} s"


def _size(value: float) -> str:
    return f"{value / 1e6:,.1f} MB" if value >= 1e6 else f"{value / 1e3:.0f} kB"
