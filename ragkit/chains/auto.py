"""`auto`: code answers if it is sure, and a language model is asked only if it is not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ragkit.answering.checks import CONFIDENT, check_draft
from ragkit.answering.evidence import Evidence
from ragkit.answering.findings import Findings
from ragkit.answering.pipeline import AnswerPipeline
from ragkit.answering.question import has_term, text_terms
from ragkit.answering.yes_no import verdict_of
from ragkit.chains.combine.budget import IS_SECOND_TRY
from ragkit.chains.combine.writer import ChainWriter
from ragkit.chains.rewriting import reword
from ragkit.core.answers import Answer, Hit
from ragkit.core.drafts import DraftAnswer
from ragkit.core.events import BestEvidence, Run, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.core.runs import UsageTracker, map_events, without_streaming
from ragkit.core.turns import Turn, TurnInput

_LIKELY = 0.5  # From this chance on, code's answer counts against the model's.
_CHARACTERS_ON_A_SECOND_TRY = 480  # for each hit, which makes room for three whole chunks
_CHUNKS_BY_MEANING = 3


@dataclass(frozen=True)
class AutoPipeline(Runnable[TurnInput, Answer]):
    """The step that has a model try the questions which code is not sure of.

    The model's text is not streamed, since code's own may be given in its place.
    """

    by_code: AnswerPipeline
    by_model: ChainWriter
    add_nearest: Callable[[Findings], Findings]

    def run(self, input: TurnInput, /) -> Run[Answer]:
        turn, tracker = Turn.of(input), UsageTracker()
        answer = yield from tracker.watch(without_streaming(self._answer(turn, tracker)))
        yield TextDelta(answer.text)
        return answer

    def _answer(self, turn: Turn, tracker: UsageTracker) -> Run[Answer]:
        findings = yield from self.by_code.find(turn)
        lead, hits = yield from self.by_code.writer.write(findings, turn)
        answer = check_draft(lead, hits, tracker, findings)
        if answer.confident or lead.is_final or not findings.evidence:
            return answer
        yield BestEvidence(answer.citations or [findings.evidence[0].cite()])
        found = first = self.add_nearest(findings)
        written, read = yield from self.by_model.write(first, turn)
        if written.declined and not written.is_final:
            found = yield from self._search_again(first, read)
            if found.evidence:
                patient = replace(self.by_model, characters_per_hit=_CHARACTERS_ON_A_SECOND_TRY)
                again = replace(turn, values={**turn.values, IS_SECOND_TRY: True})
                second, read_again = yield from patient.write(found, again)
                if not second.doubts:  # It is never sure, as the model first said it was absent.
                    written, read = replace(second, score=0), read_again
            found = replace(found, evidence=[*found.evidence, *first.evidence])
        if _is_better(lead, written):
            return check_draft(lead, hits, tracker, findings)
        if written.declined:
            return check_draft(written, hits, tracker, findings)
        if _disagree(lead, written):
            doubt = f"The documents' own words suggest another answer: {lead.text}"
            written = replace(written, doubts=[*written.doubts, doubt])
        return check_draft(written, read, tracker, found)

    def _search_again(self, findings: Findings, read: Sequence[Hit]) -> Run[Findings]:
        """Search by meaning alone, and in the model's own words for what it has not read."""
        if not any(_is_unread(it, read) for it in findings.evidence):
            return replace(findings, evidence=())  # It has read all that there is.
        query = yield from reword(findings.asked, self.by_model.model)
        again = yield from map_events(self.by_code.find(Turn(query)), lambda event: ())
        current = (it for it in findings.nearest if not any(map(it.overlaps, findings.superseded)))
        nearest = list(current)[:_CHUNKS_BY_MEANING]
        unread = [it for it in again.evidence if _is_unread(it, read)]
        return replace(
            findings,
            chunks=[*nearest, *again.chunks, *findings.chunks],
            evidence=[*nearest[:2], *unread[:1], *nearest[2:], *unread[1:]],
            superseded=[*again.superseded, *findings.superseded],
            sides=(),
            tables=None,
        )


def _is_unread(window: Evidence, read: Sequence[Hit]) -> bool:
    return not any(map(window.overlaps, read))


def _is_better(lead: DraftAnswer, written: DraftAnswer) -> bool:
    """Tell whether code's answer goes before a model's that declines, or is not borne out."""
    if lead.declined or written.query:
        return False
    if lead.kind == "yes-no" and _disagree(lead, written) and written.score < CONFIDENT:
        return True
    return lead.score >= _LIKELY if written.declined else bool(written.doubts)


def _disagree(lead: DraftAnswer, written: DraftAnswer) -> bool:
    """Tell whether code has a likely answer of a few words, which the model's lacks."""
    if lead.score < _LIKELY or written.query:
        return False
    if lead.kind == "yes-no":
        return verdict_of(lead.text) != verdict_of(written.text)
    said = text_terms(written.text)
    is_short = lead.kind in ("span", "cell", "computed")
    return is_short and not any(has_term(said, term) for term in text_terms(lead.text))
