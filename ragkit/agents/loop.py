"""One run of an agent: ask, parse, run the tools, append, until an answer or a limit."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ragkit.agents.kind import Decision
from ragkit.agents.outputs import Outputs, shortened
from ragkit.agents.planning import PipedPlanner, Planner, Scratchpad, Speech
from ragkit.agents.results import AgentResult, Step, StopReason
from ragkit.agents.tool_runner import Actor
from ragkit.chains.citations.verify import check_citations
from ragkit.core.answers import Citation
from ragkit.core.errors import ContextWindowError, ParseError
from ragkit.core.events import Notice, Retrying, Run, TextDelta
from ragkit.core.messages import Message, ToolCall
from ragkit.core.runs import UsageTracker, with_deadline
from ragkit.core.turns import Turn
from ragkit.llms.requests import TOOL_NAME

_ANSWER_NOW = "You can use no more tools. Give your best answer now, and say what is left open."
_NO_ANSWER = "I stopped before I had an answer."


@dataclass(frozen=True)
class AgentLimits:
    max_steps: int
    max_errors: int
    max_tokens: int | None
    max_seconds: float | None


class Loop:
    def __init__(
        self,
        planner: Planner | PipedPlanner,
        actor: Actor,
        outputs: Outputs,
        limits: AgentLimits,
        deadline: float | None,
    ) -> None:
        self._planner, self._actor, self._outputs, self._limits = planner, actor, outputs, limits
        self._deadline = deadline
        self._scratchpad, self._tally = Scratchpad(), UsageTracker()
        self._speech = Speech(planner.kind.answer_so_far)
        self._steps: list[Step] = []
        self._log: list[Message] = []

    def run(self, turn: Turn) -> Run[AgentResult]:
        reason, text = yield from self._tally.watch(self._until_stopped(turn))
        if reason in ("max_steps", "max_errors", "context_window"):
            text = yield from self._tally.watch(self._last_word(turn))
        text, spoken = text or _NO_ANSWER, self._speech.spoken
        if rest := text.removeprefix(spoken) if text.startswith(spoken) else f"\n\n{text}":
            yield TextDelta(rest)
        return self._result(turn, reason, text)

    def _until_stopped(self, turn: Turn) -> Run[tuple[StopReason, str]]:
        errors = 0
        for _ in range(self._limits.max_steps):
            if spent := self._spent():
                return spent, ""
            try:
                speech = yield from self._new_speech()
                decision = yield from with_deadline(self._plan(turn, speech), self._deadline)
            except TimeoutError:
                return "max_seconds", ""
            except ContextWindowError:
                if not self._scratchpad.messages:
                    raise
                return "context_window", ""
            except ParseError as error:
                yield from self._correct(error)
                errors += 1
            else:
                if not decision.actions:
                    return "answered", decision.answer
                errors = 0 if (yield from self._act(decision)) else errors + 1
            if errors > self._limits.max_errors:
                return self._spent() or "max_errors", ""
        return self._spent() or "max_steps", ""

    def _plan(self, turn: Turn, speech: Speech) -> Run[Decision]:
        """One turn's long results must not shut a session for good."""
        lean = [m for m in turn.history if m.role != "tool" and not m.tool_calls]
        try:
            return (yield from self._planner.plan(turn, self._scratchpad, speech))
        except ContextWindowError:
            if len(lean) == len(turn.history):
                raise
        yield Notice("Earlier turns' tool results did not fit the window, and were left out.")
        return (
            yield from self._planner.plan(replace(turn, history=lean), self._scratchpad, speech)
        )

    def _spent(self) -> StopReason | None:
        usage, most = self._tally.usage, self._limits.max_tokens
        if self._deadline and time.monotonic() >= self._deadline:
            return "max_seconds"
        return "max_tokens" if most and usage.input_tokens + usage.output_tokens >= most else None

    def _new_speech(self) -> Run[Speech]:
        if self._speech.spoken:  # a long preface to a tool call passed for the answer
            yield TextDelta("\n\n")
        self._speech = Speech(self._planner.kind.answer_so_far)
        return self._speech

    def _correct(self, error: ParseError) -> Run[None]:
        yield Retrying(str(error))
        said = self._speech.reply.text if self._speech.reply else error.text
        advice = (
            f"That reply cannot be used. {error}\n{self._planner.kind.get_format_instructions()}"
        )
        said = shortened(said.strip(), self._planner.room // 8) or "(nothing)"
        self._scratchpad.messages += [Message("assistant", said), Message("user", advice.strip())]

    def _act(self, decision: Decision) -> Run[bool]:
        """Whether any of the actions worked."""
        done = yield from self._actor.act(decision.actions, self._deadline)
        steps = [step for _, step in done]
        self._steps += steps
        if isinstance(said := decision.said, Message) and said.tool_calls:
            exchange = _exchange(replace(said, tool_calls=[call for call, _ in done]), steps)
            self._scratchpad.messages += exchange
        else:
            told = "\n".join(self._planner.kind.observation(step.output) for step in steps)
            words = str(said) or " ".join(f"{step.tool}({step.arguments})" for step in steps)
            self._scratchpad.messages += [Message("assistant", words), Message("user", told)]
            exchange = _exchange(Message("assistant", tool_calls=[call for call, _ in done]), steps)
        self._log += exchange
        return not all(step.failed for step in steps)

    def _last_word(self, turn: Turn) -> Run[str]:
        """Ask once for an answer without tools, with as much of their results as fits."""
        share = self._planner.room // 2 // max(len(self._steps), 1)
        found = [
            shortened(f"{s.tool}({dict(s.arguments)}): {s.output}", share) for s in self._steps
        ]
        request = "\n".join([*["What your tools gave:", *found] * bool(found), _ANSWER_NOW])
        speech = yield from self._new_speech()
        try:
            asking = self._planner.conclude(turn, request, speech)
            return (yield from with_deadline(asking, self._deadline)).answer
        except ParseError:  # it was asked for no format
            return speech.reply.text.strip() if speech.reply else ""
        except (TimeoutError, ContextWindowError):
            return ""

    def _unnumbered(self) -> str:
        """What tools said outside any passage, which an answer may quote too."""
        return "\n".join(step.output for step in self._steps if "<passage " not in step.output)

    def _result(self, turn: Turn, reason: StopReason, text: str) -> AgentResult:
        passages, stopped = self._outputs.passages, []
        citations, faults = list[Citation](), list[str]()
        if passages and text != _NO_ANSWER:
            citations, faults = check_citations(text, passages, turn.text, self._unnumbered())
        if reason != "answered":
            repeating = " It was repeating a call." * self._actor.repeated
            stopped = [f"The agent was stopped by its limit {reason}.{repeating}"]
        return AgentResult(
            text=text,
            abstained=text == _NO_ANSWER,
            stop_reason=reason,
            steps=self._steps,
            messages=[*self._log, Message("assistant", text)],
            citations=citations,
            hits=[passage.hit for passage in passages],
            warnings=[*stopped, *faults, *self._outputs.warnings, *self._tally.warnings],
            usage=self._tally.usage,
        )


def _exchange(said: Message, steps: Sequence[Step]) -> list[Message]:
    """A provider refuses a history with a call whose name no tool could have."""
    calls = [
        call if TOOL_NAME.fullmatch(call.name) else ToolCall("unknown", call.arguments, call.id)
        for call in said.tool_calls
    ]
    results = (
        Message("tool", s.output, tool_call_id=c.id) for c, s in zip(calls, steps, strict=True)
    )
    return [replace(said, tool_calls=calls), *results]
