"""Recall is long-term memory: it finds earlier turns that are like the new input."""

import hashlib
import json
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ragkit.core.answers import Hit
from ragkit.core.documents import Document
from ragkit.core.errors import require_count
from ragkit.core.messages import Message, format_message
from ragkit.embeddings.diversity import maximal_marginal_relevance
from ragkit.embeddings.embedder import Vectors
from ragkit.embeddings.factory import EmbedderChoice, get_embedder
from ragkit.indexes import FaissStore
from ragkit.indexes.postgres.url import refuse_url
from ragkit.loaders import SentenceSplitter
from ragkit.memory.history import History, Tail
from ragkit.system.forks import ForkSafeLock
from ragkit.system.threads import Lazy

_CANDIDATES = 100
_RECENT_MESSAGES = 32


@dataclass
class _KnownSession:
    """This is what has been read of a session, so that only its new messages need to be.

    Attributes:
        tail: Its end, when it was last read.
        turns: The text of each turn but the last, by source.
        last_turn: The messages of the last turn, which may yet grow.
    """

    tail: Tail
    turns: dict[str, str] = field(default_factory=dict)
    last_turn: list[Message] = field(default_factory=list)

    def new_messages(self, tail: Tail) -> list[Message] | None:
        """Return what has been appended since, or None if that cannot be told from the tail."""
        kept = len(tail.messages) - (tail.length - self.tail.length)
        if tail.first != self.tail.first or not 0 < kept <= len(tail.messages):
            return None
        return tail.messages[kept:] if tail.messages[:kept] == self.tail.messages[-kept:] else None


class Recall:
    """This finds the user's earlier turns, in any session, that are like the new input.

    Its vectors are derived from the history, and follow it on each turn, deletions too. With no
    user, only the session's own turns are recalled.

    Args:
        k: The most turns to recall.
        min_score: The lowest cosine for a turn to be recalled.
        embedder: An embedder or its name.
        index: A folder to keep the vectors in. With None, they last as long as the process.
    """

    def __init__(
        self,
        k: int = 3,
        *,
        min_score: float = 0.2,
        embedder: EmbedderChoice | None = None,
        index: str | os.PathLike[str] | None = None,
    ) -> None:
        require_count("k", k)
        refuse_url(index, "Recall keeps its vectors in a folder, or with no index= in none.")
        self._k, self._min_score = k, min_score
        self._embedder = Lazy(
            lambda: get_embedder() if embedder is None else get_embedder(embedder)
        )
        self._store = Lazy(lambda: FaissStore(index, embedder=self._embedder()))
        self._stored: dict[str, set[str]] = {}
        self._sessions: dict[tuple[str, str], _KnownSession] = {}
        self._lock = ForkSafeLock()

    def find(self, text: str, history: History, in_view: Sequence[Message] = ()) -> list[str]:
        """Find the turns that are nearest to a text.

        Args:
            text: The new input.
            history: The session, which also names the user.
            in_view: The messages that the model sees anyway, which are not recalled.

        Returns:
            The texts of the turns, oldest first.
        """
        owner = json.dumps(["user", history.user] if history.user else ["session", history.id])
        ids = history.sessions() if history.user else [history.id]
        turns: dict[str, str] = {}
        with self._lock:
            for id in ids:
                turns |= self._read_turns(owner, history.session(id))
            for gone in {key for key in self._sessions if key[0] == owner and key[1] not in ids}:
                del self._sessions[gone]
            self._sync_vectors(owner, turns)
        seen = {_source(owner, turn) for turn in _turns(in_view)}
        if not (wanted := {source: n for n, source in enumerate(turns) if source not in seen}):
            return []
        near, vectors = self._nearest(text, wanted)
        # The times that the user asked about a fact are nearer than the time that they told it.
        scores = [hit.score for hit in near]
        hits = (
            [near[index] for index in maximal_marginal_relevance(vectors, scores, self._k, 0.6)]
            if near
            else []
        )
        return [hit.text for hit in sorted(hits, key=lambda h: (wanted[h.source], h.start))]

    def _nearest(self, text: str, wanted: Collection[str]) -> tuple[list[Hit], Vectors]:
        store = self._store()
        vector = store.embed_query(text)
        # A filter tests every stored turn, so it is used only if others crowd the wanted ones out.
        for where in (None, {"source": {"$in": list(wanted)}}):
            with store.view(where) as view:
                found = view.by_vector(vector, 2 * _CANDIDATES)
                close = [hit for hit in found if hit.score >= self._min_score]
                near = [hit for hit in close if hit.source in wanted][:_CANDIDATES]
                vectors = np.array(view.vectors(near))
            if len(near) == _CANDIDATES or len(close) < 2 * _CANDIDATES:
                break
        return near, vectors

    def _read_turns(self, owner: str, session: History) -> dict[str, str]:
        """Return a session's turns by source."""
        tail, known = session._tail(_RECENT_MESSAGES), self._sessions.get((owner, session.id))
        if known is None or (new := known.new_messages(tail)) is None:
            whole = session._tail(sys.maxsize)
            new, tail = whole.messages, replace(whole, messages=whole.messages[-_RECENT_MESSAGES:])
            known = self._sessions[owner, session.id] = _KnownSession(tail)
        messages = [*known.last_turn, *new]
        last = max((n for n, it in enumerate(messages) if it.role == "user"), default=0)
        known.turns |= {_source(owner, turn): turn for turn in _turns(messages[:last])}
        known.tail, known.last_turn = tail, messages[last:]
        return known.turns | {_source(owner, turn): turn for turn in _turns(known.last_turn)}

    def _sync_vectors(self, owner: str, turns: dict[str, str]) -> None:
        with self._lock:
            store, stored = self._store(), self._stored.get(owner)
            if stored is None or stored - turns.keys():
                store.remove(where={"owner": owner, "source": {"$nin": list(turns)}})
            splitter = SentenceSplitter(tokenizer=self._embedder())
            if new := [source for source in turns if source not in (stored or ())]:
                documents = (Document(turns[source], source, {"owner": owner}) for source in new)
                store.add(chunk for document in documents for chunk in splitter.split(document))
            self._stored[owner] = set(turns)


def _turns(messages: Sequence[Message]) -> Iterator[str]:
    lines: list[str] = []
    for message in messages:
        if message.role == "user" and lines:
            yield "\n".join(lines)
            lines = []
        if message.role in ("user", "assistant") and not message.tool_calls:
            lines.append(format_message(message))
    if lines:
        yield "\n".join(lines)


def _source(owner: str, turn: str) -> str:
    return hashlib.sha256(f"{owner}\n{turn}".encode()).hexdigest()[:32]
