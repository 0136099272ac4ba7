"""Give an agent the whole `DocumentToolkit`, and count the questions of several steps that it gets.

python benchmarks/agent_documents.py DATA --model local

DATA is the folder of public data. The questions and their answers are model-labelled.
"""

import argparse
import re
import shutil
import tempfile
import time
from pathlib import Path

from ragkit import Agent, Library, get_model
from ragkit.tools import DocumentToolkit

FOLDERS = {
    "kendra": "aws/docs/amazon-kendra-developer-guide",
    "museums": "spider/docs/museum_visit",
}
# An answer is right if it matches each of its patterns.
QUESTIONS = {
    "Which files mention ThrottlingException?": [
        *("CreateDataSource", "DeleteDataSource", "ListIndices", "CommonErrors")
    ],
    "Which errors does the page on ListIndices list in its section on errors?": [
        *("AccessDenied", "InternalServer", "Throttling", "Validation")
    ],
    "Which files have OneDrive in their name, and how many users can OneDriveUserList hold?": [
        *("OneDriveConfiguration", "OneDriveUsers", r"\b100\b")
    ],
    "Which sections does the page on DeleteDataSource have?": [
        *("Request Syntax", "Response Elements", "See Also")
    ],
    "Which files mention Secrets Manager, and which of them is about ServiceNow?": [
        *("OneDriveConfiguration", "sharepoint", "getting-started-servicenow")
    ],
    "What is the name of the museum visitor who spent the most over all visits?": ["Robben"],
    "How many tickets were sold for the Willow Grande Museum?": [r"\b13\b"],
    "How many staff do the museums that opened after 2009 have together?": [r"\b75\b"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--transcripts", action="store_true", help="Print each tool's result.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, right = Path(scratch) / "documents", 0
        for name, path in FOLDERS.items():
            (folder / name).mkdir(parents=True)
            for file in (given.data / path).iterdir():
                shutil.copyfile(file, folder / name / file.name)
        with Library(folder) as library:
            library.sync()
            model = get_model(given.model, temperature=0)
            agent = Agent(model, DocumentToolkit(library), max_steps=5)
            for question, patterns in QUESTIONS.items():
                started = time.monotonic()
                result = agent.invoke(question)
                is_right = all(re.search(it, result.text, re.I) for it in patterns)
                right += is_right
                print("+" if is_right else "-", question, f"({time.monotonic() - started:.0f} s)")
                for step in result.steps:
                    output = repr(step.output) if given.transcripts or step.failed else ""
                    print("   ", step.tool, dict(step.arguments), output)
                print("   ", result.stop_reason, repr(result.text), flush=True)
    print(f"{right} of {len(QUESTIONS)} right")


if __name__ == "__main__":
    main()
