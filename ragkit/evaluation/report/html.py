"""A report is written as one web page that needs nothing else, and runs nothing."""

from collections.abc import Iterator, Mapping
from html import escape
from importlib.resources import files

from ragkit.core.text import printable, shorten
from ragkit.evaluation.datasets.corpus import Corpus, Unit, source_of
from ragkit.evaluation.datasets.dataset import Dataset, Question
from ragkit.evaluation.measurement import Measurement
from ragkit.evaluation.metrics import DEPTH
from ragkit.evaluation.report import tables
from ragkit.evaluation.report.plot import plot
from ragkit.evaluation.systems.results import RetrievedItem

_WORST_QUESTIONS = 15
_EXCERPT_LENGTH = 420
_MAX_EVIDENCE = 5


def page(summary: tables.Summary, dataset: Dataset, measured: Mapping[str, Measurement]) -> str:
    style = (files("ragkit.evaluation.report") / "report.css").read_text("utf-8")
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        f"<title>{_escape(dataset.name)}: ragkit bench</title>\n<style>\n{style}</style>\n<main>",
        f'<p class="eyebrow">ragkit bench {_escape(summary["ragkit"])}</p>',
        f"<h1>{_escape(dataset.name)}</h1>",
        f'<p class="lead">{_escape(tables.subtitle(summary))}</p>',
        *(f'<p class="note">{_escape(note)}</p>' for note in tables.notes(summary)),
        *map(_table, tables.tables(summary)),
    ]
    if headline := summary["headline"]:
        if figure := plot(summary["systems"], headline):
            parts.append(f'<h2>Quality against latency</h2>\n<div class="card">{figure}</div>')
            parts.append('<p class="caption">Up and left is better. Bars are 95% intervals.</p>')
        best = tables.best_system(summary["systems"], headline)
        parts += _worst_questions(best, headline, dataset, measured)
    return "\n".join([*parts, "</main>\n</html>\n"])


def _escape(text: str) -> str:
    return escape(printable(text))


def _table(table: tables.ReportTable) -> str:
    def cell(cell: tables.ReportCell) -> str:
        kind = ' class="best"' if cell.best else ' class="faint"' if cell.faint else ""
        return f"<td{kind}>{_escape(cell.text)}</td>"

    title, *headings = table.header
    head = "".join(f'<th scope="col">{_escape(text)}</th>' for text in ["system", *headings])
    body = "\n".join(
        f'<tr><th scope="row">{_escape(name.text)}</th>{"".join(map(cell, cells))}</tr>'
        for name, *cells in table.rows
    )
    return (
        f'<h2>{title}</h2>\n<div class="card"><table><thead><tr>{head}</tr></thead>\n'
        f'<tbody>{body}</tbody></table></div>\n<p class="caption">{_escape(table.caption)}</p>'
    )


def _worst_questions(
    system: str, metric: str, dataset: Dataset, measured: Mapping[str, Measurement]
) -> Iterator[str]:
    measurement = measured[system]
    names = [name for name in (metric, "f1", "mrr") if name in measurement.values]

    def scores_of(question: Question) -> list[float]:
        return [measurement.values[name].get(question.id, 1) for name in names]

    flawed = [
        q for q in dataset.questions if q.id in measurement.rankings and min(scores_of(q)) < 1
    ]
    yield "<h2>Worst questions</h2>"
    if not flawed:
        yield f'<p class="caption">{_escape(system)} has full marks on every question.</p>'
        return
    yield (
        f'<p class="caption">What {_escape(system)}, the best system by {tables.label(metric)}, '
        "retrieved where it did worst.</p>"
    )
    for number, question in enumerate(sorted(flawed, key=scores_of)[:_WORST_QUESTIONS]):
        name, score = next(
            pair for pair in zip(names, scores_of(question), strict=True) if pair[1] < 1
        )
        mark = f"{tables.label(name)} {score:.2f}"
        yield (
            f'<details class="card"{" open" if number < 2 else ""}><summary>'
            f'<span dir="auto">{_escape(question.text)}</span><small>{mark}</small></summary>'
        )
        facts = _facts(question, dataset, measurement, measured)
        yield f"<dl>{''.join(f'<dt>{name}</dt><dd>{value}</dd>' for name, value in facts)}</dl>"
        top = measurement.rankings[question.id].top
        passages = "\n".join(_passage(found, question, dataset.corpus.unit) for found in top)
        yield f"<ol>{passages}</ol>" if top else "<p>Nothing was retrieved.</p>"
        yield "</details>"


def _facts(
    question: Question,
    dataset: Dataset,
    measurement: Measurement,
    measured: Mapping[str, Measurement],
) -> Iterator[tuple[str, str]]:
    if question.answers:
        yield "Right answer", _escape(" · ".join(question.answers))
    if question.id in measurement.answers:
        said = measurement.answers[question.id]
        yield "Answered", "<i>declined</i>" if said is None else _escape(said)
    if not (relevant := [id for id, grade in question.relevant.items() if grade > 0]):
        return
    places = [_unit_with_title(id, dataset.corpus) for id in relevant[:_MAX_EVIDENCE]]
    more = len(relevant) - len(places)
    if more:
        places.append(f"and {more} more")
    yield "Evidence", _escape(" · ".join(places))
    chips = []
    for name, other in measured.items():
        ranks = enumerate(other.rankings[question.id].scores, 1)
        rank = next((str(rank) for rank, id in ranks if id in relevant), f"not in {DEPTH}")
        chips.append(f'<span class="chip">{_escape(name)} <b>{rank}</b></span>')
    yield "Its best rank", " ".join(chips)


def _passage(found: RetrievedItem, question: Question, unit: Unit) -> str:
    text = shorten(" ".join(found.text.split()), _EXCERPT_LENGTH)
    relevant = any(question.relevant.get(id, 0) > 0 for id in found.units)
    place = _unit_label(found.units[0], unit) if found.units else ""
    badge = ' <span class="chip good">evidence</span>' if relevant else ""
    return f'<li><b>{_escape(place)}</b>{badge}<p dir="auto">{_escape(text)}</p></li>'


def _unit_with_title(id: str, corpus: Corpus) -> str:
    """Name a unit, with its title where that costs no reading of files."""
    title = corpus[id].title if corpus.folder is None and id in corpus else ""
    return f"{id}: {title}" if title not in ("", id) else _unit_label(id, corpus.unit)


def _unit_label(id: str, unit: Unit) -> str:
    source = source_of(id, unit)
    return id if source == id else f"{source}, {unit} {id.rpartition('=')[2]}"
