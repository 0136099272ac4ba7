"""Run kinds of agent on the tasks of agent_tasks.py, and count how many each gets right.

python benchmarks/agents.py --model local --kinds tools react
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from agent_tasks import TASKS, World, open_libraries

from ragkit import get_model

KINDS = ["tools", "functions", "react", "structured-chat", "json-chat", "xml", "self-ask"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    given = parser.parse_args()
    model = get_model(given.model, temperature=0)
    with tempfile.TemporaryDirectory() as scratch:
        libraries = open_libraries(Path(scratch))
        for kind in given.kinds:
            # A self-ask agent has one tool, which is a search.
            tasks = [
                t for t in TASKS if kind != "self-ask" or t.tools in ("search", "search_documents")
            ]
            right, endings = 0, Counter()
            for task in tasks:
                is_right, results = World(libraries).run(task, model, kind)
                right += is_right
                endings.update(result.stop_reason for result in results)
                calls = [f"{it.tool}{tuple(it.arguments.values())}" for it in results[-1].steps]
                print(
                    "  +" if is_right else "  -", *calls, repr(results[-1].text[:200]), flush=True
                )
            print(f"{kind}: {right} of {len(tasks)} right, ending with {dict(endings)}", flush=True)


if __name__ == "__main__":
    main()
