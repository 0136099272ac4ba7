"""A model writes questions for a library that has none, and code keeps those it can check."""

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

_PASSAGE_TOKENS = 250
_MIN_PASSAGE_TOKENS = 16
_MAX_ANSWER_TOKENS = 40
_QUESTION_TOKENS = 64
_PASSAGES_PER_QUESTION = 4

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
    """Have a model write questions that are spread over a library's documents.

    Args:
        library: The library.
        model: The model, or its name.
        count: The number wanted. It gives fewer, with a warning, if the passages run out or most of
            what the model writes fails the checks.
        seed: The seed that picks the passages.

    Returns:
        Rows with `question`, `answers`, `evidence` and `labelled_by`.

    Raises:
        ConfigError: The library has no passage that is long enough.
        ModelError: The model wrote no usable question.
    """
    require_count("count", count)
    model = as_model(model)
    passages = islice(
        _interleave_passages(library, random.Random(seed)), count * _PASSAGES_PER_QUESTION
    )
    rows: dict[str, Row] = {}
    tried = 0
    while wave := list(islice(passages, count - len(rows))):
        tried += len(wave)
        runs = (_write_row(model, passage) for passage in wave)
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


def _interleave_passages(library: Library, rng: random.Random) -> Iterator[NumberedPassage]:
    """Yield a passage of each document before a second of any, so that none crowds the rest."""

    def shuffled(source: str) -> Iterator[NumberedPassage]:
        sections = as_passages(library.document(source))
        pieces = [
            piece for section in sections for piece in split_passage(section, _PASSAGE_TOKENS)
        ]
        rng.shuffle(pieces)
        yield from (piece for piece in pieces if estimate_tokens(piece.text) >= _MIN_PASSAGE_TOKENS)

    sources = library.sources()
    rng.shuffle(sources)
    waiting = deque(map(shuffled, sources))
    while waiting:
        if passage := next(document := waiting.popleft(), None):
            yield passage
            waiting.append(document)


def _write_row(model: Model, sampled: NumberedPassage) -> Run[Row | None]:
    """Write a question, and answer it in a second call to show that it leads to the passage."""

    def work(budget: PromptBudget) -> Run[Row | None]:
        passage = budget.sized(built_in_prompt("write-question"), [sampled], _QUESTION_TOKENS)[0]
        question = yield from _ask_for_line(budget, "write-question", passage)
        if not question.endswith(("?", "？", "؟")) or _NEEDS_THE_PASSAGE.search(question):
            return None
        reply = yield from _ask_for_line(budget, "write-answer", passage, question=question)
        if not (span := find_quotation(reply, passage.text, any_case=True)):
            return None
        answer = " ".join(passage.text[slice(*span)].split())
        if estimate_tokens(answer) > _MAX_ANSWER_TOKENS or find_quotation(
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


def _ask_for_line(
    budget: PromptBudget, name: str, passage: NumberedPassage, **values: str
) -> Run[str]:
    """Return the reply's first line, without a label or quotation marks."""
    reply = yield from budget.ask(built_in_prompt(name), [passage], **values)
    line = _LABEL.sub("", reply.text.strip()).strip().partition("\n")[0].strip()
    return _IN_QUOTES.sub(r"\1", line)
