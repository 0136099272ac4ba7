"""Grade the answers of Haystack's extractive recipe, by the rules that grade ragkit's.

    python benchmarks/peer_answers.py DOCS QUESTIONS --peer PEER_VENV/bin/python

It is the one peer that answers with no language model. It gets each question's scope, but not its
history, since that recipe has no way to use one.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from peers import Peer, material

from ragkit import Answer, Citation
from ragkit.evaluation import Question, load_dataset
from ragkit.evaluation.grading import is_right
from ragkit.loaders import load


def ask(peer: Peer, folder: Path, question: Question) -> Answer:
    """Return the peer's answer. It cites the whole chunk, which can only help its grade."""
    scope = question.where["source"] if question.where else None
    if (reply := peer.call("answer", question.text, scope)) is None:
        return Answer(text="", abstained=True)
    text, (source, chunk, page) = reply
    start = end = 0
    if any(place.span for place in question.evidence):
        start, end = locate(chunk, load(folder / source).text)
    place = {"source": source, "page": page, "location": "", "start": start, "end": end}
    return Answer(
        text=text, citations=[Citation(**place, quote=chunk, status="quoted", content_hash="")]
    )


def locate(chunk: str, text: str) -> tuple[int, int]:
    """Find a chunk in its document, although the peer's cleaner has changed its white space."""
    offsets = [match.start() for match in re.finditer(r"\S", text)]
    squeezed = "".join(chunk.split())
    first = "".join(text.split()).index(squeezed)
    start, end = offsets[first], offsets[first + len(squeezed) - 1] + 1
    return start, min(end, start + 1500)  # The grading ignores a longer citation.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("documents", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--peer", type=Path, required=True, help="the peers' Python")
    given = parser.parse_args()
    dataset = load_dataset(given.documents, questions=given.questions)
    grades = defaultdict(list)
    with Peer(given.peer, "Haystack", given.documents) as peer:
        peer.call("index", *material(dataset.corpus))
        for question in dataset.questions:
            right = is_right(question, ask(peer, given.documents, question))
            grades[question.kind].append(right)
            grades["all"].append(right)
    for kind, rights in sorted(grades.items()):
        print(f"{kind:14} {fmean(rights):.2f} of {len(rights)}")


if __name__ == "__main__":
    main()
