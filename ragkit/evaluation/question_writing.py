"""Has a model write questions for a library that has none, and keeps those that code can check."""

import random
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ragkit.chains.citations.quotations import find_quotation
from ragkit.chains.combine.base import concurrency_for
from ragkit.chains.combine.budget import PromptBudget, retry_on_overflow
from ragkit.chains.passages import NumberedPassage, as_passages, split_passage
from ragkit.core.errors import ConfigError, ModelError, require_count
from ragkit.core.events import Run
from ragkit.core.runs import log, run_parallel, run_to_completion
from ragkit.core.text import fold, pluralize
from ragkit.core.tokens import estimate_tokens
from ragkit.library import Library
from ragkit.llms import Model
from ragkit.llms.factory import ModelChoice, as_model
from ragkit.prompts.hub import built_in_prompt

Row = dict[str, Any]

_PASSAGE = 250  # estimated tokens, as are the next three
_SHORTEST_PASSAGE = 16
_LONGEST_ANSWER = 40
_QUESTION = 64
_TRIES = 4  # passages for each question wanted

_LABEL = re.compile(r"^\W*(question|answer)[*_ ]*:[*_ ]*", re.I)
_IN_QUOTES = re.compile(r'^["“]([^"“”]*)["”]\.?$')
_NEEDS_THE_PASSAGE = re.compile(
    r"\b(th(e|is) (\w+ )?(passage|excerpt)|this (text|document|context|article|section|table)"
    r"|(to|in|from|of|does) the (given |above )?(text|context)(?=\W*$|,| say| mention))\b",
    re.I,
)


def write_questions(
    library: Library, model: ModelChoice, count: int = 50, seed: int = 0
) -> list[Row]:
    """Rows with `question`, `answers`, `evidence` and `labelled_by`, spread over the documents.

    The seed fixes the passages. It gives fewer than `count`, with a warning, if the passages run
    out or most of what the model writes fails the checks.
    """
    require_count("count", count)
    model = as_model(model)
    passages = islice(_in_turn(library, random.Random(seed)), count * _TRIES)
    rows: dict[str, Row] = {}
    tried = 0
    while wave := list(islice(passages, count - len(rows))):
        tried += len(wave)
        runs = (_row(model, passage) for passage in wave)
        for row in filter(
            None, run_to_completion(run_parallel(runs, concurrency_for(model.concurrency, None)))
        ):
            rows.setdefault(fold(row["question"]), row)
    if not tried:
        raise ConfigError("The library has no passage long enough to ask about. Add documents.")
    outcome = f"From {pluralize(tried, 'passage')}, {model.name} wrote"
    if not rows:
        raise ModelError(f"{outcome} no question whose answer is there. Try a larger model.")
    if len(rows) < count:
        log.warning("%s %s, not %d.", outcome, pluralize(len(rows), "usable question"), count)
    return list(rows.values())


def _in_turn(library: Library, chance: random.Random) -> Iterator[NumberedPassage]:
    """A passage of each document before a second of any, so that no long one crowds the rest."""

    def shuffled(source: str) -> Iterator[NumberedPassage]:
        sections = as_passages(library.document(source))
        pieces = [piece for section in sections for piece in split_passage(section, _PASSAGE)]
        chance.shuffle(pieces)
        yield from (piece for piece in pieces if estimate_tokens(piece.text) >= _SHORTEST_PASSAGE)

    sources = library.sources()
    chance.shuffle(sources)
    waiting = deque(map(shuffled, sources))
    while waiting:
        if passage := next(document := waiting.popleft(), None):
            yield passage
            waiting.append(document)


def _row(model: Model, sampled: NumberedPassage) -> Run[Row | None]:
    """The answer has a call of its own, which shows that the question leads to it."""

    def work(budget: PromptBudget) -> Run[Row | None]:
        passage = budget.sized(built_in_prompt("write-question"), [sampled], _QUESTION)[0]
        question = yield from _line(budget, "write-question", passage)
        if not question.endswith(("?", "？", "؟")) or _NEEDS_THE_PASSAGE.search(question):
            return None
        reply = yield from _line(budget, "write-answer", passage, question=question)
        if not (span := find_quotation(reply, passage.text, any_case=True)):
            return None
        answer = " ".join(passage.text[slice(*span)].split())
        if estimate_tokens(answer) > _LONGEST_ANSWER or find_quotation(
            answer, question, any_case=True
        ):
            return None
        hit = passage.hit
        return {
            "question": question,
            "answers": [answer],
            "evidence": [{"source": hit.source} | ({"page": hit.page} if hit.page else {})],
            "labelled_by": f"model:{model.name}",
        }

    return retry_on_overflow(model, {}, work)


def _line(budget: PromptBudget, name: str, passage: NumberedPassage, **values: str) -> Run[str]:
    """The reply's first line, without a label or quotation marks."""
    reply = yield from budget.ask(built_in_prompt(name), [passage], **values)
    line = _LABEL.sub("", reply.text.strip()).strip().partition("\n")[0].strip()
    return _IN_QUOTES.sub(r"\1", line)
