"""Runs the text kinds of agent on a few lookups, and counts how each run ends.

python benchmarks/agents.py --model ollama:NAME
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from ragkit import Agent, Library, Session, get_model
from ragkit.tools import DocumentToolkit

HANDBOOK = Path(__file__).parent.parent / "examples" / "handbook"
KINDS = ["react", "structured-chat", "json-chat", "xml", "self-ask"]
# Each pair is a question and its follow-up. An answer is right if it holds the words.
PAIRS = [
    [("How long is parental leave?", "20 weeks"), ("How much is paid during it?", "full")],
    [("How much may a hotel cost?", "140"), ("And meals?", "45")],
    [("How many characters must a password have?", "14"), ("Where do I keep it?", "manager")],
    [("When is the building open?", "7:00"), ("Where do bicycles go?", "workshop")],
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    model = get_model(parser.parse_args().model, temperature=0, max_tokens=96)
    print("| Kind | Right | Searched | Stop reasons |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as index, Library(HANDBOOK, index=index) as library:
        search = DocumentToolkit(library, k=1)["search_documents"]
        for kind in KINDS:
            agent = Agent(model, [search], kind=kind, max_steps=4)
            runs = [(agent.invoke(question), words) for (question, words), _ in PAIRS]
            right = sum(words in result.text for result, words in runs)
            searched = sum(any(not step.failed for step in result.steps) for result, _ in runs)
            reasons = Counter(result.stop_reason for result, _ in runs)
            told = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
            print(f"| {kind} | {right} of {len(runs)} | {searched} | {told} |", flush=True)
        for name, step in (("this model", library.qa(model, k=2)), ("the reader", library.qa())):
            chats = [(Session(step), pair) for pair in PAIRS]
            turns = [(chat.invoke(q), words) for chat, pair in chats for q, words in pair]
            right = sum(words in answer.text for answer, words in turns)
            cited = sum(bool(answer.citations) for answer, _ in turns)
            print(f"Chat on {name}: {right} of {len(turns)} right, {cited} cited")


if __name__ == "__main__":
    main()
