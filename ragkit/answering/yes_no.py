"""An entailment model settles a question of yes or no, by the sentences that bear on it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ragkit.answering.evidence import Candidate
from ragkit.answering.passages import Sentence, make_passage
from ragkit.answering.question import text_terms
from ragkit.inference import defaults
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.encoder import shared_encoder
from ragkit.inference.pairs import pair_windows

_MAX_SENTENCES = 4
_MAX_SCORE_GAP = 3  # below the best sentence
_MAX_SENTENCE_LENGTH = 1000
_INVERTED = re.compile(
    r"(?:^|(?<=[,;:] ))(?P<verb>is|are|was|were|am|do|does|did|can|could|may|must|should|will|would"
    r"|has|have|had)(?:n['’]t)? (?P<rest>.+)",
    re.I | re.S,
)
_SUBJECT = re.compile(
    r"(i|we|you|he|she|it|they|there)\b|((the|a|an|my|our|this) )?\S+( [A-Z]\S*)*", re.I
)
_NEGATION = re.compile(
    r"\b(not|no|never|cannot|neither|nor|none|without|prohibited)\b|n['’]t\b", re.I
)


class EntailmentModel:
    """This gives the probabilities that a text bears out a statement, and that it denies it."""

    def __init__(self, threads: int) -> None:
        checkpoint = Checkpoint.find(defaults.ENTAILMENT)
        labels = checkpoint.read_json("config.json")["label2id"]
        self._columns = [labels["entailment"], labels["contradiction"]]
        self._encoder, self._threads = shared_encoder(checkpoint, "score", "int8"), threads

    def judge(self, texts: Sequence[str], statement: str) -> list[tuple[float, float]]:
        pairs = [pair_windows(self._encoder, text, statement)[0] for text in texts]
        odds = np.exp([np.ravel(logits) for logits in self._encoder.run(pairs, self._threads)])
        return [
            (yes, no)
            for yes, no in (odds / odds.sum(axis=1, keepdims=True))[:, self._columns].tolist()
        ]


def settle(model: EntailmentModel, sentences: Sequence[Sentence]) -> Candidate | None:
    """Return yes or no with the sentence that shows it, or None if no sentence leans either way."""
    near = [
        it for it in sentences[:_MAX_SENTENCES] if sentences[0].score - it.score < _MAX_SCORE_GAP
    ]
    near = [it for it in near if len(it.text) <= _MAX_SENTENCE_LENGTH]
    question = sentences[0].evidence.question
    if not near or not (statement := _as_statement(question.text)):
        return None
    verdicts = []
    for sentence, (yes, no) in zip(
        near, model.judge([it.text for it in near], statement), strict=True
    ):
        is_negated = bool(_NEGATION.search(sentence.text))
        coverage = question.coverage(text_terms(sentence.text) | sentence.evidence.title_terms)
        # The model takes a sentence on another subject for a denial, so that needs more support.
        denies = no > max(yes, 0.5) and (is_negated or coverage > 0.7)
        strength = no if denies else yes
        features = {
            "entailment": strength,
            "opposite": yes if denies else no,
            "denies": denies,
            "negation_agrees": is_negated == denies,
            "sentence_coverage": coverage,
            "sentence_relevance": sentence.relevance,
            "relevance": sentence.evidence.relevance,
        }
        verdicts.append((3 * strength + 2 * coverage + sentence.score / 2, sentence, features))
    _, sentence, features = max(verdicts, key=lambda verdict: verdict[0])
    return replace(
        make_passage(sentence, None),
        kind="yes-no",
        text=f"{'No' if features['denies'] else 'Yes'}. {sentence.text}",
        features=features,
    )


def _as_statement(question: str) -> str | None:
    """Turn `Can I bring a dog?` into `I can bring a dog.`"""
    if not (found := _INVERTED.search(question.strip().rstrip("? "))):
        return None
    verb, rest = found["verb"].lower(), found["rest"]
    subject = _SUBJECT.match(rest)
    end = subject.end() if subject else 0
    words = [rest[:end], "" if verb in ("do", "does", "did") else verb, rest[end:].strip()]
    statement = " ".join(filter(None, words))
    return f"{statement[0].upper()}{statement[1:]}."
