"""A language model as the judge of answers."""

import re
from collections.abc import Iterable, Mapping, Sequence

from ragkit.chains.combine.budget import PromptBudget, retry_on_overflow
from ragkit.chains.passages import (
    NumberedPassage,
    PassageInput,
    as_passages,
    fence_passage,
    number_passages,
)
from ragkit.core.answers import Answer, Usage
from ragkit.core.errors import ConfigError, LimitError, ParseError, require_count
from ragkit.core.events import Run
from ragkit.core.messages import Message
from ragkit.core.runs import UsageTracker, log, run_to_completion
from ragkit.evaluation.verdicts import ChoiceParser, Preference, Verdict, Winner
from ragkit.llms.factory import ModelChoice, as_model
from ragkit.prompts.hub import built_in_prompt

Judged = str | Answer | Message

_TAG = re.compile(r"<(?=\s*/?\s*(?:question|reference|answer|passage))", re.I)
_SCORES: dict[Winner, float] = {"first": 1.0, "second": 0.0, "tie": 0.5}
_AS_GIVEN: dict[str, Winner] = {"A": "first", "B": "second", "tie": "tie"}
_SWAPPED: dict[str, Winner] = {"A": "second", "B": "first", "tie": "tie"}


class Judge:
    """Asks a model for verdicts. Threads may share one.

    A reply with no clear verdict is a ParseError, after a chat model has been asked again
    `repairs` times. Texts that do not fit the model's window are a LimitError.
    """

    def __init__(self, model: ModelChoice, *, repairs: int = 1) -> None:
        require_count("repairs", repairs, least=0)
        self.model, self._repairs = as_model(model), repairs

    def correctness(self, question: str, answer: Judged, reference: str | Sequence[str]) -> Verdict:
        """1 if the answer agrees with the reference, or with any one of several, and else 0."""
        values = {
            "question": self._quoted("question", question),
            "reference": "\n".join(
                self._quoted("reference", text) for text in _listed("reference", reference)
            ),
            "answer": self._quoted("answer", answer),
        }
        return self._yes_or_no("judge-correctness", values)

    def faithfulness(
        self, answer: Judged, passages: Iterable[PassageInput] | PassageInput
    ) -> Verdict:
        """1 if the passages support every claim of the answer, and else 0."""
        if not (shown := number_passages(as_passages(passages))):
            raise ConfigError("Faithfulness needs passages, such as answer.hits, and got none.")
        values = {"answer": self._quoted("answer", answer)}
        return self._yes_or_no("judge-faithfulness", values, shown)

    def criteria(self, question: str, answer: Judged, criteria: str | Sequence[str]) -> Verdict:
        """The share of the criteria that the answer meets. Each has a call and a line of reason."""
        values = {
            "question": self._quoted("question", question),
            "answer": self._quoted("answer", answer),
        }
        verdicts = {
            criterion: self._yes_or_no("judge-criterion", values | {"criterion": criterion})
            for criterion in _listed("criteria", criteria)
        }
        lines = (
            " ".join(f"{'Met' if verdict else 'Not met'}: {criterion} {verdict.reason}".split())
            for criterion, verdict in verdicts.items()
        )
        return Verdict(
            score=sum(verdict.score for verdict in verdicts.values()) / len(verdicts),
            reason="\n".join(lines),
            usage=sum((verdict.usage for verdict in verdicts.values()), Usage()),
        )

    def pairwise(
        self,
        question: str,
        first: Judged,
        second: Judged,
        criterion: str = "It answers the question correctly, fully and to the point.",
    ) -> Preference:
        """Which answer is better. Models favour a position, so it is asked in both orders."""

        def ask(a: Judged, b: Judged) -> tuple[str, str, Usage]:
            values = {
                "question": self._quoted("question", question),
                "answer_a": self._quoted("answer_a", a),
                "answer_b": self._quoted("answer_b", b),
                "criterion": " ".join(_listed("criterion", criterion)),
            }
            return self._choose("judge-pair", tuple(_AS_GIVEN), values)

        choice, reason, usage = ask(first, second)
        again, other_reason, other_usage = ask(second, first)
        consistent = _AS_GIVEN[choice] == _SWAPPED[again]
        winner = _AS_GIVEN[choice] if consistent else "tie"
        lines = [
            f"With the first answer as A, the verdict is {choice}. {reason}",
            f"With the second answer as A, the verdict is {again}. {other_reason}",
        ]
        return Preference(
            score=_SCORES[winner],
            reason="\n".join(line.strip() for line in lines),
            usage=usage + other_usage,
            winner=winner,
            consistent=consistent,
        )

    def _quoted(self, name: str, text: Judged) -> str:
        """Between delimiters that the text cannot close."""
        if not isinstance(text, Judged):
            raise ConfigError(f"The {name} to judge must be a text, not a {type(text).__name__}.")
        words = text if isinstance(text, str) else text.text
        if self.model.style != "chat":
            return fence_passage(words)
        return f"<{name}>\n{_TAG.sub('&lt;', words)}\n</{name}>"

    def _yes_or_no(
        self, name: str, values: Mapping[str, str], passages: Sequence[NumberedPassage] = ()
    ) -> Verdict:
        choice, reason, usage = self._choose(name, ("yes", "no"), values, passages)
        return Verdict(score=float(choice == "yes"), reason=reason, usage=usage)

    def _choose(
        self,
        name: str,
        choices: tuple[str, ...],
        values: Mapping[str, str],
        passages: Sequence[NumberedPassage] = (),
    ) -> tuple[str, str, Usage]:
        model, prompt, tally = self.model, built_in_prompt(name), UsageTracker()
        parser, repairs = ChoiceParser(choices, model.style), self._repairs
        if model.style != "chat":  # it says all in its first line, and cannot correct itself
            model, repairs = model.bind(stop=[*model.options.stop, "\n"]), 0

        def work(budget: PromptBudget) -> Run[tuple[str, str]]:
            if not budget.fits(prompt, passages):
                raise LimitError(
                    f"The texts to judge do not fit the {budget.room:,} tokens that {model.name} "
                    "has for a prompt. Judge fewer passages or a shorter answer, or use a larger "
                    "window (context_window=)."
                )
            reply = yield from budget.ask(prompt, passages)
            filled = budget.fill(prompt, passages)
            return (yield from parser.repairing(reply, filled, budget.model, repairs=repairs))

        try:
            choice, reason = run_to_completion(tally.watch(retry_on_overflow(model, values, work)))
        except ParseError as error:
            raise ParseError(
                f"{model.name} could not judge this. {error} Try a larger model.", error.text
            ) from error
        for warning in tally.warnings:
            log.warning("%s", warning)
        return choice, reason, tally.usage


def _listed(name: str, given: str | Sequence[str]) -> list[str]:
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not (texts and all(isinstance(text, str) and text.strip() for text in texts)):
        raise ConfigError(f"{name} takes one or more texts that are not empty, not {given!r}.")
    return texts
