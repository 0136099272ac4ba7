"""Evidence: the windows of a sentence or two in a search's hits, ranked for a question."""

import functools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest

from ragkit.answering.question import Question, text_terms
from ragkit.core.answers import Citation, Hit
from ragkit.core.cells import row_spans, split_context
from ragkit.core.documents import Document, Table, skip_headings
from ragkit.core.sentences import sentence_spans
from ragkit.core.text import readable, trim
from ragkit.indexes.analysis.terms import file_name_words
from ragkit.retrievers.routing import Route

GetDocument = Callable[[str], Document | None]  # finds a stored document by its source
Rerank = Callable[[str, Sequence[str]], Sequence[float] | None]

MAIL_FORMATS = ("eml", "mbox", "msg")
_QUOTED_TAIL = re.compile(r"\s*(?:^.*:\s*)?((?:^>.*+\s*+)+)\Z", re.M)
_YES_OR_NO = re.compile(r"(Yes|No)\b[.,]")
_WINDOW_CHARACTERS = 150  # A shorter window takes in the next sentence,
_MAX_WINDOW_CHARACTERS = 380  # unless that would make it longer than this.
_MAX_WINDOWS = 36  # The reranker reads so many, which takes about as long as the search.
_MAX_WINDOWS_OF_A_HIT = 7
_MAX_LABEL_CHARACTERS = 160
_MAX_HEADING_CHARACTERS = 120  # A first row with a longer cell is a row like the others.
# A ranking model that was fitted on the benchmarks' sets gave about these, beside 1 for a window's
# own log-odds. The question's words that a window has added nothing.
_HIT_WEIGHT, _RANK_WEIGHT, _UNNAMED_WEIGHT = 0.1, 1.3, 5.0


@dataclass(frozen=True)
class Evidence:
    """A span of the document that a hit is in, as it bears on a question.

    Attributes:
        document: The hit's document, or None if that is too large to load or has been replaced.
        rank: The hit's place, from 0.
        route: The documents that the question names, if any.
        relevance: The log-odds that the span bears on the question.
        score: What windows are ranked by: that, with their hit's relevance, rank and names.
    """

    hit: Hit
    document: Document | None = field(repr=False)
    question: Question
    rank: int
    start: int
    end: int
    route: Route | None = None
    relevance: float = 0.0
    score: float = 0.0

    @property
    def text(self) -> str:
        return self.text_at(self.start, self.end)

    @property
    def names(self) -> str:
        """The question's names for this document, which its text may call only "we"."""
        return self.route.label(self.hit.source) if self.route else ""

    @property
    def table(self) -> Table | None:
        return self.document.table_at(self.start) if self.document else None

    @property
    def touched_table(self) -> Table | None:
        """The table that the span begins or ends in, as it does if it begins with a caption."""
        return self.table or (self.document.table_at(self.end - 1) if self.document else None)

    @property
    def header(self) -> str:
        """The header of the span's table, or the question over its "Yes" or "No" in an FAQ."""
        heading = self.hit.context.rpartition(" > ")[2]
        if heading.endswith("?") and _YES_OR_NO.match(self.text):
            return heading
        if not (self.document and (table := self.table)):
            return ""
        rows = islice(row_spans(self.document.text, table.start, table.end), table.header_rows)
        header = "\n".join(self.text_at(start, end) for start, end in rows if end < self.start)
        is_prose = any(len(cell) > _MAX_HEADING_CHARACTERS for cell in re.split(r" \| |\n", header))
        return "" if is_prose else header

    @property
    def label(self) -> str:
        """What a model is told of the span's place: its document's names, headings and header."""
        place = split_context(self.hit.context)[0] or file_name_words(
            self.hit.source.split("/")[-1]
        )
        parts = self.names, place[-_MAX_LABEL_CHARACTERS:], self.header[:_MAX_LABEL_CHARACTERS]
        return " > ".join(filter(None, parts))

    @property
    def title_terms(self) -> frozenset[str]:
        """The terms of the document's names, and of the headings over the hit."""
        return text_terms(f"{self.names}\n{file_name_words(self.hit.source)}\n{self.hit.context}")

    @functools.cached_property
    def terms(self) -> frozenset[str]:
        return self.title_terms | text_terms(self.header) | text_terms(self.text)

    def sentences(self) -> list["Evidence"]:
        spans = ((self.start + a, self.start + b) for a, b in sentence_spans(self.text))
        return [replace(self, start=start, end=end) for start, end in spans]

    def key_sentences(self) -> list["Evidence"]:
        """Return those of the span's sentences that have most of the question's words."""
        sentences = self.sentences()
        shares = [self.question.coverage(text_terms(it.text)) for it in sentences]
        return [it for it, share in zip(sentences, shares, strict=True) if share == max(shares)]

    def overlaps(self, other: "Evidence | Citation | Hit") -> bool:
        source = other.hit.source if isinstance(other, Evidence) else other.source
        return source == self.hit.source and self.start < other.end and other.start < self.end

    def text_at(self, start: int, end: int) -> str:
        if self.document is not None:
            return self.document.text[start:end]
        return self.hit.text[start - self.hit.start : end - self.hit.start]

    def cite(self, start: int | None = None, end: int | None = None) -> Citation:
        """Quote this span, or another of the same document."""
        start, end = self.start if start is None else start, self.end if end is None else end
        hit, document = self.hit, self.document
        return Citation(
            source=hit.source,
            page=document.page_at(start) if document else hit.page,
            location=document.location_at(start, end) if document else hit.location,
            start=start,
            end=end,
            quote=self.text_at(start, end),
            status="quoted",
            content_hash=hit.content_hash,
        )


def hits_as_evidence(
    question: Question, hits: Sequence[Hit], get_document: GetDocument, route: Route | None = None
) -> list[Evidence]:
    """Return each hit whole, but for the headings that it begins with, which never answer."""
    evidence = []
    for rank, hit in enumerate(hits):
        document, start, end = get_document(hit.source), hit.start, hit.end
        if document and document.content_hash != hit.content_hash:
            document = None
        if document and skip_headings(document, start) < end:
            start, end = trim(document.text, skip_headings(document, start), end)
        if (tail := _repeated_quotation(hit, hits)) > start:
            end = tail
        item = Evidence(hit, document, question, rank, start, end, route)
        evidence.append(replace(item, relevance=_as_log_odds(hit.relevance, item)))
    return evidence


def score_hits(chunks: Sequence[Evidence], rank: int, rerank: Rerank | None) -> list[Evidence]:
    """Give hits that the search did not rerank their relevance, and one rank."""
    texts = [f"{it.label}\n{it.text}" for it in chunks]
    relevances = rerank(chunks[0].question.in_context, texts) if rerank and chunks else None
    return [
        replace(it, hit=replace(it.hit, relevance=own), rank=rank, relevance=_as_log_odds(own, it))
        for it, own in zip_longest(chunks, relevances or ())
    ]


def _repeated_quotation(hit: Hit, hits: Sequence[Hit]) -> int:
    """Return where a reply begins to quote a mail that is among the hits itself, or else 0."""
    tail = hit.metadata.get("format") in MAIL_FORMATS and _QUOTED_TAIL.search(hit.text)
    words = tail[1].strip("> \n").partition("\n")[0] if tail else ""
    is_repeated = any(words in it.text and f"> {words}" not in it.text for it in hits)
    return hit.start + tail.start() if tail and is_repeated else 0


def rank_windows(hits: Sequence[Evidence], rerank: Rerank | None) -> list[Evidence]:
    """Split hits into windows, and return those with the likeliest first."""
    windows = [window for item in hits for window in _likely_windows(item)][:_MAX_WINDOWS]
    return score_windows(windows, rerank)


def score_windows(windows: Sequence[Evidence], rerank: Rerank | None) -> list[Evidence]:
    """Return windows with their relevance and score, the likeliest first."""
    if not windows:
        return []
    texts = [f"{it.label}\n{readable(it.text)}" for it in windows]
    relevances = rerank(windows[0].question.in_context, texts) if rerank else None
    ranked = []
    for window, relevance in zip_longest(windows, relevances or ()):
        own, route = _as_log_odds(relevance, window), window.route
        score = own + _HIT_WEIGHT * window.relevance - _RANK_WEIGHT * math.log(1 + window.rank)
        if route and not route.reaches(window.hit):
            score -= _UNNAMED_WEIGHT * route.strength
        ranked.append(replace(window, relevance=own, score=score))
    return sorted(ranked, key=lambda window: -window.score)


def favour_nearest(windows: Sequence[Evidence], nearest: Sequence[Evidence]) -> list[Evidence]:
    """Rank windows again, by their hit's place in a dense search too."""
    places = {it.hit.id: it.rank for it in nearest}
    costs = (_RANK_WEIGHT * math.log(1 + places.get(it.hit.id, len(places))) for it in windows)
    ranked = (replace(it, score=it.score - cost) for it, cost in zip(windows, costs, strict=True))
    return sorted(ranked, key=lambda window: -window.score)


def split_into_windows(item: Evidence) -> list[Evidence]:
    return [replace(item, start=start, end=end) for start, end in _window_spans(item)]


def log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-9) / max(1 - probability, 1e-9))


def _as_log_odds(relevance: float | None, item: Evidence) -> float:
    """Convert a reranker's score or, with none, guess one on its scale from the shared words."""
    if relevance is None:
        return 12 * item.question.coverage(item.terms) - 9
    return log_odds(relevance)


def _likely_windows(item: Evidence) -> list[Evidence]:
    """Return those windows of a hit that have most of the question's words."""
    windows = split_into_windows(item)
    windows.sort(key=lambda window: -item.question.coverage(text_terms(window.text)))
    return windows[: max(_MAX_WINDOWS_OF_A_HIT - item.rank, 2)]


def _window_spans(item: Evidence) -> Iterator[tuple[int, int]]:
    """Group a hit's sentences and rows. A window ends at a paragraph's last full stop."""
    text, first, spans = item.text, 0, list[tuple[int, int]]()
    for start, end in sentence_spans(text):
        in_row = spans and item.document and item.document.table_at(item.start + start)
        is_same_line = in_row and "\n" not in text[spans[-1][1] : start]
        spans.append((spans.pop()[0] if is_same_line else start, end))
    for index, (_, end) in enumerate(spans):
        start, (next_start, next_end) = spans[first][0], spans[min(index + 1, len(spans) - 1)]
        ends_paragraph = text[end - 1] in ".!。" and "\n\n" in text[end:next_start]
        is_full = end - start >= _WINDOW_CHARACTERS or (
            next_end - start > _MAX_WINDOW_CHARACTERS and 3 * (end - start) >= _WINDOW_CHARACTERS
        )
        if is_full or ends_paragraph or index == len(spans) - 1:
            yield item.start + start, item.start + end
            first = index + 1
