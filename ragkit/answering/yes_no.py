"""Settle a question of yes or no, where an entailment model and the words themselves agree."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from ragkit.answering.conflicts import figures_in
from ragkit.answering.evidence import Evidence
from ragkit.answering.question import NEGATION, Question, text_terms
from ragkit.core.text import readable
from ragkit.inference import defaults
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.encoder import shared_encoder
from ragkit.inference.pairs import cut_pair

# With these, nine verdicts in ten are right. docs/how-it-works/benchmarks.md has the measure.
_LIKELY, _CLEAR, _MAX_OPPOSITE = 0.6, 0.85, 0.4  # the model's probabilities
_MIN_RELEVANCE = 2.0  # in log-odds
_MIN_COVERAGE, _FULL_COVERAGE = 0.5, 0.85  # shares of the question's words
_MAX_PREMISE_CHARACTERS = 900

_AUXILIARY = r"is|are|was|were|am|can|could|may|must|should|will|would|has|have"
_BEFORE_A_PRONOUN = re.compile(
    rf"(?:^|(?<=, ))({_AUXILIARY}) (i|we|you|he|she|it|they|there)\b", re.I
)
_OPENING = re.compile(rf"(?:^|(?<=, ))({_AUXILIARY}|do|does|did)(n['’]t)? ", re.I)
# People leave out the comma after an opening such as `If I leave` or `In May`.
_AFTER_AN_OPENING = re.compile(
    rf"((?:if|in|on|at|for|with|after|during)\b[^,]*?) (?=({_AUXILIARY}|do|does|did) "
    r"(i|we|you|it|they|there|the|my) [^,]*\?)",
    re.I,
)
_REQUEST = re.compile(r"(can|could|would) you (please )?(give|provide|tell|show|explain)\b", re.I)
_ASKS_WHICH = re.compile(
    r"(^|, (and )?)(who|what|when|where|which|how|why)\b[^,]*$| or (?!not)", re.I
)
_QUESTION_WORD = re.compile(r"\b(who|whose|what|when|where|which|how|why)\b", re.I)
_VERDICT = re.compile(r"\A\W*(yes|no)(?:[,.:;!]\s*|\Z)", re.I)
_LIMIT = re.compile(
    r"\b(up to|at (least|most)|(more|less|fewer) than|maximum|minimum|within|over|under)\b", re.I
)
_FAQ = re.compile(
    r"([^.?!\n>|]+\?)[\s|*_]*(?:A(?:nswer)?[:.][\s*_]*)?((?:yes|no)\b[.,:;!–— ][^|\n]*)", re.I
)


class EntailmentModel:
    """A model that tells whether a text bears out a statement, or denies it."""

    def __init__(self, threads: int) -> None:
        checkpoint = Checkpoint.find(defaults.ENTAILMENT)
        labels = checkpoint.read_json("config.json")["label2id"]
        self._columns = [labels["entailment"], labels["contradiction"]]
        self._encoder, self._threads = shared_encoder(checkpoint, "score", "int8"), threads

    def judge(self, texts: Sequence[str], statement: str) -> tuple[list[float], list[float]]:
        """Return the probabilities that each text bears a statement out, and that it denies it."""
        pairs = [cut_pair(self._encoder, text, statement) for text in texts]
        odds = np.exp([np.ravel(logits) for logits in self._encoder.run(pairs, self._threads)])
        yes, no = (odds / odds.sum(axis=1, keepdims=True))[:, self._columns].T.tolist()
        return yes, no


def asks_yes_or_no(question: str) -> bool:
    """Tell whether an English question's last sentence is one of yes or no, by its word order."""
    last = _last_sentence(question)
    return bool(_OPENING.search(last)) and not (_REQUEST.match(last) or _ASKS_WHICH.search(last))


def verdict_of(answer: str) -> str:
    """Return `yes` or `no` if an answer begins with that word, and else an empty text."""
    found = _VERDICT.match(answer)
    return found[1].lower() if found else ""


def without_verdict(answer: str) -> str:
    return _VERDICT.sub("", answer)


def follows_from(answer: str, question: str, texts: Sequence[str], model: EntailmentModel) -> bool:
    """Tell whether some text bears out an answer's reason, and that reason its yes or no."""
    reason = without_verdict(answer)
    if not (reason and texts):
        return False
    yes, no = model.judge([it[:_MAX_PREMISE_CHARACTERS] for it in texts], reason)
    (affirms,), (denies,) = model.judge([reason], _as_statement(_last_sentence(question)))
    opposite = denies if verdict_of(answer) == "yes" else affirms
    return max(yes) >= _LIKELY and max(*no, opposite) < _MAX_OPPOSITE


def settle(thought: Evidence, model: Callable[[], EntailmentModel]) -> tuple[str, float] | None:
    """Return `Yes.` or `No.` with the sentence that shows it, and its chance, or None in doubt."""
    question, sentence = thought.question, thought.key_sentences()[0]
    said, whole = (" ".join(readable(it.text).split()) for it in (sentence, thought))
    if faq := _FAQ.findall(f"{thought.header}\n{readable(thought.text)}"):
        # Its yes or no is to its own question, and may be the opposite for a narrower one.
        return next(((reply, 1.0) for asked, reply in faq if _is_same(asked, question.text)), None)
    coverage = question.coverage(sentence.terms)
    is_on_subject = coverage >= (_MIN_COVERAGE if thought.relevance >= _MIN_RELEVANCE else 1)
    is_statement = "?" not in said and len(said) <= _MAX_PREMISE_CHARACTERS and not thought.table
    if not (is_on_subject and is_statement) or _REQUEST.match(question.text):
        return None

    yes, no = model().judge([said, whole[:_MAX_PREMISE_CHARACTERS]], _as_statement(question.text))
    # The model compares figures poorly, and takes a sentence on something else for a denial.
    has_other_figure = not figures_in(question.text) <= figures_in(f"{thought.label} {said}")
    limits = {it[0].lower() for it in _LIMIT.finditer(said)}
    if figures_in(question.text) and any(it not in question.text.lower() for it in limits):
        return None
    is_negated = bool(NEGATION.search(said))
    if max(yes) >= (_CLEAR if is_negated else _LIKELY) and max(no) < _MAX_OPPOSITE:
        word, chances = ("" if has_other_figure else "Yes"), yes
    elif max(no) >= (_LIKELY if is_negated else _CLEAR) and max(yes) < _MAX_OPPOSITE:
        word, chances = ("" if has_other_figure and limits else "No"), no
    else:
        return None
    chance = sum(chances) / len(chances) if coverage >= _FULL_COVERAGE else _LIKELY
    return (f"{word}. {said.lstrip('-+*• ')}", chance) if word else None


def _last_sentence(question: str) -> str:
    """Return a question's last sentence, with the comma that its opening may lack."""
    last = re.split(r"(?<=[.;:!?])\s+", question.strip())[-1]
    found = None if _QUESTION_WORD.search(last) else _AFTER_AN_OPENING.match(last)
    return f"{found[1]}, {last[found.end() :]}" if found else last


def _as_statement(question: str) -> str:
    return _OPENING.sub("", _BEFORE_A_PRONOUN.sub(r"\2 \1", question.rstrip("? "))) + "."


def _is_same(asked: str, question: str) -> bool:
    """Tell whether an FAQ's question is the user's, so that its own yes or no holds."""
    ours, theirs = Question(question), Question(asked)
    has_same_words = not (
        ours.unexplained(text_terms(asked)) or theirs.unexplained(text_terms(question))
    )
    return has_same_words and bool(NEGATION.search(asked)) == bool(NEGATION.search(question))


def denies(predicate: str, sentence: str) -> bool:
    """Tell whether only one of a predicate and a sentence negates the verb, as in `not renew`."""
    verb = {word.term for word in Question(NEGATION.sub(" ", predicate)).words[:1]}
    negated = (" ".join(sentence[it.end() :].split()[:4]) for it in NEGATION.finditer(sentence))
    return any(verb & text_terms(it) for it in negated) != bool(NEGATION.search(predicate))
