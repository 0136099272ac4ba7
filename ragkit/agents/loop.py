"""The agent loop: ask, parse, run tools and append, until there is an answer or a limit."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ragkit.agents.kind import Decision
from ragkit.agents.outputs import OutputFormatter, truncate
from ragkit.agents.planning import AnswerStream, PipedPlanner, Planner, Scratchpad
from ragkit.agents.results import AgentResult, Step, StopReason
from ragkit.agents.tool_runner import ToolRunner
from ragkit.answering.checks import check_draft
from ragkit.chains.citations.support import check_answer
from ragkit.core.drafts import DraftAnswer
from ragkit.core.errors import ContextWindowError, ParseError
from ragkit.core.events import Notice, Retrying, Run, TextDelta
from ragkit.core.messages import Message, ToolCall
from ragkit.core.runs import DeadlineError, UsageTracker, with_deadline
from ragkit.core.turns import Turn
from ragkit.llms.requests import TOOL_NAME

_ANSWER_NOW = "You can use no more tools. Give your best answer now, and say what is left open."
_NO_ANSWER = "I stopped before I had an answer."


@dataclass(frozen=True)
class AgentLimits:
    """The bounds of one run of an agent."""

    max_steps: int
    max_errors: int
    max_tokens: int | None
    max_seconds: float | None


class AgentLoop:
    """The state of one run of an agent."""

    def __init__(
        self,
        planner: Planner | PipedPlanner,
        runner: ToolRunner,
        formatter: OutputFormatter,
        limits: AgentLimits,
        deadline: float | None,
    ) -> None:
        self._planner, self._runner, self._formatter, self._limits = (
            planner,
            runner,
            formatter,
            limits,
        )
        self._deadline = deadline
        self._scratchpad, self._usage = Scratchpad(), UsageTracker()
        self._stream = AnswerStream(planner.kind.answer_so_far)
        self._steps: list[Step] = []
        self._transcript: list[Message] = []

    def run(self, turn: Turn) -> Run[AgentResult]:
        reason, text = yield from self._usage.watch(self._until_stopped(turn))
        if reason in ("max_steps", "max_errors", "context_window"):
            text = yield from self._usage.watch(self._force_answer(turn))
        text, streamed = text or _NO_ANSWER, self._stream.streamed
        if rest := text.removeprefix(streamed) if text.startswith(streamed) else f"\n\n{text}":
            yield TextDelta(rest)
        return self._result(turn, reason, text)

    def _until_stopped(self, turn: Turn) -> Run[tuple[StopReason, str]]:
        errors = 0
        for _ in range(self._limits.max_steps):
            if exceeded := self._exceeded_limit():
                return exceeded, ""
            try:
                stream = yield from self._new_stream()
                decision = yield from with_deadline(self._plan(turn, stream), self._deadline)
            except DeadlineError:
                return "max_seconds", ""
            except ContextWindowError:
                if not self._scratchpad.messages:
                    raise
                return "context_window", ""
            except ParseError as error:
                yield from self._request_correction(error)
                errors += 1
            else:
                if not decision.actions:
                    return "answered", decision.answer
                errors = 0 if (yield from self._act(decision)) else errors + 1
            if errors > self._limits.max_errors:
                return self._exceeded_limit() or "max_errors", ""
        return self._exceeded_limit() or "max_steps", ""

    def _plan(self, turn: Turn, stream: AnswerStream) -> Run[Decision]:
        """Ask for the next decision, dropping earlier turns' tool results if they do not fit."""
        without_tools = [m for m in turn.history if m.role != "tool" and not m.tool_calls]
        try:
            return (yield from self._planner.plan(turn, self._scratchpad, stream))
        except ContextWindowError:
            if len(without_tools) == len(turn.history):
                raise
        yield Notice("Earlier turns' tool results did not fit the window, and were left out.")
        return (
            yield from self._planner.plan(
                replace(turn, history=without_tools), self._scratchpad, stream
            )
        )

    def _exceeded_limit(self) -> StopReason | None:
        usage, max_tokens = self._usage.usage, self._limits.max_tokens
        if self._deadline and time.monotonic() >= self._deadline:
            return "max_seconds"
        return (
            "max_tokens"
            if max_tokens and usage.input_tokens + usage.output_tokens >= max_tokens
            else None
        )

    def _new_stream(self) -> Run[AnswerStream]:
        if self._stream.streamed:  # a long preface to a tool call passed for the answer
            yield TextDelta("\n\n")
        self._stream = AnswerStream(self._planner.kind.answer_so_far)
        return self._stream

    def _request_correction(self, error: ParseError) -> Run[None]:
        yield Retrying(str(error))
        said = self._stream.reply.text if self._stream.reply else error.text
        advice = (
            f"That reply cannot be used. {error}\n{self._planner.kind.get_format_instructions()}"
        )
        said = truncate(said.strip(), self._planner.room // 8) or "(nothing)"
        self._scratchpad.messages += [Message("assistant", said), Message("user", advice.strip())]

    def _act(self, decision: Decision) -> Run[bool]:
        """Run a decision's actions, and tell whether any of them worked."""
        done = yield from self._runner.act(decision.actions, self._deadline)
        steps = [step for _, step in done]
        self._steps += steps
        if isinstance(said := decision.said, Message) and said.tool_calls:
            exchange = _tool_messages(replace(said, tool_calls=[call for call, _ in done]), steps)
            self._scratchpad.messages += exchange
        else:
            observations = "\n".join(self._planner.kind.observation(step.output) for step in steps)
            words = str(said) or " ".join(f"{step.tool}({step.arguments})" for step in steps)
            self._scratchpad.messages += [
                Message("assistant", words),
                Message("user", observations),
            ]
            exchange = _tool_messages(
                Message("assistant", tool_calls=[call for call, _ in done]), steps
            )
        self._transcript += map(self._formatter.without_passages, exchange)
        return not all(step.failed for step in steps)

    def _force_answer(self, turn: Turn) -> Run[str]:
        """Ask once for an answer without tools, with as much of their results as fits."""
        share = self._planner.room // 2 // max(len(self._steps), 1)
        found = [truncate(f"{s.tool}({dict(s.arguments)}): {s.output}", share) for s in self._steps]
        request = (
            "\n".join(["What your tools gave:", *found, _ANSWER_NOW]) if found else _ANSWER_NOW
        )
        stream = yield from self._new_stream()
        try:
            asking = self._planner.conclude(turn, request, stream)
            return (yield from with_deadline(asking, self._deadline)).answer
        except ParseError:  # it was asked for no format
            return stream.reply.text.strip() if stream.reply else ""
        except (DeadlineError, ContextWindowError):
            return ""

    def _plain_results(self) -> str:
        """Return what the tools gave besides passages, which an answer may quote too."""
        return "\n".join(step.output.partition("<passage number=")[0] for step in self._steps)

    def _result(self, turn: Turn, reason: StopReason, text: str) -> AgentResult:
        passages = self._formatter.passages
        draft = DraftAnswer(text=text, declined=text == _NO_ANSWER)
        if passages and not draft.declined:
            draft = check_answer(text, passages, turn.text, results=self._plain_results())
        if reason != "answered":
            repeating = " It was repeating a call." if self._runner.repeated else ""
            stopped = f"The agent was stopped by its limit {reason}.{repeating}"
            draft = replace(draft, doubts=[stopped, *draft.doubts])
        draft = replace(draft, warnings=self._formatter.warnings)
        answer = check_draft(draft, [passage.hit for passage in passages], self._usage)
        return AgentResult(
            **vars(answer),
            stop_reason=reason,
            steps=self._steps,
            messages=[*self._transcript, Message("assistant", text)],
        )


def _tool_messages(said: Message, steps: Sequence[Step]) -> list[Message]:
    """Return a reply with its results. A provider refuses a call with an invalid tool name."""
    calls = [
        call if TOOL_NAME.fullmatch(call.name) else ToolCall("unknown", call.arguments, call.id)
        for call in said.tool_calls
    ]
    results = (
        Message("tool", s.output, tool_call_id=c.id) for c, s in zip(calls, steps, strict=True)
    )
    return [replace(said, tool_calls=calls), *results]
