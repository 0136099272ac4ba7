"""A conversation over a Notion-style export, which is a folder of Markdown files.

RAGKIT_MODEL=ollama:llama3.2 python examples/ask_notion.py
"""

import tempfile
from pathlib import Path

from ragkit import Library, Session, get_model

export = Path(__file__).parent / "data" / "notion"

with tempfile.TemporaryDirectory() as index, Library(export, index=index) as wiki:
    chat = Session(wiki.qa(get_model(), k=2))
    for question in ("How often is a release?", "Who approves it?"):
        answer = chat.invoke(question)
        print(answer.text, *(f"({c.location}, {c.status})" for c in answer.citations))
