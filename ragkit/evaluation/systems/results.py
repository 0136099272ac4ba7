"""What a system returns becomes a ranking of the units that are judged."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ragkit.core.answers import Hit
from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError
from ragkit.evaluation.datasets.corpus import (
    Corpus,
    part_id,
    source_of,
    stored_document,
    unknown_id,
)
from ragkit.evaluation.datasets.dataset import Dataset, Question
from ragkit.evaluation.metrics import DEPTH, sort_by_score

_KEPT_PASSAGES = 5


@dataclass(frozen=True)
class RetrievedItem:
    """This is a passage or a whole unit, with the units that it lies in."""

    units: Sequence[str]
    text: str
    score: float


@dataclass(frozen=True)
class Ranking:
    """A ranking has the best units with their scores, in order, and the best passages."""

    scores: Mapping[str, float]
    top: Sequence[RetrievedItem]


def results_as_list(results: Any) -> list[Any]:
    """Run a lazy search to its end, so that its time counts."""
    if isinstance(results, str) or not hasattr(results, "__iter__"):
        raise ConfigError(f"search must return scores by id, or passages, not {results!r}.")
    return list(results.items() if isinstance(results, Mapping) else results)


def ranking(results: Sequence[Any], question: Question, dataset: Dataset) -> Ranking:
    """Rank the units of a search's results. A unit scores as its best passage."""
    found = [_to_item(result, question, dataset.corpus) for result in results]
    # BEIR's rule, for sets whose queries are documents too. A judgement shows that they are not.
    if dataset.kind == "beir" and question.relevant.get(question.id, 0) < 1:
        found = [each for each in found if question.id not in each.units]
    found.sort(key=lambda each: -each.score)
    scores: dict[str, float] = {}
    for each in found:
        for unit in each.units:
            scores.setdefault(unit, each.score)
    return Ranking(
        {unit: scores[unit] for unit in sort_by_score(scores)[:DEPTH]}, found[:_KEPT_PASSAGES]
    )


def _to_item(result: Any, question: Question, corpus: Corpus) -> RetrievedItem:
    if isinstance(result, tuple | list) and len(result) == 2:
        id = str(result[0])
        found = RetrievedItem([id], _text_of(id, question, corpus), _score(result[1]))
    elif all(hasattr(result, name) for name in ("source", "text", "score")):
        found = RetrievedItem(
            list(_units(result, question, corpus)), result.text, _score(result.score)
        )
    else:
        raise ConfigError(
            f"Each result must be an id with its score, or a Passage, not {result!r}."
        )
    # Evidence that names no page is met by any page of its file.
    wholes = [source_of(unit, corpus.unit) for unit in found.units]
    pairs = zip(wholes, found.units, strict=True)
    return replace(found, units=[w if w in question.relevant else unit for w, unit in pairs])


def _score(given: Any) -> float:
    if not hasattr(given, "__float__") or math.isnan(score := float(given)):
        raise ConfigError(f"A score must be a number, not {given!r}.")
    return score


def _text_of(id: str, question: Question, corpus: Corpus) -> str:
    if id in corpus:
        return corpus[id].text
    if id in question.relevant and (whole := stored_document(corpus, id)):
        return whole.text
    raise ConfigError(unknown_id(id, corpus))


def _units(passage: Hit, question: Question, corpus: Corpus) -> Iterator[str]:
    source = _source(str(passage.source), corpus)
    if corpus.unit == "document" or source_of(source, corpus.unit) != source:
        yield source
    elif corpus.unit == "paragraph":
        document = stored_document(corpus, source)
        assert document is not None
        start, end = _span(passage, document)
        for part in document.pages:
            if part.start < end and start < part.end:
                yield part_id(source, "paragraph", part.number)
    elif page := getattr(passage, "page", None):
        yield part_id(source, "page", page)
    elif any(unit != source == source_of(unit, "page") for unit in question.relevant):
        raise ConfigError(
            f"The evidence names a page of {source}, and a passage of it has none. Give the "
            "passage its page, counted from 1."
        )
    else:
        yield source


def _source(given: str, corpus: Corpus) -> str:
    if corpus.folder is None:
        known = given in corpus or stored_document(corpus, given) is not None
    else:
        if (path := Path(given)).is_absolute() and path.is_relative_to(corpus.folder):
            given = path.relative_to(corpus.folder).as_posix()
        known = not Path(given).is_absolute()
        known = known and (corpus.folder / source_of(given, corpus.unit)).is_file()
    if not known:
        raise ConfigError(
            f"A passage has the source {given!r}, which is not in the corpus. "
            "Give the id of its document."
        )
    return given


def _span(passage: Hit, document: Document) -> tuple[int, int]:
    start = getattr(passage, "start", None)
    if start is not None and document.text.startswith(passage.text, start):
        return start, start + len(passage.text)
    if (start := document.text.find(passage.text)) >= 0:
        return start, start + len(passage.text)
    # Splitters often change the white space.
    pattern = r"\s*".join(map(re.escape, "".join(passage.text.split())))
    if found := re.search(pattern, document.text):
        return found.span()
    raise ConfigError(
        f"{document.source} does not hold the passage {passage.text[:60]!r}. "
        "Give the document's own words."
    )
