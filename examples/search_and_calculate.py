"""Search twice, then calculate. To search the web, use `web_search(SEARXNG_URL)` as the tool.

RAGKIT_MODEL=ollama:llama3.2 python examples/search_and_calculate.py
"""

import tempfile

from ragkit import Agent, Document, Library, get_model, tool
from ragkit.tools import calculator

NOTES = {
    "marie": "Marie Curie's husband was the physicist Pierre Curie.",
    "pierre": "Pierre Curie died in 1906, at the age of 46.",
    "irene": "Irène Joliot-Curie won the Nobel Prize in Chemistry in 1935.",
}

with tempfile.TemporaryDirectory() as folder, Library(index=folder) as notes:
    notes.add(Document(text, source) for source, text in NOTES.items())
    search = tool(notes.retriever(k=1), name="search", description="Look up one fact.")

    result = Agent(get_model(), [search, calculator]).invoke(
        "Who was Marie Curie's husband, and what is his age at death to the power of 0.23?"
    )
    for step in result.steps:
        print(step.tool, *step.arguments.values())
    print(f"{result.text} ({result.stop_reason})")
