"""This module runs any chain on a list of examples, and scores what it returns."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

from ragkit.chains.citations.parse import without_markers
from ragkit.core.answers import Answer
from ragkit.core.errors import ConfigError
from ragkit.core.runnable import Runnable
from ragkit.core.runs import log
from ragkit.core.text import pluralize
from ragkit.core.turns import Turn
from ragkit.evaluation.answer_metrics import exact_match, f1
from ragkit.evaluation.judge import Judge, Judged
from ragkit.evaluation.verdicts import Verdict


@dataclass(frozen=True)
class Example:
    """An example is one input for a chain.

    Attributes:
        input: What the chain is given.
        answers: The right answers, if they are known. An empty list means that it should decline.
    """

    input: Any
    answers: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.answers is None:
            return
        given = [self.answers] if isinstance(self.answers, str) else self.answers
        if not (isinstance(given, Sequence) and all(isinstance(text, str) for text in given)):
            raise ConfigError(f"An example's answers are a list of texts, not {given!r}.")
        object.__setattr__(self, "answers", tuple(given))


@dataclass(frozen=True, kw_only=True)
class ExampleResult:
    """This is how a chain did on one example.

    Attributes:
        example: The example.
        output: What the chain returned.
        scores: The scores, by name.
        reasons: The judge's reasons, by the score's name.
        errors: What was raised, under `chain` or under the name of the missing score.
    """

    example: Example
    output: Any = None
    scores: Mapping[str, float] = field(default_factory=dict)
    reasons: Mapping[str, str] = field(default_factory=dict)
    errors: Mapping[str, Exception] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ChainReport:
    """This is how a chain did on all the examples.

    Attributes:
        means: The mean of each score, over the examples that have it.
        counts: The number of examples in each mean.
        results: The result of each example.
    """

    means: Mapping[str, float]
    counts: Mapping[str, int]
    results: Sequence[ExampleResult] = field(repr=False)

    @property
    def failed(self) -> list[ExampleResult]:
        """These are the results that had an error."""
        return [result for result in self.results if result.errors]

    def __str__(self) -> str:
        lines = [
            f"{name}: {mean:.3f} on {self.counts[name]:,} of {len(self.results):,}"
            for name, mean in self.means.items()
        ]
        return "\n".join([*lines, _failures(self)] if self.failed else lines)


Scorer = Callable[[Example, Any], float | Verdict | None]


def evaluate_chain(
    chain: Runnable[Any, Any] | Callable[[Any], Any],
    examples: Iterable[Example | Mapping[str, Any]],
    *,
    judge: Judge | None = None,
    scorers: Mapping[str, Scorer] | None = None,
    concurrency: int = 8,
) -> ChainReport:
    """Run a chain on examples, and score its `em` and `f1`.

    An error costs only its own example, or its own score. The report keeps it, and it is logged.

    Args:
        chain: A step or a function.
        examples: Each is an `Example`, or a dict with `question` or `input`, and `answers`.
        judge: A judge that also scores `correctness` and `faithfulness`.
        scorers: More scores, by name. Each is a function of the example and the chain's output, and
            gives a number, a bool, a verdict, or None where it does not apply.
        concurrency: The most examples to run at once.

    Returns:
        The report.

    Raises:
        ConfigError: There are no examples, or one is malformed.
    """
    step = Runnable.of(chain)
    listed = [_example(given, number) for number, given in enumerate(examples, 1)]
    if not listed:
        raise ConfigError("There are no examples. Give at least one.")
    all_scorers = _default_scorers(judge) | _validate_scorers(scorers or {})

    def run_example(example: Example) -> ExampleResult:
        try:
            output = step.invoke(example.input)
        except Exception as error:
            return ExampleResult(example=example, errors={"chain": error})
        return _score_example(example, output, all_scorers)

    results = Runnable.of(run_example).batch(listed, concurrency=concurrency)
    columns = {name: [r.scores[name] for r in results if name in r.scores] for name in all_scorers}
    report = ChainReport(
        means={name: statistics.fmean(column) for name, column in columns.items() if column},
        counts={name: len(column) for name, column in columns.items() if column},
        results=results,
    )
    if report.failed:
        log.warning("%s", _failures(report))
    return report


def _example(given: object, number: int) -> Example:
    if isinstance(given, Example):
        return given
    if not (isinstance(given, Mapping) and ("input" in given or "question" in given)):
        raise ConfigError(
            f'Example {number} must be an Example, or a dict with "question" or "input", '
            f"not {repr(given)[:80]}."
        )
    input = given["input" if "input" in given else "question"]
    return Example(input, given.get("answers", given.get("answer")))


def _validate_scorers(scorers: Mapping[str, Scorer]) -> dict[str, Scorer]:
    if not (isinstance(scorers, Mapping) and all(map(callable, scorers.values()))):
        raise ConfigError('scorers= takes functions by name: {"NAME": lambda example, output: 1}.')
    return dict(scorers)


def _default_scorers(judge: Judge | None) -> dict[str, Scorer]:
    scorers = {
        "em": _against_answers(lambda _, text, answers: exact_match(text, answers)),
        "f1": _against_answers(lambda _, text, answers: f1(text, answers)),
    }
    if judge is None:
        return scorers
    if not isinstance(judge, Judge):
        raise ConfigError(f"judge= takes Judge(model), not {judge!r}.")

    def correctness(input: Any, text: str, answers: Sequence[str]) -> Verdict:
        return judge.correctness(Turn.of(input).text, text, answers)

    def faithfulness(example: Example, output: Any) -> Verdict | None:
        claims = isinstance(output, Answer) and output.hits and not output.abstained
        return judge.faithfulness(output, output.hits) if claims else None

    return scorers | {"correctness": _against_answers(correctness), "faithfulness": faithfulness}


def _against_answers(compare: Callable[[Any, str, Sequence[str]], float | Verdict]) -> Scorer:
    """Make a scorer by which declining is right where there is no answer, and wrong elsewhere."""

    def score(example: Example, output: Any) -> float | Verdict | None:
        if example.answers is None:
            return None
        if not isinstance(output, Judged | None):
            raise ConfigError(
                f"Answers are compared with a text, and the chain gave a {type(output).__name__}. "
                "End the chain with a function that picks the text, or give no answers."
            )
        declined = output is None or (isinstance(output, Answer) and output.abstained)
        if declined or not example.answers:
            return float(declined and not example.answers)
        text = without_markers(output.text) if isinstance(output, Answer) else str(output)
        return compare(example.input, text, example.answers)

    return score


def _score_example(example: Example, output: Any, scorers: Mapping[str, Scorer]) -> ExampleResult:
    scores, reasons, errors = dict[str, float](), dict[str, str](), dict[str, Exception]()
    for name, scorer in scorers.items():
        try:
            if isinstance(found := scorer(example, output), Verdict):
                scores[name], reasons[name] = found.score, found.reason
            elif found is not None:
                scores[name] = _number(found)
        except Exception as error:
            errors[name] = error
    return ExampleResult(
        example=example, output=output, scores=scores, reasons=reasons, errors=errors
    )


def _number(found: object) -> float:
    if not (isinstance(found, SupportsFloat) and math.isfinite(found)):
        raise ConfigError(f"A scorer gives a number, a bool, a verdict or None, not {found!r}.")
    return float(found)


def _failures(report: ChainReport) -> str:
    name, error = next(iter(report.failed[0].errors.items()))
    return (
        f"Errors in {pluralize(len(report.failed), 'example')} of {len(report.results):,}: "
        "the means "
        f"leave those scores out. The first was in {name}: {type(error).__name__}: {error}"
    )
