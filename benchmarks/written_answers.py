"""Grade a language model's answers beside the default answerer's, by kind of question.

python benchmarks/written_answers.py --model local --indexes DIR DOCS QUESTIONS [DOCS ...]
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path

from ragkit import Answer, Library, get_model
from ragkit.evaluation import Question, load_dataset
from ragkit.evaluation.grading import is_right


def grade(question: Question, written: Answer, default: Answer) -> Counter[str]:
    statuses = {citation.status for citation in written.citations}
    right = is_right(question, written)
    return Counter(
        questions=1,
        right=right,
        default_right=is_right(question, default),
        answered=not written.abstained,
        with_checked_quote="quoted" in statuses and "invalid" not in statuses,
        confident=written.confident,
        right_when_confident=written.confident and right,
        input_tokens=written.usage.input_tokens,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path, help="Each folder, then its questions.")
    parser.add_argument("--model", required=True)
    parser.add_argument("--chain")
    parser.add_argument("--indexes", type=Path, required=True)
    parser.add_argument("--sample", type=int, help="How many questions to ask of each folder.")
    given = parser.parse_args()
    model, counts = get_model(given.model), defaultdict(Counter)
    for folder, questions in zip(given.paths[::2], given.paths[1::2], strict=True):
        dataset = load_dataset(folder, questions=questions)
        with Library(folder, index=given.indexes / folder.name) as library:
            library.sync()
            for question in (dataset.sample(given.sample) if given.sample else dataset).questions:
                started = time.perf_counter()
                written = library.ask(question.text, model=model, chain=given.chain)
                seconds = round(time.perf_counter() - started)
                grades = grade(question, written, library.ask(question.text))
                for kind in (question.kind, "all"):
                    counts[kind].update(grades, seconds=seconds)
                marks = "-+"[grades["right"]] + "?!"[written.confident]
                print(
                    marks,
                    f"{seconds} s",
                    question.text,
                    repr(written.text[:300]),
                    [it.quote[:80] for it in written.citations],
                    flush=True,
                )
    for kind, counted in sorted(counts.items()):
        print(f"{kind}: {', '.join(f'{name} {int(count)}' for name, count in counted.items())}")


if __name__ == "__main__":
    main()
