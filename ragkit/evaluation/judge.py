"""A language model can judge answers."""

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
    """A judge asks a model for verdicts. Threads may share one.

    Each method raises ParseError if the reply has no clear verdict, and LimitError if the texts do
    not fit the model's window. The built-in prompts are `judge-correctness`, `judge-faithfulness`,
    `judge-criterion` and `judge-pair`. A `small` or `completion` model is asked for one word, and
    gives no reason.

    Args:
        model: The model, or its name.
        repairs: How many times a chat model is asked again after an unclear reply.
    """

    def __init__(self, model: ModelChoice, *, repairs: int = 1) -> None:
        require_count("repairs", repairs, least=0)
        self.model, self._repairs = as_model(model), repairs

    def correctness(self, question: str, answer: Judged, reference: str | Sequence[str]) -> Verdict:
        """Judge whether an answer agrees with a reference.

        Args:
            question: The question.
            answer: The answer to judge.
            reference: The right answer, or several of which any will do.

        Returns:
            A verdict with the score 1 or 0.
        """
        values = {
            "question": self._delimit("question", question),
            "reference": "\n".join(
                self._delimit("reference", text) for text in _require_texts("reference", reference)
            ),
            "answer": self._delimit("answer", answer),
        }
        return self._yes_or_no("judge-correctness", values)

    def faithfulness(
        self, answer: Judged, passages: Iterable[PassageInput] | PassageInput
    ) -> Verdict:
        """Judge whether passages support every claim of an answer.

        Args:
            answer: The answer to judge.
            passages: Its evidence, such as `answer.hits`.

        Returns:
            A verdict with the score 1 or 0.
        """
        if not (numbered := number_passages(as_passages(passages))):
            raise ConfigError("Faithfulness needs passages, such as answer.hits, and got none.")
        values = {"answer": self._delimit("answer", answer)}
        return self._yes_or_no("judge-faithfulness", values, numbered)

    def criteria(self, question: str, answer: Judged, criteria: str | Sequence[str]) -> Verdict:
        """Judge an answer by criteria of your own, with a call for each.

        Args:
            question: The question.
            answer: The answer to judge.
            criteria: One or more statements that a good answer makes true.

        Returns:
            A verdict whose score is the share that is met, with a line of reason for each.
        """
        values = {
            "question": self._delimit("question", question),
            "answer": self._delimit("answer", answer),
        }
        verdicts = {
            criterion: self._yes_or_no("judge-criterion", values | {"criterion": criterion})
            for criterion in _require_texts("criteria", criteria)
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
        """Judge which of two answers is better. It asks in both orders, since models favour one.

        Args:
            question: The question.
            first, second: The two answers.
            criterion: What makes an answer better.

        Returns:
            The preference, which is a tie if the two orders disagree.
        """

        def ask(a: Judged, b: Judged) -> tuple[str, str, Usage]:
            values = {
                "question": self._delimit("question", question),
                "answer_a": self._delimit("answer_a", a),
                "answer_b": self._delimit("answer_b", b),
                "criterion": " ".join(_require_texts("criterion", criterion)),
            }
            return self._choose("judge-pair", tuple(_AS_GIVEN), values)

        choice, reason, usage = ask(first, second)
        swapped_choice, other_reason, other_usage = ask(second, first)
        consistent = _AS_GIVEN[choice] == _SWAPPED[swapped_choice]
        winner = _AS_GIVEN[choice] if consistent else "tie"
        lines = [
            f"With the first answer as A, the verdict is {choice}. {reason}",
            f"With the second answer as A, the verdict is {swapped_choice}. {other_reason}",
        ]
        return Preference(
            score=_SCORES[winner],
            reason="\n".join(line.strip() for line in lines),
            usage=usage + other_usage,
            winner=winner,
            consistent=consistent,
        )

    def _delimit(self, name: str, text: Judged) -> str:
        """Put a text between delimiters that it cannot close."""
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
        model, prompt, usage_tracker = self.model, built_in_prompt(name), UsageTracker()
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
            choice, reason = run_to_completion(
                usage_tracker.watch(retry_on_overflow(model, values, work))
            )
        except ParseError as error:
            raise ParseError(
                f"{model.name} could not judge this. {error} Try a larger model.", error.text
            ) from error
        for warning in usage_tracker.warnings:
            log.warning("%s", warning)
        return choice, reason, usage_tracker.usage


def _require_texts(name: str, given: str | Sequence[str]) -> list[str]:
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not (texts and all(isinstance(text, str) and text.strip() for text in texts)):
        raise ConfigError(f"{name} takes one or more texts that are not empty, not {given!r}.")
    return texts
