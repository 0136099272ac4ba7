"""Questions over a spreadsheet, by SQL that can only read. Excel and SQLite files work alike.

RAGKIT_MODEL=ollama:llama3.2 python examples/ask_spreadsheet.py
"""

from pathlib import Path

from ragkit import Agent, get_model
from ragkit.tools import TableToolkit

tables = TableToolkit(Path(__file__).parent / "data" / "sales.csv")
result = Agent(get_model(), tables).invoke("Which region has the most revenue?")
for step in result.steps:
    print(*step.arguments.values(), step.output, sep="\n")
print(f"{result.text} ({result.stop_reason})")
