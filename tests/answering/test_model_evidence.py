"""What a language model is given to read: joined thoughts, and hits that are near in meaning."""

import random
from itertools import combinations

import pytest
from kit import BriefModel, write

from ragkit import Chunk, Document, Library
from ragkit.answering.evidence import hits_as_evidence, split_into_windows
from ragkit.answering.question import Question
from ragkit.answering.thoughts import thoughts_within
from ragkit.chains.passages import as_hit


def windows_of(*documents):
    hits = [as_hit(Chunk(it, 0, len(it.text))) for it in documents]
    chunks = hits_as_evidence(
        Question("Which rule?"), hits, {it.source: it for it in documents}.get
    )
    return [window for chunk in chunks for window in split_into_windows(chunk)]


def test_neighbours_are_one_passage_in_the_order_of_their_document():
    first, second, third = windows_of(Document("Rule one.\n\nRule two.\n\nRule three.", "a"))
    (other,) = windows_of(Document("Rule four.", "b"))
    passages = thoughts_within([third, other, first], 2, 100)
    assert [it.text for it in passages] == [first.hit.text, other.text]
    assert second.text in passages[0].text


@pytest.mark.parametrize("seed", range(30))
def test_passages_keep_to_their_room_and_never_overlap(seed):
    rng = random.Random(seed)

    def text(name):
        rules = (f"Rule {name}{n} is{' very' * rng.randrange(40)} old." for n in range(20))
        return "".join(rule + rng.choice([" ", "\n\n"]) for rule in rules)

    windows = windows_of(*(Document(text(name), name) for name in "abc"))
    rng.shuffle(windows)
    count, room = rng.randint(1, 6), rng.randint(500, 2000)
    passages = thoughts_within(windows, count, room)
    assert windows[0].text in passages[0].text
    assert len(passages) <= count
    assert sum(len(it.text) for it in passages) <= room
    assert not any(a.overlaps(b) for a, b in combinations(passages, 2))


class WordCounter:
    """A reranker that sees only shared words, and is sure of nothing."""

    def relevance(self, query, texts):
        return [0.01 + 0.01 * len({*query.split()} & {*it.split()}) for it in texts]


@pytest.mark.parametrize(
    ("question", "is_read"), [("my PC got damaged", True), ('my PC got "damaged"', False)]
)
def test_weak_evidence_is_joined_by_what_is_nearest_in_meaning(folder, question, is_read):
    answer = "A broken laptop gets replaced within two days."
    files = {f"{n}.txt": f"Frost damaged {n} roses in my garden." for n in range(12)}
    with Library(write(folder, files | {"it.txt": answer}), reranker=WordCounter()) as library:
        library.sync()
        model = BriefModel(["UNKNOWN"])
        library.ask(question, model=model)
    assert (answer in model.requests[0].text) == is_read
