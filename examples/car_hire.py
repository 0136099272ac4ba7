"""A support assistant with booking tools, its policy at hand, and twenty messages of memory.

RAGKIT_MODEL=ollama:llama3.2 python examples/car_hire.py
"""

import datetime
from pathlib import Path

from ragkit import Agent, Session, get_model, tool
from ragkit.indexes import FaissStore
from ragkit.loaders import SentenceSplitter, load
from ragkit.memory import Window
from ragkit.retrievers import HybridRetriever
from ragkit.tools import ToolError

today = datetime.date.today()
bookings = {"B-1": today + datetime.timedelta(days=2), "B-2": today + datetime.timedelta(days=30)}


@tool
def get_booking(number: str) -> str:
    """Look up a booking by its number, such as B-7."""
    return f"Pick-up is on {bookings[number]}." if number in bookings else "No such booking."


@tool(side_effects=True)
def cancel_booking(number: str) -> str:
    """Cancel a booking."""
    if (bookings[number] - today).days < 7:  # a rule that matters is not left to the model
        raise ToolError("The policy forbids it: pick-up is in under 7 days.")
    del bookings[number]
    return "Cancelled."


with FaissStore() as policy:
    policy.add(SentenceSplitter().split(load(Path(__file__).parent / "data" / "cancellation.md")))
    agent = Agent(
        get_model(),
        [get_booking, cancel_booking],
        system="You support a car-hire firm's customers. Today is {today}. Keep to the policy.",
        retriever=HybridRetriever(policy).bind(k=2),
    )
    assistant = Session(agent, memory=Window(20))

    for message in ("Please cancel booking B-1.", "Then cancel B-2 instead."):
        result = assistant.invoke(message)
        print(f"{result.text} ({result.stop_reason})")
print("Still booked:", *bookings)
