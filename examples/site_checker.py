"""An agent piped from its own prompt, with its own tool, that remembers the user's name.

RAGKIT_MODEL=ollama:llama3.2 python examples/site_checker.py http://localhost:8000
"""

import sys

import httpx

from ragkit import Agent, Session, get_model, tool
from ragkit.agents import agent_parser
from ragkit.prompts import ChatPromptTemplate, MessagesPlaceholder

(url,) = sys.argv[1:]


@tool
async def check_site() -> str:
    """Check whether the user's web site is up."""
    async with httpx.AsyncClient(timeout=10) as client:
        return f"It answers with HTTP {(await client.get(url)).status_code}."


prompt = ChatPromptTemplate.from_messages(
    [
        ("system", "You look after a web site. Your tools:\n{tools}\n\n{format_instructions}"),
        MessagesPlaceholder("history"),
        ("human", "{input}"),
        MessagesPlaceholder("agent_scratchpad"),
    ]
)
parser = agent_parser("react")
model = get_model(stop=parser.stop, max_tokens=200)
session = Session(Agent(prompt | model | parser, [check_site]))

for message in ("I am Mei. Is my site up?", "What is my name?"):
    result = session.invoke(message)
    print(f"{result.text} ({result.stop_reason})")
