"""Recall is long-term memory: it finds earlier turns that are like the new input."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator, Sequence

import numpy as np

from ragkit.core.documents import Document
from ragkit.core.errors import require_count
from ragkit.core.messages import Message, format_message
from ragkit.core.threads import Lazy
from ragkit.embeddings.diversity import maximal_marginal_relevance
from ragkit.embeddings.factory import EmbedderChoice, get_embedder
from ragkit.indexes import FaissStore
from ragkit.indexes.postgres.url import refuse_url
from ragkit.loaders import SentenceSplitter
from ragkit.memory.history import History

_CANDIDATES = 100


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
        self._lock = threading.Lock()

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
        turns = {_source(owner, t): t for id in ids for t in _turns(history.session(id).messages)}
        self._sync_vectors(owner, turns)
        seen = {_source(owner, turn) for turn in _turns(in_view)}
        if not (wanted := [source for source in turns if source not in seen]):
            return []
        store = self._store()
        vector = store.embed_query(text)
        with store.view({"source": {"$in": wanted}}) as view:
            near = [h for h in view.by_vector(vector, _CANDIDATES) if h.score >= self._min_score]
            vectors = np.array(view.vectors(near))
        # The times that the user asked about a fact are nearer than the time that they told it.
        scores = [hit.score for hit in near]
        hits = (
            [near[index] for index in maximal_marginal_relevance(vectors, scores, self._k, 0.6)]
            if near
            else []
        )
        return [hit.text for hit in sorted(hits, key=lambda h: (wanted.index(h.source), h.start))]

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
