"""Ask a document about a topic, as a review's column does with `Term` or `What is the term?`.

Taken by itself, such a question asks what the word means, and the reranker prefers a definition.
So it is completed by what the document calls itself. The clause with that title answers it. Where
there is none and the reranker does not know the word, other documents' clauses of that title show
what to look for.
"""

import functools
import re
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ragkit.answering.clauses import find_clauses
from ragkit.answering.evidence import Evidence, Rerank, log_odds, score_windows, split_into_windows
from ragkit.answering.findings import Findings, OnTopic
from ragkit.answering.intent import classify
from ragkit.core.answers import Hit
from ragkit.core.documents import Document
from ragkit.core.text import readable
from ragkit.embeddings.embedder import Embedder, Vectors

_WORDS = r"([^\W\d_]+(?:[ /-][^\W\d_]+){0,3}) ?[?:.]?"
_WHAT_IS = re.compile(rf"what(?: is|['’]s| are) (?:the|its) {_WORDS}", re.I)
_CALLS_ITSELF = re.compile(
    r"\b[Tt]his\s+(?:[A-Z][\w-]+ ){0,3}"
    r"([A-Z][a-z]{3,}|agreement|contract|lease|licen[cs]e|policy)\b"
)
_SMALL_WORDS = ("and", "for", "of", "on", "the", "to")
_PARTS = {"article", "chapter", "clause", "paragraph", "part", "section"}

EXAMPLE_HITS = 100
"""So many of a search's hits are looked through for clauses of a title."""

_MIN_EXAMPLES, _MAX_EXAMPLES = 3, 20
_EXAMPLE_CHARACTERS = 300
_WINDOWS_JUDGED = 6
# These were chosen on three topics of the contracts in docs/how-it-works/benchmarks.md.
_MIN_RELEVANCE = 0.0  # to the whole question, in log-odds
_MIN_BARE_RELEVANCE = -9.0  # to the topic alone, since any "this agreement" adds to the former
_KNOWN_TO_THE_RERANKER = -7.5  # the median of that, over the examples
_MIN_LIKENESS = 0.68  # a window's cosine to the examples


@dataclass(frozen=True)
class Topic:
    """A question that only names its subject.

    Attributes:
        typed: The question.
        words: Its subject.
        search: Finds the passages of any document that have some words.
        load_embedder: Gives the model by which a passage is compared with the examples.
    """

    typed: str
    words: str
    search: Callable[[str], Sequence[Hit]]
    load_embedder: Callable[[], Embedder]

    def question_for(self, document: Document | None) -> str:
        """Return the whole question, or the typed one if the document has no word for itself."""
        names = Counter(map(str.lower, _CALLS_ITSELF.findall(document.text if document else "")))
        kind = next((kind for kind, _ in names.most_common() if kind not in _PARTS), None)
        words = self._without_title_case
        is_whole = kind is None or kind in words.split()
        return self.typed if is_whole else f"What is the {words} of this {kind}?"

    def focus(self, findings: Findings, rerank: Rerank) -> Findings:
        """Pick out the evidence that is on the topic, and put it first."""
        found = self._find(findings, rerank) if findings.evidence and findings.is_english else None
        if found is None:
            return replace(findings, typed=self.typed)
        others = [it for it in findings.evidence if not any(map(it.overlaps, found.evidence))]
        evidence = [*found.evidence, *others]
        return replace(findings, typed=self.typed, evidence=evidence, on_topic=found)

    @property
    def _without_title_case(self) -> str:
        """Its words with only the capitals that mark a name, as in `the Acme fee` or `VAT`."""
        first, *rest = words = self.words.split()
        if all(word.istitle() or word in _SMALL_WORDS for word in words):
            return self.words.lower()
        opens = first.istitle() and self.typed.lstrip().startswith(first)
        return " ".join([first.lower() if opens else first, *rest])

    def _find(self, findings: Findings, rerank: Rerank) -> OnTopic | None:
        chunk = findings.chunks[0]
        if clauses := find_clauses(chunk.document.text, self.words) if chunk.document else []:
            spans = [replace(chunk, start=it.start, end=it.end) for it in clauses]
            return OnTopic("title", score_windows(spans, rerank))
        if findings.typed == self.typed or chunk.hit.relevance is None:
            return None
        on_examples = self._judge(self._examples, rerank)
        if on_examples and statistics.median(on_examples) < _KNOWN_TO_THE_RERANKER:
            return OnTopic("example", score_windows(self._most_alike(findings), rerank))
        best = [it for it in findings.evidence[:_WINDOWS_JUDGED] if it.relevance >= _MIN_RELEVANCE]
        bare = self._judge(tuple(readable(it.text) for it in best), rerank)
        kept = [it for it, odds in zip(best, bare, strict=True) if odds >= _MIN_BARE_RELEVANCE]
        return OnTopic("relevance", kept)

    def _judge(self, texts: Sequence[str], rerank: Rerank) -> list[float]:
        """Return each text's relevance to the topic alone."""
        if new := [text for text in texts if text not in self._judged]:
            self._judged.update(zip(new, map(log_odds, rerank(self.words, new) or ()), strict=True))
        return [self._judged[text] for text in texts]

    @functools.cached_property
    def _judged(self) -> dict[str, float]:
        return {}

    @functools.cached_property
    def _examples(self) -> Sequence[str]:
        """How the clauses of this title begin, if several documents have one."""
        beginnings = {
            hit.source: readable(hit.text[clause.start : clause.end][:_EXAMPLE_CHARACTERS])
            for hit in self.search(self.words)
            for clause in find_clauses(hit.text, self.words)
        }
        return [*beginnings.values()][:_MAX_EXAMPLES] if len(beginnings) >= _MIN_EXAMPLES else []

    @functools.cached_property
    def _mean_example(self) -> Vectors:
        mean = np.asarray(self.load_embedder().embed_documents(self._examples)).mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)

    def _most_alike(self, findings: Findings) -> list[Evidence]:
        """Return the window that is most like the examples, if it is like them at all."""
        windows = [it for chunk in findings.chunks for it in split_into_windows(chunk)]
        vectors = self.load_embedder().embed_documents([readable(it.text) for it in windows])
        likeness = np.asarray(vectors) @ self._mean_example
        return [windows[likeness.argmax()]] if likeness.max() >= _MIN_LIKENESS else []


def read_topic(question: str) -> str | None:
    """Return the subject of a question that is a title of a few words, or asks what that is."""
    if found := _WHAT_IS.fullmatch(question.strip()):
        return found[1]
    found = re.fullmatch(_WORDS, question.strip())
    return found[1] if found and classify(question).best == "topic" else None
